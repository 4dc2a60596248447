// Makes one request. If its recipients would see a repeat, as with Slack and e-mail, it first asks D1 whether its sends
// are still wanted, and writes the try down. Nothing here changes the run's state: it all comes back as a `Result`.

import { DETAIL_WAIT_MS } from "../channels/http.ts";
import { delivered, failed, type Outcome } from "../channels/outcome.ts";
import { BudgetSpent, type Fetch } from "../runtime/budget.ts";
import { sleep, TimedOut } from "../runtime/clock.ts";
import { constant, together } from "../runtime/database.ts";
import { aboutAll } from "../runtime/errors.ts";
import type { Lease } from "../runtime/lease.ts";
import { describeFetchError } from "../runtime/log.ts";
import { CutShort, type Run, randomId, withChannelTimeout } from "../runtime/run.ts";
import { aboutRow, fieldsOf, subjectOf } from "../sends/subject.ts";
import { readSuppressions, screen } from "../sends/suppression.ts";
import type { Addressed, Member } from "./address.ts";
import type { Lane } from "./lane.ts";
import { beginTry, endTry, type Try } from "./open-request.ts";
import { type Closing, openRequest } from "./sql/open-requests.ts";
import { countStillWanted } from "./sql/sends.ts";

export type Result = { closing?: Closing; stamp: Stamp } & (
  | { kind: "answered"; answer: Outcome | Outcome[] }
  /** The provider's answer does not say what has become of each send. */
  | { kind: "go_alone" }
  /** A send has been edited or suppressed since its claim, or the run cannot afford the request. */
  | { kind: "not_made"; isOutOfBudget: boolean }
  /** The run had to end before the answer came. That counts against neither the sends nor their lane. */
  | { kind: "cut_short" }
);

/** Which try a record is of. It has a duration if the provider was asked. */
export interface Stamp {
  attempt: string;
  attempted_at: number;
  duration_ms?: number;
}

type Members = [Member, ...Member[]];

export async function makeRequest(addressed: Addressed, lane: Lane, run: Run, lease: Lease): Promise<Result> {
  const { clock } = run;
  const attempt = randomId();
  if (!isReady(addressed))
    return { kind: "answered", answer: addressed.credential, stamp: { attempt, attempted_at: clock.now() } };

  const { credential, sends } = addressed;
  const { journal, showsRepeats } = lane.channel;
  const messages = sends.map(({ message }) => message) as [Member["message"]];
  const noted = journal && beginTry(messages, sends[0].binding, { journal, attempt, now: clock.now() });
  const closing = (next: Closing["next"]) => noted && { key: noted.during.key, attempt, next };
  const notMade = (isOutOfBudget: boolean): Result => {
    return {
      kind: "not_made",
      isOutOfBudget,
      closing: closing(noted?.before),
      stamp: { attempt, attempted_at: clock.now() },
    };
  };
  if (journal || showsRepeats) {
    if (run.budget.spareCalls === 0) return notMade(true);
    // Writing the try down replaces the request that gives the reason. If the run died then, no other would know it.
    for (const send of sends) warnOfRepeat(send, whyThisMayRepeat(send), run);
    if (!(await mayLeave(sends, noted, run, lease))) return notMade(false);
  }

  await keepPace(lane, run);
  const attempted_at = clock.now();
  const answer = await transmit(sends, credential, noted, run, lease);
  if (!answer) return notMade(true);
  const stamp = { attempt, attempted_at, duration_ms: clock.now() - attempted_at };
  for (const [index, send] of sends.entries()) {
    const isUnknown = showsRepeats && leavesDoubt(Array.isArray(answer) ? answer[index] : answer);
    if (isUnknown && !whyThisMayRepeat(send)) warnOfRepeat(send, "no_idempotency_key", run);
  }
  if (answer === "cut short") return { kind: "cut_short", closing: closing(noted?.during), stamp };
  if (!noted) return { kind: "answered", answer, stamp };

  const { finding, next } = endTry(
    noted,
    sends.map(({ key }) => key),
    answer,
  );
  const ended = { closing: closing(next), stamp };
  if (finding === "go_alone") return { kind: "go_alone", ...ended };
  if (finding === "as_answered") return { kind: "answered", answer, ...ended };
  for (const send of sends) run.log.write("delivery.deduplicated", fieldsOf(subjectOf(send.row, send.destination)));
  return { kind: "answered", answer: delivered(), ...ended };
}

