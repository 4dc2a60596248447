import { OWNER_COLUMNS, type OwnerColumn } from "../../../drizzle/notifications.ts";
import type { Row, State } from "../../notification/row.ts";

export const PUBLIC_COLUMNS = [
  ...OWNER_COLUMNS.filter((column) => column !== "start_wall"),
  "occurrence_at",
  "parent_id",
  "digest_id",
  "follows",
  "follows_occurrence",
  "error_count",
  "last_error",
  "last_fired_at",
  "created_at",
  "updated_at",
] as const;

export type PublicRow = Pick<Row, (typeof PUBLIC_COLUMNS)[number]> & {
  state: State;
  /** JSON: the private columns of its calendar, while it has an edit that the planner has yet to apply. */
  unsettled?: string | null;
};

/** Values for a statement to write. A column that is undefined is left to its default, or as it is. */
export type OwnerValues = Partial<Pick<Row, OwnerColumn | "occurrence_at" | "starts_at">>;
