import { NOW } from "./parts.ts";

export const VIEWS = [
  // The real time, or that of the latest tick if one has been played in the future.
  `CREATE VIEW duebell_clock AS SELECT max(CAST(round(unixepoch('subsec') * 1000) AS INTEGER),
  coalesce((SELECT started_at FROM duebell_ticks ORDER BY minute DESC LIMIT 1), 0)) AS now`,

  // The one definition of the state of a row. For a row in line, blocker is the lane that says why it waits: a lane of its
  // line that is not held if there is one, or else the lane that is. A lane is held if it or its provider is.
  `CREATE VIEW duebell_own_status AS
SELECT id, notification_id, title, tag, user_id, state,
  iif(state IN ('queued', 'held'), blocker, iif(state IN ('retrying', 'dead') AND error_code IS NOT 'parked', error_lane, NULL)) AS lane,
  iif(state IN ('queued', 'held'), (SELECT error_code FROM duebell_lanes WHERE lane = blocker),
    iif(state = 'retrying', coalesce((
      SELECT value ->> 'code' FROM json_each(standings) WHERE value ->> 'kind' = 'deferred'), error_code), error_code)) AS error_code,
  coalesce(occurrence_at, next_fire_at) AS due_at,
  iif(state IN ('scheduled', 'due', 'retrying', 'outside_window'), next_fire_at, NULL) AS next_attempt_at
FROM (
  SELECT *,
    iif(next_fire_at IS NULL, 'dead',
    iif(paused, 'paused',
    iif(claim_token IS NOT NULL AND claimed_by IN (
      SELECT run_id FROM duebell_leases WHERE expires_at > ${NOW}), 'sending',
    iif(waiting_on IS NOT NULL,
      iif(EXISTS (SELECT 1 FROM duebell_lanes WHERE lane = blocker AND held_since IS NOT NULL), 'held', 'queued'),
    iif(next_fire_at <= ${NOW}, 'due',
    iif(wait_reason = 'window', 'outside_window',
    iif(occurrence_at IS NOT NULL AND wait_reason IS NOT NULL, 'retrying',
    'scheduled'))))))) AS state
  FROM (
    SELECT id, coalesce(parent_id, id) AS notification_id, title, tag, user_id, next_fire_at, occurrence_at, paused,
      claim_token, claimed_by, waiting_on, wait_reason, standings, error_code, error_lane,
      (SELECT coalesce(held, awaited) FROM (
        SELECT value AS awaited, (
          SELECT lane FROM duebell_lanes WHERE held_since IS NOT NULL
            AND lane IN (value, substr(value, 1, instr(value, iif(value GLOB 'webhook:*', '#', ':')) - 1))
          ORDER BY lane LIMIT 1) AS held
        FROM json_each(iif(waiting_on GLOB '[[]*', waiting_on, json_array(waiting_on))))
      ORDER BY held IS NOT NULL LIMIT 1) AS blocker
    FROM notifications))`,

  // An item that a digest has taken is in the state of that digest.
  `CREATE VIEW duebell_status AS
SELECT own.id, coalesce(own.parent_id, own.id) AS notification_id, own.title, own.tag, own.user_id,
  sent.state, sent.lane, sent.error_code, coalesce(own.occurrence_at, own.next_fire_at) AS due_at, sent.next_attempt_at
FROM notifications AS own CROSS JOIN duebell_own_status AS sent ON sent.id = coalesce(own.digest_id, own.id)`,
];
