// What follows from a provider's answer, for each send, the records and the journal. All of it is pure.

import type { Journal } from "../../channels/channel.ts";
import type { Deferred, Outcome } from "../../channels/outcome.ts";
import type { Closing } from "../../store/queue/open-requests.ts";
import { probeMark } from "../lanes/holds.ts";
import type { Answer } from "../lanes/learn.ts";
import type { Batch, Send } from "../lanes/send-queue.ts";
import { subjectOf } from "../rules/occurrence.ts";
import type { Request } from "./request.ts";
import type { Attempt, End, SendResult, Stamp } from "./result.ts";

export function resultOfAnswer(request: Request, answered: Outcome | Outcome[], stamp: Stamp): SendResult {
  const { members, carried } = request;
  const sends = carried.map(({ send }) => send) as Batch;
  const outcomes = Array.isArray(answered) ? answered : members.map(() => answered);
  const overall = outcomes.find(({ kind }) => kind === "delivered") ?? (outcomes[0] as Outcome);
  const answer = answerOf(sends, overall, stamp);
  const { journal } = sends[0].route.channel;
  const closings = journal ? closingsAfter(overall, request, journal, stamp.attempt) : [];

  // A batch that is refused as a whole does not say which member is at fault. Sending each alone will.
  if (isRefusal(overall) && members.length > 1 && !Array.isArray(answered)) {
    return { answer, closings, ends: sends.map((send) => ({ send, kind: "again", alone: true })) };
  }

  const byKey = new Map<unknown, Send>(carried.map(({ send, message }) => [message.key, send]));
  const ends: End[] = [];
  const attempts: Attempt[] = [];
  for (const [index, subject] of members.entries()) {
    const outcome = outcomes[index] ?? overall;
    const send = byKey.get(subject.delivery_key);
    if (send) ends.push({ send, kind: "answered", outcome });
    if (send || outcome.kind === "delivered")
      attempts.push({
        subject,
        outcome,
        stamp,
        probe: send?.probe?.of === "failure",
        items: send?.occurrence.row.items,
      });
  }
  return { answer, closings, ends, attempts };
}

export function resultOfMissingCredential(sends: Batch, outcome: Deferred, stamp: Stamp): SendResult {
  return {
    answer: answerOf(sends, outcome, stamp),
    ends: sends.map((send) => ({ send, kind: "answered", outcome })),
    attempts: sends.map(({ occurrence, destination, probe }) => ({
      subject: subjectOf(occurrence.row, destination),
      outcome,
      stamp,
      probe: probe?.of === "failure",
    })),
  };
}

function answerOf(sends: Batch, outcome: Outcome, { duration_ms = 0 }: Stamp): Answer {
  const [{ destination, probe }] = sends;
  const failedAt = sends.map(({ occurrence }) => occurrence.row.failed_at);
  return { outcome, durationMs: duration_ms, destination: probeMark(destination.id), probe, failedAt };
}

/** Removes a request from the journal, unless some attempt at it may have been accepted without our hearing of it. */
function closingsAfter(
  outcome: Outcome,
  { key, expires_at }: Request,
  journal: Journal<unknown>,
  attempt: string,
): Closing[] {
  if (outcome.kind === "delivered" || (isRefusal(outcome) && journal.verbatim)) return [{ key, expires_at }];
  if (outcome.kind === "failed" && outcome.cause === "lane") return [];
  return [{ key, expires_at, onlyAttempt: attempt }];
}

function isRefusal(outcome: Outcome): boolean {
  return outcome.kind === "failed" && outcome.cause === "permanent";
}
