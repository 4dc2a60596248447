// One request, from its credential to its markers.

import { type Deferred, failed, held, type Outcome } from "../channels/outcome.ts";
import type { Standing } from "../notification/standing.ts";
import { BudgetSpent, type Fetch } from "../runtime/budget.ts";
import { sleep, TimedOut, withTimeout } from "../runtime/clock.ts";
import { describeError } from "../runtime/log.ts";
import { randomId } from "../runtime/run.ts";
import type { DeliveryRecord, Subject } from "../store/delivery-records.ts";
import { SHORT_PAUSE_MS } from "./gate.ts";
import type { Gates } from "./gates.ts";
import { type Send, subjectOf } from "./occurrence.ts";
import { buildRequest, logRepeatPossible, type Request, type RequestContext, withdrawn } from "./request.ts";
import type { Tally } from "./tally.ts";
import type { Fence } from "./writer.ts";

export interface AttemptContext extends RequestContext {
  gates: Gates;
  fence: Fence;
  tally: Tally;
}

interface Stamp {
  attempt: string;
  attempted_at: number;
  duration_ms: number;
}

/** Every one of `sends` ends up resolved, or back in the backlog. They share a lane, and so a credential. */
export async function attempt(sends: [Send, ...Send[]], context: AttemptContext): Promise<void> {
  const { run, writer, hand } = context;
  const id = randomId();
  const credential = await findCredential(sends[0], context);
  if (typeof credential !== "string") {
    const stamp = { attempt: id, attempted_at: run.clock.now(), duration_ms: 0 };
    learn(sends[0], credential, sends.length, 0, context);
    for (const send of sends) {
      writer.record(toRecord(subjectOf(send.occurrence.row, send.destination), credential, stamp));
      hand.resolve(send, toStanding(send, credential, context));
    }
    return;
  }

  const request = await buildRequest(sends, id, context);
  if (!request) return;
  await waitForTurn(sends[0], context);
  const attempted_at = run.clock.now();
  const answer = await transmit(request, credential, context);
  if (answer)
    return conclude(
      request,
      answer,
      { attempt: id, attempted_at, duration_ms: run.clock.now() - attempted_at },
      context,
    );

  if (sends[0].route.channel.journal) writer.close({ ...request, onlyAttempt: id });
  for (const { send } of request.carried) hand.resolve(send, withdrawn(run.clock.now(), "out_of_budget"));
}

function findCredential({ route }: Send, { run }: AttemptContext): Promise<string | Deferred> {
  return withTimeout(run.settings.channelTimeoutMs, () => route.channel.credential(route.entry)).catch(() =>
    held("secret_lookup_failed", "resolveSecret did not answer in time", "own"),
  );
}

/** Requests are started at their lane's pace, but waiting for the journal can bunch them up again. */
async function waitForTurn({ gates }: Send, { run: { clock } }: AttemptContext): Promise<void> {
  const now = clock.now();
  const turn = Math.min(Math.max(now, ...gates.map(({ state }) => state.not_before)), now + SHORT_PAUSE_MS);
  for (const gate of gates) gate.book(turn);
  if (turn > now) await sleep(turn - now);
}

/** Undefined if the request was not made after all. */
async function transmit(
  request: Request,
  credential: string,
  { run, fence }: AttemptContext,
): Promise<Outcome | Outcome[] | undefined> {
  const [{ send, message }] = request.carried;
  const timeoutMs = run.settings.channelTimeoutMs;
  if (!fence.lasts(timeoutMs)) return undefined;
  // A run can stall between two fetches, and the second must still end before anybody can take over.
  const fetch: Fetch = (url, init) =>
    fence.lasts(timeoutMs) ? run.fetch(url, init) : Promise.reject(new BudgetSpent("the lease is lost"));
  const repeatPossible = (reason: string) =>
    logRepeatPossible(run, subjectOf(send.occurrence.row, send.destination), reason);
  try {
    return await withTimeout(timeoutMs, (signal) =>
      send.route.channel.send({ ...request, message, credential }, { signal, fetch, repeatPossible }),
    );
  } catch (error) {
    if (error instanceof BudgetSpent) return undefined;
    if (error instanceof TimedOut) return failed("lane", "timeout", error.message);
    // The runtime's message can quote the URL, and an incoming webhook's is a secret.
    return failed("lane", "network", describeError(error).replace(/https?:\/\/\S+/g, "<url>"));
  }
}

