// One request, from its credential to its answer. It leaves out suppressed recipients, gets each message's content,
// and makes the request under a timeout. For Slack and e-mail it first stores the request in `duebell_open_requests`,
// which the code calls the journal. A later run that finds a request there knows that it may have been accepted.
// Nothing here changes the run's state: it all comes back as a `SendResult`.

import { DETAIL_WAIT_MS } from "../../channels/http.ts";
import { type Deferred, failed, held, type Outcome } from "../../channels/outcome.ts";
import { BudgetSpent, type Fetch } from "../../runtime/budget.ts";
import { TimedOut } from "../../runtime/clock.ts";
import type { Call } from "../../runtime/database.ts";
import { aboutAll } from "../../runtime/errors.ts";
import type { Lease } from "../../runtime/lease.ts";
import { describeFetchError } from "../../runtime/log.ts";
import { CutShort, type Run, randomId, withChannelTimeout } from "../../runtime/run.ts";
import type { Preparer } from "../../sender/prepare.ts";
import { fieldsOf } from "../record/report.ts";
import { aboutRow, subjectOf } from "../rules/occurrence.ts";
import { address, leaveOutSuppressed } from "./address.ts";
import { closingsOf, resultOfAnswer, resultOfCutShort, resultOfMissingCredential } from "./answer.ts";
import type { Batch, Send } from "./queue.ts";
import { type Builder, buildRequest, type Request } from "./request.ts";
import { combine, type SendResult } from "./result.ts";
import type { Suppressions } from "./suppressions.ts";

/** How a send reaches the world. */
export interface Outlet {
  run: Run;
  lease: Pick<Lease, "lasts">;
  call: Call;
  preparer: Preparer;
  suppressions: Suppressions;
  /** The request that is under way with each idempotency key. */
  keysInUse: Map<string, Promise<SendResult>>;
}

/** `awaitTurn` resolves when the lane's pace lets the request leave. */
export async function send(batch: Batch, outlet: Outlet, awaitTurn: () => Promise<void>): Promise<SendResult> {
  const { keysInUse } = outlet;
  const sending: Promise<SendResult> = sendWith(batch, outlet, awaitTurn, async (key) => {
    const user = keysInUse.get(key) ?? sending;
    keysInUse.set(key, user);
    if (user !== sending) await user.catch(() => undefined);
    return user === sending;
  });
  try {
    return await sending;
  } finally {
    for (const [key, user] of keysInUse) if (user === sending) keysInUse.delete(key);
  }
}

async function sendWith(
  batch: Batch,
  outlet: Outlet,
  awaitTurn: () => Promise<void>,
  takeKey: Builder["takeKey"],
): Promise<SendResult> {
  const { run, call, preparer, suppressions } = outlet;
  const attempt = randomId();
  const found = await suppressions.of(batch, call);
  const { wanted, result: suppressed } = leaveOutSuppressed(batch, found, run.clock.now());
  if (wanted.length === 0) return suppressed;

  const credential = await findCredential(batch[0], run);
  if (typeof credential !== "string") {
    const sends = wanted.map((one) => one.send) as Batch;
    const stamp = { attempt, attempted_at: run.clock.now() };
    return combine(suppressed, credential ? resultOfMissingCredential(sends, credential, stamp) : outOfBudget(sends));
  }

  const { addressed, result } = await address(wanted, preparer, run);
  const [first, ...rest] = addressed;
  if (!first) return combine(suppressed, result);
  const { request, result: leftOut } = await buildRequest([first, ...rest], { run, call, attempt, takeKey });
  const others = combine(suppressed, result, leftOut);
  if (!request) return others;

  await awaitTurn();
  const sends = request.carried.map((one) => one.send);
  const notMade = { ends: [], closings: closingsOf(request, "not_accepted", attempt) };
  // `prepare` may have taken seconds, in which somebody may have been suppressed.
  if (JSON.stringify(await suppressions.of(batch, call)) !== JSON.stringify(found)) {
    return combine(others, notMade, { ends: sends.map((send) => ({ send, kind: "again" })) });
  }
  const attempted_at = run.clock.now();
  const answer = await transmit(request, credential, outlet);
  if (!answer) return combine(others, notMade, outOfBudget(sends));
  const stamp = { attempt, attempted_at, duration_ms: run.clock.now() - attempted_at };
  if (batch[0].route.channel.showsRepeats) {
    const outcomes = sends.map((_, index) => (Array.isArray(answer) ? answer[index] : answer));
    for (const [index, one] of sends.entries())
      if (mayRepeat(one, outcomes[index])) warnOfRepeat(one, "no_idempotency_key", run);
  }
  if (answer === "cut short") return combine(others, resultOfCutShort(sends, stamp));
  return combine(others, resultOfAnswer(request, answer, stamp));
}

/** Undefined if the run cannot afford to look it up. */
function findCredential({ route, occurrence }: Send, run: Run): Promise<string | Deferred | undefined> {
  return withChannelTimeout(run, () => route.channel.credential(route.entry, aboutRow(occurrence.row))).catch(
    (error) =>
      error instanceof BudgetSpent
        ? undefined
        : held("secret_lookup_failed", "resolveSecret did not answer in time", "own"),
  );
}

/** Undefined if the request was not made after all. */
async function transmit(
  request: Request,
  credential: string,
  { run, lease }: Outlet,
): Promise<Outcome | Outcome[] | "cut short" | undefined> {
  const [{ send, message }] = request.carried;
  const about = aboutAll(request.carried.map((one) => aboutRow(one.send.occurrence.row)));
  const timeoutMs = run.settings.channelTimeoutMs;
  if (!lease.lasts(timeoutMs)) return undefined;
  // A run can stall between two fetches, and the second must still end before anybody can take over.
  const fetch: Fetch = (url, init) =>
    lease.lasts(timeoutMs) ? run.fetch(url, init) : Promise.reject(new BudgetSpent("the lease is lost"));
  try {
    return await withChannelTimeout(run, (signal, allowedMs) => {
      const deadline = run.clock.now() + allowedMs;
      const detailWaitMs = () => Math.min(DETAIL_WAIT_MS, Math.floor((deadline - run.clock.now()) / 2));
      return send.route.channel.send(
        {
          ...request,
          message,
          messages: request.carried.map((one) => one.message),
          credential,
          repeat: request.history !== undefined,
        },
        { signal, fetch, detailWaitMs, about, repeatPossible: (reason) => warnOfRepeat(send, reason, run) },
      );
    });
  } catch (error) {
    if (error instanceof CutShort) return "cut short";
    if (error instanceof BudgetSpent) return undefined;
    if (error instanceof TimedOut) return failed("lane", "timeout", error.message);
    return failed("lane", "network", describeFetchError(error));
  }
}

/** This request's outcome is unknown, or a run has died that may have made it before. */
function mayRepeat({ occurrence }: Send, answer: Outcome | "cut short" | undefined): boolean {
  return (
    answer === "cut short" || (answer?.kind === "failed" && answer.cause === "lane") || occurrence.row.takeovers > 0
  );
}

function warnOfRepeat({ occurrence, destination }: Send, reason: string, { log }: Run): void {
  log.write("delivery.repeat_possible", { ...fieldsOf(subjectOf(occurrence.row, destination)), reason });
}

function outOfBudget(sends: Send[]): SendResult {
  return { ends: sends.map((send) => ({ send, kind: "withdrawn", code: "out_of_budget" })) };
}
