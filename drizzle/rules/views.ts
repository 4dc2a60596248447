import { OWNERSHIP } from "../prefix.ts";
import { IS_SETTLED, NOW, sendsOf, tenantIsPaused } from "./parts.ts";

const IS_CLAIMED = `(duebell_sends.claimed_by IS NOT NULL
        AND duebell_sends.claimed_by IN (SELECT run_id FROM duebell_leases WHERE expires_at > ${NOW}))`;

/** For a send that is in line: the hold that it waits for, on its own lane or its provider's. */
const HELD = `iif(state = 'waiting', (SELECT min(lane) FROM held_destinations
        WHERE lane IN (duebell_sends.lane, (SELECT within FROM duebell_lanes WHERE lane = duebell_sends.lane))), NULL)`;

export const VIEWS = [
  `CREATE VIEW ${OWNERSHIP} AS SELECT 1`,

  // The real time, or that of the latest tick if one has been played in the future.
  `CREATE VIEW duebell_clock AS SELECT max(CAST(round(unixepoch('subsec') * 1000) AS INTEGER),
  coalesce((SELECT started_at FROM duebell_ticks ORDER BY minute DESC LIMIT 1), 0)) AS now`,

  `CREATE VIEW delivery_log AS
SELECT notification_id, tag, user_id, occurrence_at, delivery_key, channel, destination, outcome, error_code, error,
  provider_id, duration_ms, attempted_at, tenant, topic
FROM duebell_deliveries`,

  `CREATE VIEW dead_letters AS
SELECT id, coalesce(parent_id, id) AS notification_id, title, tag, user_id,
  (SELECT json_group_array(channels -> owed.fullkey) FROM json_each(channels) AS owed WHERE owed.key NOT IN (
    SELECT slot.value FROM duebell_sends, json_each(slots) AS slot WHERE ${sendsOf("notifications")} AND ${IS_SETTLED})) AS channels,
  dead_reason AS reason, error_code, last_error, occurrence_at, dead_at, tenant
FROM notifications WHERE next_fire_at IS NULL`,

  // The one definition of the state of a row. It goes by the send that is nearest to being sent.
  `CREATE VIEW duebell_own_status AS
SELECT id, state,
  iif(state IN ('queued', 'held', 'retrying'), coalesce(held, shown_lane, error_lane),
    iif(state = 'dead' AND error_code IS NOT 'parked', error_lane, NULL)) AS lane,
  iif(state IN ('queued', 'held'), (SELECT error_code FROM duebell_lanes WHERE lane = coalesce(held, shown_lane)),
    iif(state = 'retrying', coalesce(send_error_code, error_code), error_code)) AS error_code,
  iif(state = 'outside_window', max(review_at, coalesce(not_before, 0)),
    iif(state IN ('scheduled', 'due', 'retrying'), attempt_at, NULL)) AS next_attempt_at
FROM (
  SELECT *,
    iif(next_fire_at IS NULL, 'dead',
    iif(paused, 'paused',
    iif(is_claimed, 'sending',
    iif(is_in_line, iif(held IS NULL, 'queued', 'held'),
    iif(wait_reason = 'window' AND review_at > ${NOW}, 'outside_window',
    iif(attempt_at <= ${NOW}, 'due',
    iif(not_before IS NOT NULL OR wait_reason = 'retry', 'retrying',
    'scheduled'))))))) AS state
  FROM (
    SELECT id, next_fire_at, review_at, paused OR wait_reason IS 'tenant' OR ${tenantIsPaused("own")} AS paused,
      wait_reason, own.error_code, error_lane, shown_lane, not_before,
      coalesce(iif(wait_reason IN ('fallback', 'prepare'), nullif(review_at, 0), NULL), not_before, next_fire_at) AS attempt_at,
      duebell_sends.error_code AS send_error_code, state = 'waiting' AS is_in_line, ${IS_CLAIMED} AS is_claimed, ${HELD} AS held
    FROM notifications AS own LEFT JOIN duebell_sends ON key = (
      SELECT key FROM duebell_sends WHERE ${sendsOf("own")} AND (state IN ('waiting', 'deferred', 'retrying') OR ${IS_CLAIMED})
      ORDER BY ${IS_CLAIMED} DESC, state <> 'waiting', ${HELD} IS NOT NULL, not_before, slots LIMIT 1)))`,

  // An item that a digest has taken is in the state of that digest.
  `CREATE VIEW duebell_status AS
SELECT own.id, coalesce(own.parent_id, own.id) AS notification_id, own.title, own.tag, own.user_id,
  sent.state, sent.lane, sent.error_code, coalesce(own.occurrence_at, own.next_fire_at) AS due_at, sent.next_attempt_at,
  own.tenant
FROM notifications AS own CROSS JOIN duebell_own_status AS sent ON sent.id = coalesce(own.digest_id, own.id)`,
];