function conclude(request: Request, answer: Outcome | Outcome[], stamp: Stamp, context: AttemptContext): void {
  const { writer, hand, backlog, tally } = context;
  const { members, carried } = request;
  const [{ send: first }] = carried;
  const outcomes = Array.isArray(answer) ? answer : members.map(() => answer);
  const overall = outcomes.find(({ kind }) => kind === "delivered") ?? (outcomes[0] as Outcome);
  learn(first, overall, members.length, stamp.duration_ms, context);

  const { journal } = first.route.channel;
  const refused = overall.kind === "failed" && overall.cause === "permanent";
  if (journal && (overall.kind === "delivered" || (refused && journal.verbatim))) writer.close(request);
  else if (journal && !(overall.kind === "failed" && overall.cause === "lane"))
    writer.close({ ...request, onlyAttempt: stamp.attempt });

  // A batch that is refused as a whole does not say which member is at fault. Sending each alone will.
  if (refused && members.length > 1 && !Array.isArray(answer)) {
    backlog.putBack(carried.map(({ send }) => Object.assign(send, { alone: true })));
    return;
  }

  const sends = new Map(carried.map(({ send, message }) => [message.key, send]));
  const again: Send[] = [];
  for (const [index, member] of members.entries()) {
    const outcome = outcomes[index] ?? overall;
    const send = sends.get(member.delivery_key ?? "");
    if (outcome.kind === "delivered") tally.countDelivery(Math.max(0, stamp.attempted_at - member.occurrence_at));
    if (send || outcome.kind === "delivered") writer.record(toRecord(member, outcome, stamp, send?.probe));
    if (send && deservesSecondTry(send, outcome)) again.push(Object.assign(send, { throttled: true }));
    else if (send) hand.resolve(send, toStanding(send, outcome, context));
  }
  backlog.putBack(again);
}

function learn(
  send: Send,
  outcome: Outcome,
  size: number,
  durationMs: number,
  { gates, hand, backlog }: AttemptContext,
): void {
  const released = gates.learn(send, outcome, size, durationMs);
  hand.reopened ||= released;
  if (backlog.refusal({ gates: send.gates })) backlog.deferWhere((queued) => backlog.refusal(queued));
}

/** A paced lane sits out a short 429, and its sends may as well wait with it. */
function deservesSecondTry({ gates, throttled, probe }: Send, outcome: Outcome): boolean {
  const briefly = outcome.kind === "deferred" && !outcome.hold && outcome.retryAfterMs <= SHORT_PAUSE_MS;
  return briefly && !throttled && !probe && gates.some(({ lane }) => lane.spacingMs);
}

function toStanding(send: Send, outcome: Outcome, { run, backlog }: AttemptContext): Standing {
  const now = run.clock.now();
  if (outcome.kind === "delivered") return { kind: "delivered" };
  const closed = backlog.refusal({ gates: send.gates });
  if (outcome.kind === "deferred")
    return closed ?? { kind: "deferred", code: outcome.code, until: now + outcome.retryAfterMs };

  const { code, cause, retryAfterMs } = outcome;
  if (send.probe && cause !== "permanent") return closed ?? withdrawn(now, code);
  const notBefore = retryAfterMs && now + retryAfterMs;
  return { kind: "failed", code, message: describeError(outcome.message), permanent: cause === "permanent", notBefore };
}

function toRecord(subject: Subject, outcome: Outcome, stamp: Stamp, probe = false): DeliveryRecord {
  if (outcome.kind === "delivered") {
    return { ...subject, ...stamp, attempt: "delivered", outcome: "delivered", provider_id: outcome.providerId };
  }
  const spentNoAttempt = probe && outcome.kind === "failed" && outcome.cause !== "permanent";
  const error = { error_code: outcome.code, error: describeError(outcome.message) };
  return { ...subject, ...stamp, ...error, outcome: spentNoAttempt ? "deferred" : outcome.kind };
}
