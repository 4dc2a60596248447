// A send is one occurrence on its way to one destination, and a row of `duebell_sends`.

import type { lanes } from "../../drizzle/lanes.ts";
import { NOT_NEEDED, type sends } from "../../drizzle/sends.ts";

export { NOT_NEEDED };
/** The code of a send that `prepare` has skipped. That holds for its whole occurrence. */
export const SKIPPED_BY_PREPARE = "prepare";
/** The code of a send that has killed every run that tried it. */
export const CRASHED = "crashed";
export const WHY_CRASHED = "the invocation died each time this row was tried";
/** The code of a delivery that left out somebody who is suppressed. */
export const LEFT_OUT = "left_out";

export type StoredSend = typeof sends.$inferSelect;
export type SendState = StoredSend["state"];

/** What runs have learned about a lane. */
export interface LaneState
  extends Omit<typeof lanes.$inferSelect, "lane" | "channel" | "within" | "host" | "next_at" | "rank" | "worked_by"> {
  held_since: number | null;
  /** The end of the pause that its provider asked for with the hold, as for a quota. */
  asked_until: number;
}

export const NEW_LANE: LaneState = {
  failures: 0,
  error_code: null,
  refusal: null,
  not_before: 0,
  tried_at: 0,
  succeeded_at: 0,
  reply: "none",
  tenant: null,
  told_since: null,
  told_at: 0,
  held_since: null,
  asked_until: 0,
};

export function isHeld({ held_since }: Pick<LaneState, "held_since">): boolean {
  return held_since !== null;
}

/** Nothing more is owed to it, even in a replay. */
export function isSettled(send: Pick<StoredSend, "state" | "error_code"> | undefined): boolean {
  return send?.state === "delivered" || (send?.state === "skipped" && send.error_code === NOT_NEEDED);
}

/** The ids of the destinations that have accepted the occurrence. */
export function reachedBy({ sends }: { sends: StoredSend[] }): string[] {
  return sends.filter(({ state }) => state === "delivered").map(({ destination_id }) => destination_id);
}
