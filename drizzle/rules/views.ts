import { RULES_LANE } from "../lanes.ts";
import { OWNERSHIP } from "../prefix.ts";
import { NOW } from "./parts.ts";

export const VIEWS = [
  `CREATE VIEW ${OWNERSHIP} AS SELECT 1`,

  // The real time, or that of the latest tick if one has been played in the future.
  `CREATE VIEW duebell_clock AS SELECT max(CAST(round(unixepoch('subsec') * 1000) AS INTEGER),
  coalesce((SELECT started_at FROM duebell_ticks ORDER BY minute DESC LIMIT 1), 0)) AS now`,

  `CREATE VIEW delivery_log AS
SELECT notification_id, tag, user_id, occurrence_at, delivery_key, channel, destination, outcome, error_code, error,
  provider_id, duration_ms, attempted_at, tenant
FROM duebell_deliveries`,

  `CREATE VIEW dead_letters AS
SELECT id, coalesce(parent_id, id) AS notification_id, title, tag, user_id,
  (SELECT json_group_array(channels -> owed.fullkey) FROM json_each(channels) AS owed WHERE owed.key NOT IN (
    SELECT slot.value FROM json_each(standings) AS standing, json_each(standing.value, '$.slots') AS slot)) AS channels,
  dead_reason AS reason, error_code, last_error, occurrence_at, dead_at, tenant
FROM notifications WHERE next_fire_at IS NULL`,

  // The one definition of the state of a row. For a row in line, blocker is the lane that says why it waits: one that is
  // not held if there is one, or else the one that is. A row that waits only for the rules to be applied is due.
  `CREATE VIEW duebell_own_status AS
SELECT id, state,
  iif(state IN ('queued', 'held'), blocker, iif(state IN ('retrying', 'dead') AND error_code IS NOT 'parked', error_lane, NULL)) AS lane,
  iif(state IN ('queued', 'held'), coalesce((SELECT error_code FROM held_destinations WHERE lane = blocker),
      (SELECT error_code FROM duebell_lanes WHERE lane = blocker)),
    iif(state = 'retrying', coalesce((
      SELECT value ->> 'code' FROM json_each(standings) WHERE value ->> 'kind' = 'deferred'), error_code), error_code)) AS error_code,
  iif(state IN ('scheduled', 'due', 'retrying', 'outside_window'), iif(blocker IS NULL, next_fire_at, occurrence_at), NULL) AS next_attempt_at
FROM (
  SELECT *,
    iif(next_fire_at IS NULL, 'dead',
    iif(paused, 'paused',
    iif(claim_token IS NOT NULL AND claimed_by IN (SELECT run_id FROM duebell_leases WHERE expires_at > ${NOW}), 'sending',
    iif(blocker <> '${RULES_LANE}', iif(blocker IN (SELECT lane FROM held_destinations), 'held', 'queued'),
    iif(blocker IS NOT NULL OR next_fire_at <= ${NOW}, 'due',
    iif(wait_reason = 'window', 'outside_window',
    iif(occurrence_at IS NOT NULL AND wait_reason IS NOT NULL, 'retrying',
    'scheduled'))))))) AS state
  FROM (
    SELECT id, next_fire_at, occurrence_at, paused, claim_token, claimed_by, wait_reason, standings, error_code, error_lane,
      iif(lines IS NULL, NULL, (SELECT coalesce(held, shown) FROM (
        SELECT coalesce(value ->> 'shown_as', value ->> 'lane') AS shown,
          (SELECT min(lane) FROM held_destinations WHERE lane IN (value ->> 'lane', value ->> 'within')) AS held
        FROM json_each(lines))
      ORDER BY held IS NOT NULL LIMIT 1)) AS blocker
    FROM notifications))`,

  // An item that a digest has taken is in the state of that digest.
  `CREATE VIEW duebell_status AS
SELECT own.id, coalesce(own.parent_id, own.id) AS notification_id, own.title, own.tag, own.user_id,
  sent.state, sent.lane, sent.error_code, coalesce(own.occurrence_at, own.next_fire_at) AS due_at, sent.next_attempt_at,
  own.tenant
FROM notifications AS own CROSS JOIN duebell_own_status AS sent ON sent.id = coalesce(own.digest_id, own.id)`,
];
