// What a notification is, with no I/O: its row, its destinations, its timing and its delivery keys. The client and the
// tick both read rows with this folder, so what the client accepts, the tick can send. This file has the row's types,
// from stored to claimed to what an attempt makes of it.

import type { DEAD_REASONS, notifications, STATES } from "../../drizzle/notifications.ts";
import { toIso } from "../schedule/time.ts";

export const MAX_ROW_BYTES = 256 * 1024;

/** Begins the id of every digest. */
export const DIGEST_PREFIX = "digest:";

export type DeadReason = (typeof DEAD_REASONS)[number];

export type State = (typeof STATES)[number];

/** A row as D1 returns it: JSON is still text, and flags are numbers. */
export type Row = Omit<typeof notifications.$inferSelect, "channels" | "data" | "paused" | "replayed"> & {
  channels: string;
  data: string | null;
  paused: number;
  replayed: number;
};

export interface ClaimedRow extends Row {
  next_fire_at: number;
  occurrence_at: number;
  claim_token: string;
  /** JSON: the ids of the destinations that have a marker for this occurrence. */
  markers: string;
  /** On a series, if a destination has accepted this occurrence: when its latest occurrence was first accepted. */
  marked_at?: number | null;
  bytes: number;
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

/** An item that a digest has taken. */
export type Item = ItemContent &
  Pick<
    ClaimedRow,
    "digest" | "tag" | "user_id" | "occurrence_at" | "untimed" | "expires_after_ms" | "on_expiry" | "replayed"
  >;

/** The columns that a write-back sets, each to a whole value, so that writing it twice changes nothing. */
export const STATE_COLUMNS = [
  "next_fire_at",
  "occurrence_at",
  "error_count",
  "last_error",
  "error_code",
  "last_fired_at",
  "dead_at",
  "dead_reason",
  "causes",
  "standings",
  "lines",
  "wait_reason",
  "waiting_since",
  "failed_at",
  "error_lane",
  "tenants_own",
  "anchor",
  "replayed",
  "resumed_at",
  "takeovers",
  "strikes",
  "claimed_by",
] as const;

export type RowState = Pick<Row, (typeof STATE_COLUMNS)[number]>;

export type Progress = Pick<RowState, "standings" | "last_fired_at">;

/** What becomes of a claimed row. */
export interface Transition {
  /** Null: the row is finished, and is deleted. */
  state: RowState | null;
  /** What a series still owes as it advances: the places of those destinations in `channels`, and their state. */
  leftover?: { slots: number[]; state: RowState };
  /** The ids of items that leave this digest, because they have expired. */
  expiredItems?: string[];
}

/** The state of the dead letter that a transition makes, which is the row itself or its leftover. */
export function deadStateOf(transition: Transition | undefined): RowState | undefined {
  return [transition?.state, transition?.leftover?.state].find((state): state is RowState =>
    Boolean(state?.dead_reason),
  );
}

/** The id under which a row's deliveries are keyed and recorded: for a leftover, its series'. */
export function notificationId(row: Pick<Row, "id" | "parent_id">): string {
  return row.parent_id ?? row.id;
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
