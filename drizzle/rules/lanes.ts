// What follows when a hold or a lane is deleted.

const LINE_OF_OLD = "lane = OLD.lane AND state = 'waiting'";

export const LANES = [
  `CREATE TRIGGER duebell_released AFTER DELETE ON held_destinations
BEGIN
  UPDATE duebell_lanes SET failures = 0, error_code = NULL, refusal = NULL, not_before = 0, next_at = min(next_at, 0)
  WHERE lane = OLD.lane;
  UPDATE duebell_lanes SET next_at = min(next_at, not_before)
  WHERE lane = (SELECT within FROM duebell_lanes WHERE lane = OLD.lane);
END`,

  // Erasure deletes the lanes of Slack conversations. If other people's sends wait there, the planner makes it again.
  `CREATE TRIGGER duebell_lane_deleted AFTER DELETE ON duebell_lanes
BEGIN
  DELETE FROM held_destinations WHERE lane = OLD.lane;
  UPDATE notifications SET revision = revision + 1, review_at = min(review_at, 0)
  WHERE id IN (SELECT row_id FROM duebell_sends WHERE ${LINE_OF_OLD});
  UPDATE duebell_sends SET state = 'owed' WHERE ${LINE_OF_OLD};
END`,

  // The name of such a lane can be a user's address, and erasure finds it by the user's records. So it goes with a send
  // that may have left none: one that was never tried, or whose row was deleted while it was in flight.
  `CREATE TRIGGER duebell_send_deleted AFTER DELETE ON duebell_sends WHEN OLD.lane GLOB 'slack[:#]*'
BEGIN
  DELETE FROM duebell_lanes WHERE lane = OLD.lane AND (tried_at = 0 OR OLD.row_id IS NULL)
    AND NOT EXISTS (SELECT 1 FROM duebell_sends WHERE ${LINE_OF_OLD});
END`,
];
