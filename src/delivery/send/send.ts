// One request, from its credential to its answer. It leaves out suppressed recipients, gets each message's content,
// and makes the request under a timeout. For Slack and e-mail it first stores the request in `duebell_open_requests`,
// which the code calls the journal. A later run that finds a request there knows that it may have been accepted.
// Nothing here changes the run's state: it all comes back as a `SendResult`.

import { DETAIL_WAIT_MS } from "../../channels/http.ts";
import { type Deferred, failed, held, type Outcome } from "../../channels/outcome.ts";
import { BudgetSpent, type Fetch } from "../../runtime/budget.ts";
import { TimedOut, withTimeout } from "../../runtime/clock.ts";
import type { Call } from "../../runtime/database.ts";
import type { Lease } from "../../runtime/lease.ts";
import { describeFetchError } from "../../runtime/log.ts";
import { type Run, randomId } from "../../runtime/run.ts";
import type { Batch, Send } from "../lanes/send-queue.ts";
import { fieldsOf } from "../record/report.ts";
import { subjectOf } from "../rules/occurrence.ts";
import { address, leaveOutSuppressed } from "./address.ts";
import { resultOfAnswer, resultOfMissingCredential } from "./answer.ts";
import type { Preparer } from "./prepare.ts";
import { buildRequest, type Request } from "./request.ts";
import { type Attempt, combine, type End, type SendResult } from "./result.ts";
import type { Suppressions } from "./suppressions.ts";

/** How a send reaches the world. */
export interface Outlet {
  run: Run;
  lease: Pick<Lease, "lasts">;
  call: Call;
  preparer: Preparer;
  suppressions: Suppressions;
}

/** `awaitTurn` resolves when the lane's pace lets the request leave. */
export async function send(batch: Batch, outlet: Outlet, awaitTurn: () => Promise<void>): Promise<SendResult> {
  const { run, call, preparer, suppressions } = outlet;
  const attempt = randomId();
  const { wanted, result: suppressed } = leaveOutSuppressed(batch, await suppressions.of(batch, call), run.clock.now());
  if (wanted.length === 0) return suppressed;

  const credential = await findCredential(batch[0], run);
  if (typeof credential !== "string") {
    const sends = wanted.map((one) => one.send) as Batch;
    return combine(
      suppressed,
      resultOfMissingCredential(sends, credential, { attempt, attempted_at: run.clock.now() }),
    );
  }

  const { addressed, result } = await address(wanted, preparer, run);
  const unaddressed = combine(suppressed, result);
  const [first, ...rest] = addressed;
  if (!first) return unaddressed;
  const { request, result: leftOut } = await buildRequest([first, ...rest], attempt, run, call);
  if (!request) return combine(unaddressed, leftOut);

  await awaitTurn();
  const attempted_at = run.clock.now();
  const answer = await transmit(request, credential, outlet);
  const stamp = { attempt, attempted_at, duration_ms: run.clock.now() - attempted_at };
  const answered = answer ? resultOfAnswer(request, answer, stamp) : notMade(request, attempt);
  return combine(
    { ...unaddressed, ends: unaddressed.ends.map((end) => unlessDelivered(end, answered)) },
    leftOut,
    answered,
  );
}

/** A batch that is repeated for its other members also reaches one who has been suppressed since. */
function unlessDelivered(end: End, { attempts = [] }: SendResult): End {
  const isOfIt = ({ subject, outcome }: Attempt) =>
    subject.delivery_key === end.send.destination.key && outcome.kind === "delivered";
  return end.kind === "left_out" && attempts.some(isOfIt) ? { send: end.send, kind: "delivered_before" } : end;
}

function findCredential({ route }: Send, { settings }: Run): Promise<string | Deferred> {
  return withTimeout(settings.channelTimeoutMs, () => route.channel.credential(route.entry)).catch(() =>
    held("secret_lookup_failed", "resolveSecret did not answer in time", "own"),
  );
}

/** Undefined if the request was not made after all. */
async function transmit(
  request: Request,
  credential: string,
  { run, lease }: Outlet,
): Promise<Outcome | Outcome[] | undefined> {
  const [{ send, message }] = request.carried;
  const timeoutMs = run.settings.channelTimeoutMs;
  if (!lease.lasts(timeoutMs)) return undefined;
  // A run can stall between two fetches, and the second must still end before anybody can take over.
  const fetch: Fetch = (url, init) =>
    lease.lasts(timeoutMs) ? run.fetch(url, init) : Promise.reject(new BudgetSpent("the lease is lost"));
  const repeatPossible = (reason: string) =>
    run.log.write("delivery.repeat_possible", {
      ...fieldsOf(subjectOf(send.occurrence.row, send.destination)),
      reason,
    });
  const deadline = run.clock.now() + timeoutMs;
  const detailWaitMs = () => Math.min(DETAIL_WAIT_MS, Math.floor((deadline - run.clock.now()) / 2));
  try {
    return await withTimeout(timeoutMs, (signal) =>
      send.route.channel.send({ ...request, message, credential }, { signal, fetch, detailWaitMs, repeatPossible }),
    );
  } catch (error) {
    if (error instanceof BudgetSpent) return undefined;
    if (error instanceof TimedOut) return failed("lane", "timeout", error.message);
    return failed("lane", "network", describeFetchError(error));
  }
}

function notMade({ key, expires_at, carried }: Request, attempt: string): SendResult {
  return {
    ends: carried.map(({ send }) => ({ send, kind: "withdrawn", code: "out_of_budget" })),
    closings: carried[0].send.route.channel.journal ? [{ key, expires_at, onlyAttempt: attempt }] : [],
  };
}
