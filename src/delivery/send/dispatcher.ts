import type { Failed, Outcome } from "../../channels/outcome.ts";
import { describeError } from "../../runtime/log.ts";
import type { Run } from "../../runtime/run.ts";
import type { ClaimedRows } from "../claimed-rows.ts";
import { SHORT_PAUSE_MS } from "../lanes/state.ts";
import type { Turn } from "../lines/claimer.ts";
import type { Report } from "../record/report.ts";
import { momentOf, retryTime } from "../rules/transition.ts";
import { goesAlone, type Send, type SendQueue } from "./queue.ts";
import type { End } from "./result.ts";

/** Decides whether each send is queued for a connection, goes back in line, or has ended. It makes no calls. */
export class Dispatcher {
  readonly #run: Run;
  readonly #queue: SendQueue;
  readonly #rows: ClaimedRows;
  readonly #report: Report;
  #turns = 0;

  constructor(run: Run, queue: SendQueue, rows: ClaimedRows, report: Report) {
    this.#run = run;
    this.#queue = queue;
    this.#rows = rows;
    this.#report = report;
  }

  /** Queues the sends that these turns are for. */
  admit(turns: Turn[]): void {
    const all = turns.flatMap((turn) => {
      const { row, line, isProbe } = turn;
      const sends = this.#rows
        .sendsOf(turn)
        .map((owed): Send => ({ ...owed, line, turn: ++this.#turns, alone: goesAlone(owed) }));
      if (!isProbe) return sends;
      // The probe of a lane in doubt may be queued already. If its row has several sends there, they take turns.
      sends.push(...this.#queue.remove((send) => send.line.lane === line.lane && send.occurrence.row.id === row.id));
      const probes = line.lane.path.reduce((sum, lane) => sum + lane.state.probes, 0);
      return sends.map((send, index) => ({ ...send, isProbe: index === probes % sends.length }));
    });
    for (const send of all) this.#enqueue(send);
    this.#rows.endTurns(turns);
  }

  end(end: End): void {
    const { send } = end;
    if (end.kind === "again") this.#enqueue({ ...send, alone: end.alone ?? send.alone, takenKey: end.takenKey });
    else if (end.kind === "batch_failed") this.#batchFailed(send, end.outcome);
    else if (end.kind === "answered") this.#answered(send, end.outcome);
    else if (end.kind === "unsent") this.#rows.failUnsent(send, end.outcome);
    else if (end.kind === "delivered_before") this.#rows.resolve(send, { kind: "delivered" });
    else if (end.kind === "skipped") this.#skip(send, end.reason);
    else if (end.kind === "left_out") this.#rows.leaveOut(send, end.code, end.note);
    else this.#rows.wait(send, end.code);
  }

  /** Puts the queued sends that `matches` back in line. */
  withdraw(matches: (send: Send) => boolean, code?: string): void {
    for (const send of this.#queue.remove(matches)) this.#rows.wait(send, code);
  }

  clearClosedLanes(): void {
    this.withdraw((send) => this.#isClosed(send));
  }

  #enqueue(send: Send): void {
    if (this.#isClosed(send)) this.#rows.wait(send);
    else this.#queue.add(send);
  }

  #isClosed({ line, isProbe }: Pick<Send, "line" | "isProbe">): boolean {
    return line.lane.closedBy(this.#run.clock.now(), isProbe) !== undefined;
  }

  #answered(send: Send, outcome: Outcome): void {
    const now = this.#run.clock.now();
    const { line, isProbe, throttled } = send;
    if (outcome.kind === "delivered") this.#rows.resolve(send, { kind: "delivered" });
    else if (outcome.kind === "failed" && (!isProbe || outcome.cause === "permanent")) {
      const { code, message, cause, retryAfterMs } = outcome;
      const failure = { code, message: describeError(message), notBefore: retryAfterMs && now + retryAfterMs };
      this.#rows.resolve(send, { kind: "failed", permanent: cause === "permanent", ...failure });
    } else if (outcome.kind === "failed") {
      // A failed probe spends no attempt.
      send.occurrence.failedFreely = true;
      this.#rows.wait(send, outcome.code);
    } else if (this.#isClosed({ line })) this.#rows.wait(send, outcome.code);
    else if (
      outcome.retryAfterMs <= SHORT_PAUSE_MS &&
      !throttled &&
      !isProbe &&
      line.lane.path.some(({ spec }) => spec.spacingMs)
    ) {
      // A paced lane waits out a short 429 within this run, and the send keeps its place for one more try.
      this.#queue.add({ ...send, throttled: true });
    } else {
      const { code, retryAfterMs } = outcome;
      const lane = { ...line.lane.provider.state, error_code: code };
      this.#rows.defer(send, { kind: "deferred", code, until: now + retryAfterMs }, lane);
    }
  }

  /** The send waits as long as a retry would, and spends no attempt. */
  #batchFailed(send: Send, outcome: Failed): void {
    const { backoff, row } = send.occurrence;
    const moment = momentOf(this.#run);
    const step = backoff[Math.min(row.error_count, backoff.length - 1)] ?? 0;
    const until = Math.max(retryTime(step, [], moment), moment.now + (outcome.retryAfterMs ?? 0));
    send.occurrence.failedFreely ||= !send.route.channel.journal;
    if (send.isProbe) this.#answered(send, outcome);
    else this.#rows.resolve(send, { kind: "deferred", code: outcome.code, until });
  }

  /** A skip is for the whole occurrence, so its sends on other lanes need not wait for their turn to learn of it. */
  #skip(send: Send, reason: string | undefined): void {
    const { occurrence } = send;
    if (!occurrence.prepared) this.#report.skipped(occurrence.row, "prepare", reason);
    occurrence.prepared = "skipped";
    const others = occurrence.destinations.length > 1 ? this.#queue.remove((one) => one.occurrence === occurrence) : [];
    for (const one of [send, ...others]) this.#rows.resolve(one, { kind: "skipped" });
  }
}
