import type { Row, State } from "../../notification/row.ts";

/** The columns that a notification's owner writes. */
export const OWNER_COLUMNS = [
  "id",
  "title",
  "body",
  "data",
  "channels",
  "next_fire_at",
  "recurrence",
  "timezone",
  "ends_at",
  "send_window",
  "expires_after_ms",
  "priority",
  "on_partial",
  "backoff",
  "tag",
  "user_id",
  "topic",
  "digest",
  "on_expiry",
  "paused",
] as const;

export const PUBLIC_COLUMNS = [
  ...OWNER_COLUMNS,
  "occurrence_at",
  "parent_id",
  "digest_id",
  "error_count",
  "last_error",
  "last_fired_at",
  "created_at",
  "updated_at",
] as const;

export type PublicRow = Pick<Row, (typeof PUBLIC_COLUMNS)[number]> & { state: State };

/** Values for a statement to write. A column that is undefined is left to its default, or as it is. */
export type OwnerValues = Partial<Pick<Row, (typeof OWNER_COLUMNS)[number] | "start_wall" | "occurrence_at">>;
