// What follows from a provider's answer, for each send, the records and the journal. All of it is pure.

import { type Deferred, failed, isSkip, KEY_TAKEN, type Outcome } from "../../channels/outcome.ts";
import { markOf } from "../../notification/line.ts";
import type { Closing } from "../../store/queue/open-requests.ts";
import type { Answer } from "../lanes/learn.ts";
import { subjectOf } from "../rules/occurrence.ts";
import type { Batch, Send } from "./queue.ts";
import type { Request } from "./request.ts";
import type { Attempt, End, SendResult, Stamp } from "./result.ts";

export function resultOfAnswer(request: Request, answered: Outcome | Outcome[], stamp: Stamp): SendResult {
  const { key, members, carried, history } = request;
  const sends = carried.map(({ send }) => send) as Batch;
  const outcomes = Array.isArray(answered) ? answered : members.map(() => answered);
  const overall =
    outcomes.find(({ kind }) => kind === "delivered") ??
    outcomes.find(({ kind }) => kind === "deferred") ??
    (outcomes[0] as Outcome);
  const finding = findingOf(answered, request);
  const told = { answer: answerOf(sends, overall, stamp), closings: closingsOf(request, finding, stamp.attempt) };
  const sendAgain = (how: Pick<Send, "alone" | "takenKey">): SendResult => ({
    ...told,
    ends: sends.map((send) => ({ send, kind: "again", ...how })),
  });

  if (finding === "key_taken") return sendAgain({ takenKey: key });
  const isShared = members.length > 1 || members[0]?.delivery_key !== sends[0].destination.key;
  const failsAll =
    isShared && answered === overall && overall.kind === "failed" && overall.cause === "lane" ? overall : undefined;
  // A batch that is refused, or that fails twice, does not say which member is at fault. Sending each alone will.
  if (isShared && (finding === "malformed" || (failsAll && history && !sends[0].alone)))
    return sendAgain({ alone: true });

  const byKey = new Map(members.map(({ delivery_key }, index) => [delivery_key, outcomes[index] ?? overall]));
  const ends = sends.map((send): End => {
    const outcome = byKey.get(send.destination.key) ?? (finding === "settled" ? undefined : overall);
    if (failsAll) return { send, kind: "batch_failed", outcome: failsAll };
    if (isSkip(outcome)) return { send, kind: "left_out", code: outcome.code, note: outcome.message };
    return outcome ? { send, kind: "answered", outcome } : { send, kind: "again" };
  });
  const attempts = members.flatMap((subject, index): Attempt | [] => {
    const outcome = outcomes[index] ?? overall;
    const send = sends.find(({ destination }) => destination.key === subject.delivery_key);
    if ((!send && outcome.kind !== "delivered") || isSkip(outcome)) return [];
    const isFree = failsAll !== undefined || send?.isProbe === true;
    const error = [subject.error, outcome.kind === "delivered" && outcome.note].filter(Boolean).join("; ") || undefined;
    return { subject: { ...subject, error }, outcome, stamp, isFree, items: send?.occurrence.row.items };
  });
  return { ...told, ends, attempts };
}

export function resultOfMissingCredential(sends: Batch, outcome: Deferred, stamp: Stamp): SendResult {
  return {
    answer: answerOf(sends, outcome, stamp),
    ends: sends.map((send) => ({ send, kind: "answered", outcome })),
    attempts: sends.map(({ occurrence, destination, isProbe = false }) => ({
      subject: subjectOf(occurrence.row, destination),
      outcome,
      stamp,
      isFree: isProbe,
    })),
  };
}

/** The run could not wait for the answer. The request stays in doubt, and counts against neither its rows nor its lane. */
export function resultOfCutShort(sends: Send[], stamp: Stamp): SendResult {
  const outcome = failed("lane", "timeout", "the run had to end before the answer came");
  return {
    ends: sends.map((send) => ({ send, kind: "withdrawn", code: "out_of_budget" })),
    attempts: sends.map(({ occurrence, destination }) => ({
      subject: subjectOf(occurrence.row, destination),
      outcome,
      stamp,
      isFree: true,
    })),
  };
}

function answerOf(sends: Batch, outcome: Outcome, { duration_ms = 0 }: Stamp): Answer {
  const [{ occurrence, destination, isProbe = false }] = sends;
  const subject = subjectOf(occurrence.row, destination);
  const failedAt = sends.map(({ occurrence }) => occurrence.row.failed_at);
  return { outcome, durationMs: duration_ms, subject, destination: markOf(destination.id), isProbe, failedAt };
}

/** Undefined if the request may have been accepted without our hearing of it. */
function findingOf(answered: Outcome | Outcome[], { carried: [{ send }] }: Request): Closing["finding"] | undefined {
  if (Array.isArray(answered) || answered.kind === "delivered") return "settled";
  if (answered.kind === "deferred") return "not_accepted";
  const { cause, code } = answered;
  if (cause === "lane") return send.takenKey && code.startsWith("http_5") ? "dead_end" : undefined;
  if (cause !== "permanent" || !send.route.channel.journal?.verbatim) return "not_accepted";
  return code === KEY_TAKEN ? "key_taken" : "malformed";
}

export function closingsOf(request: Request, finding: Closing["finding"] | undefined, attempt: string): Closing[] {
  const { key, variant, expires_at, carried } = request;
  if (!finding || !carried[0].send.route.channel.journal) return [];
  return [{ key, variant, expires_at, attempt, finding }];
}
