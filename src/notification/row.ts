// What a notification is, with no I/O: its row, its destinations, its timing and its delivery keys. The client and the
// tick both read rows with this folder, so what the client accepts, the tick can send. This file has the row's types
// and the columns that the planner sets.

import type { DEAD_REASONS, notifications, STATES } from "../../drizzle/notifications.ts";
import { toIso } from "../schedule/time.ts";

export const MAX_ROW_BYTES = 256 * 1024;
export const MOST_DESTINATIONS = 20;

/** Priorities as numbers, from `high` to `low`. */
export const RANKS = [0, 1, 2] as const;

/** Begins the id of every digest. */
export const DIGEST_PREFIX = "digest:";

export type DeadReason = (typeof DEAD_REASONS)[number];

export type State = (typeof STATES)[number];

/** A row as D1 returns it: JSON is still text, and flags are numbers. */
export type Row = Omit<
  typeof notifications.$inferSelect,
  "channels" | "data" | "exceptions" | "follow_ups" | "paused" | "replayed"
> & {
  channels: string;
  data: string | null;
  exceptions: string | null;
  follow_ups: string | null;
  paused: number;
  replayed: number;
};

/** A pending row, at the occurrence that it is about to send. */
export interface CurrentRow extends Omit<Row, "claim_token" | "claimed_by" | "standings"> {
  next_fire_at: number;
  occurrence_at: number;
  /** On a digest, earliest first. */
  items?: Item[];
}

/** What a message says of an item of a digest. */
export type ItemContent = Pick<Row, "id" | "title" | "body" | "data">;

export interface ItemSize {
  /** Of all that it stores. */
  bytes: number;
  /** At least the length of its title and body, once they are escaped for Slack. */
  length: number;
}

/** What the planner needs to know of an item that a digest has taken. */
export type ItemFacts = Pick<
  CurrentRow,
  "id" | "tag" | "user_id" | "occurrence_at" | "untimed" | "expires_after_ms" | "on_expiry" | "replayed"
>;

export type Item = ItemFacts & ItemContent & Pick<Row, "digest">;

/** The columns that the planner sets, each to a whole value, so that writing them twice changes nothing. */
export const STATE_COLUMNS = [
  "next_fire_at",
  "occurrence_at",
  "error_count",
  "last_error",
  "error_code",
  "last_fired_at",
  "dead_at",
  "dead_reason",
  "review_at",
  "wait_reason",
  "error_lane",
  "tenants_own",
  "anchor",
  "starts_at",
  "ends_at",
  "exceptions",
  "edit",
  "replayed",
  "resumed_at",
  "strikes",
] as const;

export type RowState = Pick<Row, (typeof STATE_COLUMNS)[number]>;

/** The id under which a row's deliveries are keyed and recorded: for a leftover, its series'. */
export function notificationId(row: Pick<Row, "id" | "parent_id">): string {
  return row.parent_id ?? row.id;
}

/** A row that sends a kept copy again has a `parent_id` too. */
export function isLeftover({ parent_id, resent_from }: Pick<Row, "parent_id" | "resent_from">): boolean {
  return parent_id !== null && resent_from === null;
}

/** A leftover's id is its series' id, an "@" and its occurrence's time. */
export function leftoverId(seriesId: string, occurrenceAt: number): string {
  return `${seriesId}@${toIso(occurrenceAt)}`;
}

export function parseLeftoverId(id: string): { parent_id: string; occurrence_at: number } | undefined {
  const [, parent_id, time = ""] = /^(.+)@(\d{4}-[\d-]+T[\d:.]+Z)/s.exec(id) ?? [];
  const occurrence_at = Date.parse(time);
  return parent_id && occurrence_at ? { parent_id, occurrence_at } : undefined;
}
