// Every rule about a row is in `decide`, or in what it calls. It is asked what should be so now, and is not told what has
// just happened, so asking twice is harmless. It is pure: the planner writes its answer, and the forecast only shows it.

import { InvalidInput } from "../input/invalid-input.ts";
import { CRASHED, NOT_NEEDED, SKIPPED_BY_PREPARE, WHY_CRASHED } from "../notification/send.ts";
import { findUnusableValue } from "../notification/stored-values.ts";
import { expiryOfItem, readTiming, type Timing } from "../notification/timing.ts";
import { EffortSpent } from "../schedule/effort.ts";
import {
  conclude,
  deadLetter,
  expire,
  goOn,
  leaveAlone,
  postpone,
  refuse,
  skipByRule,
  waitForTenant,
} from "./endings.ts";
import { callFallbacks, skipUnneededFallbacks } from "./fallbacks.ts";
import { followUpsOf } from "./follow-ups.ts";
import { findPlace, OVER_LIMIT, skipIfSuppressed } from "./limits.ts";
import { isOpen, lineUp, takeOutOfLine } from "./line-up.ts";
import { giveUpWaiting } from "./max-wait.ts";
import {
  changeSends,
  type DueRow,
  firstAcceptedAt,
  isBusy,
  isPending,
  isTenantsOwn,
  type Moment,
  type Occurrence,
  type Part,
  readOccurrence,
  type Send,
} from "./occurrence.ts";
import { applyPartialSuccess } from "./partial-success.ts";
import { findOtherOccurrence } from "./series.ts";
import type { Decision, Notice } from "./state.ts";

/** A row that has killed this many runs as they read it is not read again. */
export const MOST_STRIKES = 4;

/**
 * `sends` are those that are stored for the row's occurrence.
 * @throws EffortSpent if the run has no time left for this row's rule.
 */
export function decide(row: DueRow, sends: Send[], moment: Moment): Decision {
  let decision: Decision;
  try {
    decision = decideRow(row, sends, moment);
  } catch (error) {
    if (error instanceof EffortSpent) throw error;
    decision = refuse(row, sends, InvalidInput.from(error, "row"), moment.now);
  }
  // An occurrence cannot end while a request for it may be in flight, since the answer may change how it ends.
  const hasEnded = decision.state?.review_at == null;
  return hasEnded && sends.some((send) => isBusy(send, row)) ? leaveAlone(row, sends, moment.now) : decision;
}

function decideRow(row: DueRow, sends: Send[], moment: Moment): Decision {
  if (row.tenant_paused) return waitForTenant(row, sends);
  if (row.strikes >= MOST_STRIKES || sends.some((send) => send.row_id === row.id && send.error_code === CRASHED))
    return deadLetter(row, sends, { reason: "exhausted", code: CRASHED, message: WHY_CRASHED }, moment.now);

  const occurrence = readOccurrence(row, sends, readUsableTiming(row, moment), moment);
  const elsewhere = findOtherOccurrence(occurrence);
  if (elsewhere) return elsewhere;
  const { calendar } = occurrence;
  if (Math.min(row.occurrence_at, calendar?.due ?? Infinity) > ((calendar ? calendar.endsAt : row.ends_at) ?? Infinity))
    return { state: null, sends: [], records: [{ outcome: "skipped", code: "ended" }] };

  const maySend = moment.now <= occurrence.expiresAt && isOpen(occurrence.window, moment);
  if (maySend && isUnsentItem(occurrence, sends)) return { ...leaveAlone(row, sends, moment.now), joinsDigest: true };

  const ended = endSends(occurrence, maySend);
  const decision = decideOccurrence(callFallbacks(ended), maySend);
  if (decision.state?.wait_reason === "prepare") return postpone(decision, row);
  const { records, failures } = whatEnded(occurrence, ended, decision);
  return {
    ...decision,
    records: [...records, ...decision.records],
    failures,
    followUps: followUpsOf(occurrence, sends, maySend || decision.state?.review_at == null),
  };
}

/** Ends the sends for which no request is to be made. */
function endSends(occurrence: Occurrence, maySend: boolean): Occurrence {
  return skipUnneededFallbacks(giveUpWaiting(followSkip(maySend ? failInvalid(occurrence) : occurrence)));
}

