import type { Failed, Outcome } from "../../channels/outcome.ts";
import type { Item } from "../../notification/row.ts";
import type { Closing } from "../../store/queue/open-requests.ts";
import type { Subject } from "../../store/records.ts";
import type { Answer } from "../lanes/learn.ts";
import type { Occurrence } from "../rules/occurrence.ts";
import type { Send } from "./queue.ts";

/** What became of one send. */
export type End = { send: Send } & (
  | { kind: "answered"; outcome: Outcome }
  /** A request that carried others failed as a whole, which does not count against this one. */
  | { kind: "batch_failed"; outcome: Failed }
  /** `prepare` failed, or its message is invalid, so no request carried it. */
  | { kind: "unsent"; outcome: Failed }
  | { kind: "skipped"; reason: string | undefined }
  /** All of its recipients are suppressed, or it is a fallback for somebody who is. */
  | { kind: "left_out"; code: string; note: string | undefined }
  /** It turned out to have a marker. */
  | { kind: "delivered_before" }
  /** Its row has been edited, has expired or is outside its window, or the run cannot afford it. */
  | { kind: "withdrawn"; code: "withdrawn" | "out_of_budget" }
  /** It was left out of this request, and goes with a later one. */
  | ({ kind: "again" } & Pick<Send, "alone" | "takenKey">)
);

/** Which attempt a record is of. */
export interface Stamp {
  attempt: string;
  attempted_at: number;
  duration_ms?: number;
}

export interface Attempt {
  subject: Subject;
  outcome: Outcome;
  stamp: Stamp;
  /** A failure spends none of the row's attempts: the request was a probe, or a batch. */
  isFree: boolean;
  /** Of a digest. */
  items?: Item[];
}

/** Everything that follows from a batch of sends. Sending changes none of the drain's state: the loop applies this. */
export interface SendResult {
  /** One for each send in the batch. */
  ends: End[];
  /** For the lane to learn from. Undefined if nothing was tried. */
  answer?: Answer;
  /** To be recorded. A repeated batch can deliver rows that this run has not claimed. */
  attempts?: Attempt[];
  /** Requests that the journal can forget. */
  closings?: Closing[];
  /** Those that `prepare` has seen and left as they were. */
  unchanged?: Occurrence[];
}

export function combine(...results: SendResult[]): SendResult {
  return {
    ends: results.flatMap(({ ends }) => ends),
    answer: results.findLast(({ answer }) => answer)?.answer,
    attempts: results.flatMap(({ attempts = [] }) => attempts),
    closings: results.flatMap(({ closings = [] }) => closings),
    unchanged: results.flatMap(({ unchanged = [] }) => unchanged),
  };
}
