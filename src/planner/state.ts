// What `decide` answers.

import { type DeadReason, type RowState, STATE_COLUMNS } from "../notification/row.ts";
import type { OutcomeEvent } from "../outcomes/event.ts";
import type { Destination } from "../sends/destinations.ts";
import type { DestinationFate } from "../store/events.ts";
import type { Place } from "../store/places.ts";
import type { DueRow, Send } from "./occurrence.ts";

export interface Decision {
  /** The row's new state, with the time at which to look at it again. Null: it is finished, and is deleted. */
  state: RowState | null;
  /** All the sends that the row is to have. One that stays as it is, is the same object. */
  sends: Send[];
  /** What a series still owes as it advances. `slots` are the places of those destinations in `channels`. */
  leftover?: { slots: number[]; state: RowState; sends: Send[] };
  records: Notice[];
  /** The follow-ups of an occurrence that begins: its name, when its rule has it, and when each of them goes. */
  followUps?: { occurrence: string; ruleAt: number; times: number[] };
  /** The follow-ups that it has made are taken back. */
  dropsFollowUps?: boolean;
  /** The place that it takes under a limit. */
  place?: Omit<Place, "token">;
  /** How the occurrence has ended, if the app is to hear of that. */
  event?: Pick<OutcomeEvent, "type" | "reason" | "error_code"> & { fates: DestinationFate[] };
  /** The sends that fail without a request. */
  failures?: { destination: Destination; code: string; isTenantsOwn: boolean }[];
  /** The series passes over its occurrences up to this time. */
  collapsedUntil?: number;
  /** The row is an item whose time has come. Nothing is written for it: forming the digests takes it. */
  joinsDigest?: true;
  /** The ids of the items that leave this digest, because they have expired. */
  expiredItems?: string[];
}

/** A delivery record of something that no request was made for. With no destination, it is about the whole occurrence. */
export interface Notice {
  outcome: "skipped" | "failed";
  code: string;
  detail?: string | null;
  destination?: Destination;
  /** If it is about a later occurrence than the one in hand. */
  occurrence_at?: number;
}

export const NO_ERROR = { error_count: 0, last_error: null, error_code: null, error_lane: null };

export const NO_CALENDAR = { anchor: null, starts_at: null, ends_at: null, exceptions: null, edit: null };

/** The row's state as it is, but that it waits for nothing. */
export function stateOf(row: DueRow): RowState {
  const stored = Object.fromEntries(STATE_COLUMNS.map((column) => [column, row[column]])) as RowState;
  return { ...stored, review_at: null, wait_reason: null, resumed_at: null, strikes: 0 };
}

/** The same for a row that is not dealt with now. If it has not begun an occurrence, it begins none. */
export function asItWas(row: DueRow): RowState {
  return { ...stateOf(row), resumed_at: row.resumed_at, occurrence_at: row.has_begun ? row.occurrence_at : null };
}

export function asDead(state: RowState, dead_reason: DeadReason, now: number): RowState {
  return { ...state, next_fire_at: null, dead_at: now, dead_reason };
}

/** The state of the dead letter that a decision makes, which is the row itself or its leftover. */
export function deadStateOf({ state, leftover }: Decision): RowState | undefined {
  return [state, leftover?.state].find((one): one is RowState => Boolean(one?.dead_reason));
}
