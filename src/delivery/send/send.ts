// One request, from its credential to its answer.

import { type Deferred, failed, held, type Outcome } from "../../channels/outcome.ts";
import { withdrawn } from "../../notification/destination-status.ts";
import { BudgetSpent, type Fetch } from "../../runtime/budget.ts";
import { sleep, TimedOut, withTimeout } from "../../runtime/clock.ts";
import { describeFetchError } from "../../runtime/log.ts";
import { randomId } from "../../runtime/run.ts";
import type { DrainContext } from "../context.ts";
import { SHORT_PAUSE_MS } from "../lanes/lane.ts";
import { type Send, subjectOf } from "../rules/occurrence.ts";
import { acceptAnswer, acceptMissingCredential } from "./answer.ts";
import { buildRequest, type Request } from "./request.ts";

/** Every one of `sends` ends up resolved, or back in the backlog. They share a lane, and so a credential. */
export async function attempt(sends: [Send, ...Send[]], context: DrainContext): Promise<void> {
  const { run, writer, hand } = context;
  const id = randomId();
  const credential = await findCredential(sends[0], context);
  if (typeof credential !== "string") {
    return acceptMissingCredential(sends, credential, { attempt: id, attempted_at: run.clock.now() }, context);
  }

  const request = await buildRequest(sends, id, context);
  if (!request) return;
  await waitForTurn(sends[0], context);
  const attempted_at = run.clock.now();
  const answer = await transmit(request, credential, context);
  const stamp = { attempt: id, attempted_at, duration_ms: run.clock.now() - attempted_at };
  if (answer) return acceptAnswer(request, answer, stamp, context);

  if (sends[0].route.channel.journal) writer.close({ ...request, onlyAttempt: id });
  for (const { send } of request.carried) hand.resolve(send, withdrawn(run.clock.now(), "out_of_budget"));
}

function findCredential({ route }: Send, { run }: DrainContext): Promise<string | Deferred> {
  return withTimeout(run.settings.channelTimeoutMs, () => route.channel.credential(route.entry)).catch(() =>
    held("secret_lookup_failed", "resolveSecret did not answer in time", "own"),
  );
}

/** Requests are started at their lane's pace, but waiting for the journal can bunch them up again. */
async function waitForTurn({ gates }: Send, { run: { clock } }: DrainContext): Promise<void> {
  const now = clock.now();
  const turn = Math.min(Math.max(now, ...gates.map(({ state }) => state.not_before)), now + SHORT_PAUSE_MS);
  for (const gate of gates) gate.book(turn);
  if (turn > now) await sleep(turn - now);
}

/** Undefined if the request was not made after all. */
async function transmit(
  request: Request,
  credential: string,
  { run, fence, report }: DrainContext,
): Promise<Outcome | Outcome[] | undefined> {
  const [{ send, message }] = request.carried;
  const timeoutMs = run.settings.channelTimeoutMs;
  if (!fence.lasts(timeoutMs)) return undefined;
  // A run can stall between two fetches, and the second must still end before anybody can take over.
  const fetch: Fetch = (url, init) =>
    fence.lasts(timeoutMs) ? run.fetch(url, init) : Promise.reject(new BudgetSpent("the lease is lost"));
  const repeatPossible = (reason: string) =>
    report.repeatPossible(subjectOf(send.occurrence.row, send.destination), reason);
  try {
    return await withTimeout(timeoutMs, (signal) =>
      send.route.channel.send({ ...request, message, credential }, { signal, fetch, repeatPossible }),
    );
  } catch (error) {
    if (error instanceof BudgetSpent) return undefined;
    if (error instanceof TimedOut) return failed("lane", "timeout", error.message);
    return failed("lane", "network", describeFetchError(error));
  }
}