function isReady(addressed: Addressed): addressed is Extract<Addressed, { credential: string }> {
  return typeof addressed.credential === "string";
}

/** `prepare` may have taken seconds, in which a row may have been edited or somebody suppressed. */
async function mayLeave(sends: Members, noted: Try | undefined, { db, clock }: Run, lease: Lease): Promise<boolean> {
  const [wanted, found, isNoted] = await db.run(
    together(
      countStillWanted(sends, lease),
      readSuppressions(sends),
      noted ? openRequest(noted.during, noted.before, lease) : constant(true),
    ),
  );
  const isAsScreened = (send: Member) => screen(send, found, clock.now()).note === send.remainder.note;
  return isNoted && wanted === sends.length && sends.every(isAsScreened);
}

async function keepPace({ path }: Lane, { clock }: Run): Promise<void> {
  const now = clock.now();
  const time = Math.max(now, ...path.map((lane) => lane.departure(now)));
  for (const lane of path) lane.depart(time);
  if (time > now) await sleep(time - now);
}

/** Undefined if the request was not made after all. */
async function transmit(
  sends: Members,
  credential: string,
  noted: Try | undefined,
  run: Run,
  lease: Lease,
): Promise<Outcome | Outcome[] | "cut short" | undefined> {
  const [first] = sends;
  const request = {
    key: noted?.during.idempotency_key ?? first.message.key,
    message: first.message,
    messages: sends.map(({ message }) => message),
    credential,
    memo: noted?.during.memo ?? "",
    repeat: noted?.isRepeat ?? false,
  };
  const about = aboutAll(sends.map(({ row }) => aboutRow(row)));
  const timeoutMs = run.settings.channelTimeoutMs;
  if (!lease.lasts(timeoutMs)) return undefined;
  // A run can stall between two fetches, and the second must still end before anybody can take over.
  const fetch: Fetch = (url, init) =>
    lease.lasts(timeoutMs) ? run.fetch(url, init) : Promise.reject(new BudgetSpent("the lease is lost"));
  try {
    return await withChannelTimeout(run, (signal, allowedMs) => {
      const deadline = run.clock.now() + allowedMs;
      const detailWaitMs = () => Math.min(DETAIL_WAIT_MS, Math.floor((deadline - run.clock.now()) / 2));
      const repeatPossible = (reason: string) => warnOfRepeat(first, reason, run);
      return first.route.channel.send(request, { signal, fetch, detailWaitMs, about, repeatPossible });
    });
  } catch (error) {
    if (error instanceof CutShort) return "cut short";
    if (error instanceof BudgetSpent) return undefined;
    if (error instanceof TimedOut) return failed("lane", "timeout", error.message);
    return failed("lane", "network", describeFetchError(error));
  }
}

/** Without a journal, an earlier request is in doubt if its run died, or if it went through another transport. */
function whyThisMayRepeat({ route, binding, crashes }: Member): string | undefined {
  if (!route.channel.showsRepeats) return binding?.whyNot;
  return crashes > 0 || binding ? "no_idempotency_key" : undefined;
}

function leavesDoubt(answer: Outcome | "cut short" | undefined): boolean {
  return answer === "cut short" || (answer?.kind === "failed" && answer.cause === "lane");
}

function warnOfRepeat({ row, destination }: Member, reason: string | undefined, { log }: Run): void {
  if (reason) log.write("delivery.repeat_possible", { ...fieldsOf(subjectOf(row, destination)), reason });
}
