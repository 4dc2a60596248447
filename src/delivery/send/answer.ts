// What follows from a provider's answer: for the lane, the journal, the records and each send's status.

import type { Journal } from "../../channels/channel.ts";
import type { Deferred, Outcome } from "../../channels/outcome.ts";
import { type DestinationStatus, withdrawn } from "../../notification/destination-status.ts";
import { describeError } from "../../runtime/log.ts";
import type { Closing } from "../../store/queue/open-requests.ts";
import type { DrainContext } from "../context.ts";
import { SHORT_PAUSE_MS } from "../lanes/lane.ts";
import type { Stamp } from "../record/report.ts";
import { type Send, subjectOf } from "../rules/occurrence.ts";
import type { Request } from "./request.ts";

export function acceptAnswer(request: Request, answer: Outcome | Outcome[], stamp: Stamp, context: DrainContext): void {
  const { writer, hand, backlog, report } = context;
  const { members, carried } = request;
  const [{ send: first }] = carried;
  const outcomes = Array.isArray(answer) ? answer : members.map(() => answer);
  const overall = outcomes.find(({ kind }) => kind === "delivered") ?? (outcomes[0] as Outcome);
  teachLanes(first, overall, members.length, stamp, context);

  const { journal } = first.route.channel;
  const closing = journal && closingAfter(overall, request, journal, stamp.attempt);
  if (closing) writer.close(closing);

  // A batch that is refused as a whole does not say which member is at fault. Sending each alone will.
  if (isRefusal(overall) && members.length > 1 && !Array.isArray(answer)) {
    backlog.putBack(carried.map(({ send }) => ({ ...send, alone: true })));
    return;
  }

  const sends = new Map(carried.map(({ send, message }) => [message.key, send]));
  const again: Send[] = [];
  for (const [index, member] of members.entries()) {
    const outcome = outcomes[index] ?? overall;
    const send = sends.get(member.delivery_key ?? "");
    if (send || outcome.kind === "delivered") report.attempted(member, outcome, stamp, send?.probe);
    if (send && deservesSecondTry(send, outcome)) again.push({ ...send, throttled: true });
    else if (send) hand.resolve(send, toStanding(send, outcome, context));
  }
  backlog.putBack(again);
}

export function acceptMissingCredential(
  sends: [Send, ...Send[]],
  hold: Deferred,
  stamp: Stamp,
  context: DrainContext,
): void {
  teachLanes(sends[0], hold, sends.length, stamp, context);
  for (const send of sends) {
    context.report.attempted(subjectOf(send.occurrence.row, send.destination), hold, stamp);
    context.hand.resolve(send, toStanding(send, hold, context));
  }
}

/** A request stays in the journal for as long as any attempt at it may have been accepted unknown to us. */
function closingAfter(
  outcome: Outcome,
  { key, expires_at }: Request,
  journal: Journal<unknown>,
  attempt: string,
): Closing | undefined {
  if (outcome.kind === "delivered" || (isRefusal(outcome) && journal.verbatim)) return { key, expires_at };
  if (outcome.kind === "failed" && outcome.cause === "lane") return undefined;
  return { key, expires_at, onlyAttempt: attempt };
}

function isRefusal(outcome: Outcome): boolean {
  return outcome.kind === "failed" && outcome.cause === "permanent";
}

function teachLanes(send: Send, outcome: Outcome, size: number, stamp: Stamp, context: DrainContext): void {
  const { gates, hand, backlog } = context;
  const released = gates.learn(send, outcome, size, stamp.duration_ms ?? 0);
  hand.reopened ||= released;
  if (backlog.refusal({ gates: send.gates })) backlog.deferWhere((queued) => backlog.refusal(queued));
}

/** A paced lane sits out a short 429, and its sends may as well wait with it. */
function deservesSecondTry({ gates, throttled, probe }: Send, outcome: Outcome): boolean {
  const briefly = outcome.kind === "deferred" && !outcome.hold && outcome.retryAfterMs <= SHORT_PAUSE_MS;
  return briefly && !throttled && !probe && gates.some(({ lane }) => lane.spacingMs);
}

function toStanding(send: Send, outcome: Outcome, { run, backlog }: DrainContext): DestinationStatus {
  if (outcome.kind === "delivered") return { kind: "delivered" };
  const { code, message, retryAfterMs } = outcome;
  const now = run.clock.now();
  const closed = backlog.refusal({ gates: send.gates });
  if (outcome.kind === "deferred") return closed ?? { kind: "deferred", code, until: now + outcome.retryAfterMs };

  const permanent = isRefusal(outcome);
  if (send.probe && !permanent) return closed ?? withdrawn(now, code);
  return {
    kind: "failed",
    code,
    message: describeError(message),
    permanent,
    notBefore: retryAfterMs && now + retryAfterMs,
  };
}
