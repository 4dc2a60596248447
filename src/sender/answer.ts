// What the result of a request means for its lane, and for each of its sends.

import { failed, type Outcome } from "../channels/outcome.ts";
import { isBatchKey } from "../notification/delivery-key.ts";
import type { Addressed } from "./address.ts";
import { type End, endOf, givenBack } from "./end.ts";
import type { Lane } from "./lane.ts";
import type { Result } from "./request.ts";

/** What the lane learns from a request whose messages each had an answer of their own. */
export function overallOutcome(answer: Outcome | Outcome[]): Outcome {
  const all = [answer].flat();
  return (
    all.find(({ kind }) => kind === "delivered") ?? all.find(({ kind }) => kind === "deferred") ?? (all[0] as Outcome)
  );
}

/** How each send of a request ends. `outcome` is what the lane has learned from, and `lane` is as it is after that. */
export function endsOf(
  sends: Addressed["sends"],
  result: Result,
  { lane, outcome, isProbe, now }: { lane: Lane; outcome: Outcome | undefined; isProbe: boolean; now: number },
): End[] {
  if (result.kind === "not_made") return sends.map(givenBack);
  if (result.kind === "go_alone") return sends.map((send) => ({ ...givenBack(send), wasTried: true }));
  if (result.kind === "cut_short") {
    const cutShort = failed("lane", "timeout", "the run had to end before the answer came");
    return sends.map((send) => endOf(send, cutShort, { now, isShared: false, laneWaits: true }));
  }

  const { answer, closing } = result;
  const isShared = !Array.isArray(answer) && (sends.length > 1 || isBatchKey(closing?.key ?? ""));
  const isPaced = lane.path.some(({ spec }) => spec.spacingMs);
  return sends.map((send, index) => {
    const own = Array.isArray(answer) ? (answer[index] as Outcome) : answer;
    // A 429 on a lane that has no pace may be about this URL alone, so the send itself has to wait.
    const isOwn429 = own.kind === "deferred" && !own.hold && !isPaced;
    const laneWaits = !isOwn429 && (lane.isHeld || (own.kind === "deferred" && outcome?.kind === "deferred"));
    const leftOut = "remainder" in send ? send.remainder.note : undefined;
    const note = [send.note, leftOut].filter(Boolean).join("; ");
    const end = endOf(send, own, { now, isShared, laneWaits, note, leftSomebodyOut: leftOut !== undefined });
    return isProbe && own.kind === "deferred" && !own.hold ? { ...end, wasTried: true } : end;
  });
}