function decideOccurrence(given: Occurrence, maySend: boolean): Decision {
  const { occurrence, verdict } = applyPartialSuccess(given);
  if (verdict) return conclude(occurrence, verdict);

  const { row, moment, expiresAt } = occurrence;
  if (maySend) return goInLine(occurrence);
  if (moment.now <= expiresAt) return goOn(takeOutOfLine(occurrence));
  // A digest goes on without the items that have expired. Each of those then ends as any expired row does.
  const expiredItems = (row.items ?? []).filter((item) => moment.now > expiryOfItem(item, row)).map(({ id }) => id);
  return expiredItems.length > 0 ? { ...goOn(takeOutOfLine(occurrence)), expiredItems } : expire(occurrence);
}

/** An occurrence that a limit covers needs a place first. */
function goInLine(occurrence: Occurrence): Decision {
  const place = findPlace(occurrence);
  const suppressed = place && skipIfSuppressed(occurrence);
  if (suppressed) return { ...skipByRule(suppressed, "suppressed"), records: suppressed.parts.map(noticeOfSkip) };
  return place === OVER_LIMIT ? skipByRule(occurrence, OVER_LIMIT) : { ...goOn(lineUp(occurrence)), place };
}

/** @throws InvalidInput if the row cannot be used as it is stored. */
function readUsableTiming(row: DueRow, { now, effort }: Moment): Timing {
  const unusable = findUnusableValue(row);
  if (unusable) throw unusable;
  const timing = readTiming(row, now, effort);
  // With nothing valid to send to, a series would leave a dead letter at every occurrence.
  if (row.destinations.every(({ route }) => route instanceof InvalidInput)) throw row.destinations[0]?.route;
  return timing;
}

/**
 * An item goes by itself if some destination has had it, or if it was in line before it was given its key. A digest could
 * repeat it. `MAY_HAVE_BEEN_SENT` in digests/sql.ts must say the same.
 */
function isUnsentItem(occurrence: Occurrence, sends: Send[]): boolean {
  const { id, digest, markers } = occurrence.row;
  if (digest === null || Object.keys(markers).length > 0) return false;
  return firstAcceptedAt(occurrence) === undefined && !sends.some((send) => send.row_id === id && send.turn > 0);
}

function failInvalid(occurrence: Occurrence): Occurrence {
  return changeSends(occurrence, ({ destination: { route }, send }) => {
    if (!(route instanceof InvalidInput) || !send || !isPending(send)) return undefined;
    return { ...send, state: "failed", failure: "permanent", error_code: "invalid", error: route.message };
  });
}

/** A skip by `prepare` is for the whole occurrence, also for destinations that have not asked it. */
function followSkip(occurrence: Occurrence): Occurrence {
  const skipped = findSkip(occurrence);
  if (!skipped) return occurrence;
  return changeSends(occurrence, ({ send }) => {
    if (!send || !(isPending(send) || (send.state === "failed" && send.failure === "retryable"))) return undefined;
    return { ...send, state: "skipped", failure: null, error_code: SKIPPED_BY_PREPARE, error: skipped.error };
  });
}

function findSkip({ parts }: Occurrence): Send | undefined {
  return parts.find(({ send }) => send?.error_code === SKIPPED_BY_PREPARE)?.send;
}

/** The records and failures of the sends that `endSends` has ended. A skip has one record, as its occurrence ends. */
function whatEnded(before: Occurrence, after: Occurrence, { state }: Decision) {
  const ended = after.parts.filter(({ send }, index) => send !== before.parts[index]?.send);
  const records = ended.flatMap(({ destination, send }): Notice | [] => {
    if (send?.error_code === NOT_NEEDED) return noticeOfSkip({ destination, send });
    return send?.error_code === "invalid"
      ? { outcome: "failed", code: "invalid", detail: send.error, destination }
      : [];
  });
  const skipped = state?.review_at == null ? findSkip(after) : undefined;
  if (skipped) records.push({ outcome: "skipped", code: SKIPPED_BY_PREPARE, detail: skipped.error });

  const failures = ended
    .filter(({ send }) => send?.state === "failed")
    .map((part) => ({
      destination: part.destination,
      code: part.send?.error_code ?? "",
      isTenantsOwn: isTenantsOwn(part, after),
    }));
  return { records, failures };
}

function noticeOfSkip({ destination, send }: Part): Notice {
  return { outcome: "skipped", code: send?.error_code ?? "", detail: send?.error, destination };
}
