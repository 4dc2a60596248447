// Keeps `duebell_lines` equal to what the rows say in their column `lines`.

const LEAVE = `DELETE FROM duebell_lines WHERE rank = OLD.rank AND lane IN (SELECT value ->> 'lane' FROM json_each(OLD.lines))
    AND tenant = coalesce(OLD.tenant, '') AND at = CAST(OLD.occurrence_at AS INTEGER) AND id = OLD.id`;

// This reads the row and not NEW, since another trigger may have changed it already.
const JOIN = `INSERT INTO duebell_lines (rank, lane, tenant, at, id)
  SELECT rank, place.value ->> 'lane', coalesce(tenant, ''), CAST(occurrence_at AS INTEGER), notifications.id
  FROM notifications CROSS JOIN json_each(lines) AS place WHERE notifications.id = NEW.id AND occurrence_at IS NOT NULL
  ON CONFLICT DO NOTHING`;

const keyOf = (row: string) =>
  ["lines", "rank", "tenant", "occurrence_at", "id"].map((column) => `${row}.${column}`).join(", ");

export const LINES = [
  `CREATE TRIGGER duebell_lines_inserted AFTER INSERT ON notifications WHEN NEW.lines IS NOT NULL
BEGIN
  ${JOIN};
END`,

  `CREATE TRIGGER duebell_lines_updated AFTER UPDATE OF lines, priority, tenant, occurrence_at, id ON notifications
WHEN coalesce(OLD.lines, NEW.lines) IS NOT NULL AND (${keyOf("NEW")}) IS NOT (${keyOf("OLD")})
BEGIN
  ${LEAVE};
  ${JOIN};
END`,

  `CREATE TRIGGER duebell_lines_deleted AFTER DELETE ON notifications WHEN OLD.lines IS NOT NULL
BEGIN
  ${LEAVE};
END`,
];
