export const HOLDS = [
  `CREATE TRIGGER duebell_release_hold AFTER DELETE ON held_destinations
BEGIN
  UPDATE duebell_lanes SET held_since = NULL, error_code = NULL, failures = 0, not_before = 0
  WHERE lane = OLD.lane AND held_since IS NOT NULL;
END`,

  // These three keep held_destinations equal to the lanes that are held.
  `CREATE TRIGGER duebell_lane_inserted AFTER INSERT ON duebell_lanes
BEGIN
  DELETE FROM held_destinations WHERE lane = NEW.lane AND NEW.held_since IS NULL;
  UPDATE duebell_lanes SET held_since = held_since WHERE lane = NEW.lane AND NEW.held_since IS NOT NULL;
END`,

  `CREATE TRIGGER duebell_lane_updated AFTER UPDATE OF held_since, error_code, not_before ON duebell_lanes
WHEN coalesce(OLD.held_since, NEW.held_since) IS NOT NULL AND NOT EXISTS (SELECT 1 FROM held_destinations
  WHERE lane = NEW.lane AND (held_since, error_code, not_before) IS (NEW.held_since, NEW.error_code, NEW.not_before))
BEGIN
  DELETE FROM held_destinations WHERE lane = NEW.lane AND NEW.held_since IS NULL;
  INSERT INTO held_destinations SELECT NEW.lane, NEW.error_code, NEW.held_since, NEW.not_before WHERE NEW.held_since IS NOT NULL
  ON CONFLICT DO UPDATE SET error_code = excluded.error_code, held_since = excluded.held_since, not_before = excluded.not_before;
END`,

  `CREATE TRIGGER duebell_lane_deleted AFTER DELETE ON duebell_lanes WHEN OLD.held_since IS NOT NULL
BEGIN
  DELETE FROM held_destinations WHERE lane = OLD.lane;
END`,

  `CREATE TRIGGER duebell_hold_inserted BEFORE INSERT ON held_destinations
WHEN NOT EXISTS (SELECT 1 FROM duebell_lanes
  WHERE lane = NEW.lane AND (error_code, held_since, not_before) IS (NEW.error_code, NEW.held_since, NEW.not_before))
BEGIN
  SELECT RAISE(ABORT, 'held_destinations: only the queue writes here. Delete a row to release its hold');
END`,

  `CREATE TRIGGER duebell_hold_updated BEFORE UPDATE ON held_destinations
WHEN NOT EXISTS (SELECT 1 FROM duebell_lanes
  WHERE lane = NEW.lane AND (error_code, held_since, not_before) IS (NEW.error_code, NEW.held_since, NEW.not_before))
BEGIN
  SELECT RAISE(ABORT, 'held_destinations: only the queue writes here. Delete a row to release its hold');
END`,
];
