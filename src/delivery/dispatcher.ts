import type { Failed, Outcome } from "../channels/outcome.ts";
import { type Deferral, type DestinationStatus, withdrawn } from "../notification/destination-status.ts";
import { describeError } from "../runtime/log.ts";
import type { Run } from "../runtime/run.ts";
import type { Claimed } from "./claim/claim-shares.ts";
import type { ClaimedRows } from "./claimed-rows.ts";
import type { Lane } from "./lanes/lane.ts";
import { SHORT_PAUSE_MS } from "./lanes/pace.ts";
import { isFailing } from "./lanes/state.ts";
import { SOON_MS, sendsAhead, type Workload } from "./lanes/workload.ts";
import type { Lines } from "./lines/lines.ts";
import type { Report } from "./record/report.ts";
import { momentOf, retryTime } from "./rules/transition.ts";
import { limitDeferral } from "./rules/wait-limit.ts";
import { placeOf, type Send, type SendQueue } from "./send/queue.ts";
import type { End } from "./send/result.ts";

/** Decides whether each send is queued for a connection, waits in a line in D1, or has ended. It makes no calls. */
export class Dispatcher {
  readonly #run: Run;
  readonly #queue: SendQueue;
  readonly #lines: Lines;
  readonly #rows: ClaimedRows;
  readonly #report: Report;

  constructor(run: Run, queue: SendQueue, lines: Lines, rows: ClaimedRows, report: Report) {
    this.#run = run;
    this.#queue = queue;
    this.#lines = lines;
    this.#rows = rows;
    this.#report = report;
  }

  /** Queues the sends of newly claimed rows, as far as their lanes have room. The rest wait in line. */
  admit(rows: { claimed: Claimed; sends: Send[] }[]): void {
    const now = this.#run.clock.now();
    const workload = this.#queue.workload(now);
    for (const { claimed, sends } of rows) {
      for (const send of markProbes(sends, claimed)) {
        const lane = this.#closedLane(send) ?? (send.probe ? undefined : this.#fullLane(send, claimed, workload, now));
        if (lane) this.#wait(send, lane);
        else {
          this.#queue.add(send);
          workload.add(send.lane, placeOf(send).rank, 1);
        }
      }
    }
  }

  end(end: End): void {
    const { send } = end;
    if (end.kind === "again") this.#requeue({ ...send, alone: end.alone ?? send.alone, takenKey: end.takenKey });
    else if (end.kind === "batch_failed") this.#batchFailed(send, end.outcome);
    else if (end.kind === "answered") this.#answered(send, end.outcome);
    else if (end.kind === "unsent") this.#rows.failUnsent(send, end.outcome);
    else if (end.kind === "delivered_before") this.#rows.resolve(send, { kind: "delivered" });
    else if (end.kind === "skipped") this.#skip(send, end.reason);
    else if (end.kind === "left_out") this.#rows.leaveOut(send, end.code, end.note);
    else if (end.code === "out_of_budget") this.#giveBack(send);
    else this.#rows.resolve(send, withdrawn(this.#run.clock.now()));
  }

  /** Puts the queued sends whose lane has closed in its line. */
  clearClosedLanes(): void {
    for (const send of this.#queue.remove((one) => this.#closedLane(one) !== undefined)) this.#requeue(send);
  }

  /** Gives up the queued sends of rows that have been edited. */
  withdraw(matches: (send: Send) => boolean): void {
    for (const send of this.#queue.remove(matches)) this.end({ send, kind: "withdrawn", code: "withdrawn" });
  }

  /** Gives up every queued send, for want of time or calls. */
  giveAllBack(): void {
    for (const send of this.#queue.remove(() => true)) this.#giveBack(send);
  }

  #answered(send: Send, outcome: Outcome): void {
    const now = this.#run.clock.now();
    const closed = this.#closedLane({ ...send, probe: undefined });
    if (outcome.kind === "delivered") this.#rows.resolve(send, { kind: "delivered" });
    else if (outcome.kind === "failed" && (send.probe?.of !== "failure" || outcome.cause === "permanent")) {
      const { code, message, cause, retryAfterMs } = outcome;
      const failure = { code, message: describeError(message), notBefore: retryAfterMs && now + retryAfterMs };
      this.#rows.resolve(send, { kind: "failed", permanent: cause === "permanent", ...failure });
    } else if (outcome.kind === "failed") {
      // A failed probe spends no attempt.
      send.occurrence.failedAsProbe = true;
      if (closed) this.#wait(send, closed);
      else this.#rows.resolve(send, withdrawn(now, outcome.code));
    } else if (closed) this.#wait(send, closed);
    else if (deservesSecondTry(send, outcome.retryAfterMs)) this.#queue.add({ ...send, throttled: true });
    else {
      const lane = { ...send.lane.provider.state, error_code: outcome.code };
      this.#defer(send, { kind: "deferred", code: outcome.code, until: now + outcome.retryAfterMs }, lane);
    }
  }

  /** The send waits as long as a retry would, and spends no attempt. */
  #batchFailed(send: Send, outcome: Failed): void {
    const { backoff, row } = send.occurrence;
    const moment = momentOf(this.#run);
    const step = backoff[Math.min(row.error_count, backoff.length - 1)] ?? 0;
    const until = Math.max(retryTime(step, [], moment), moment.now + (outcome.retryAfterMs ?? 0));
    if (send.probe) this.#answered({ ...send, takenKey: undefined }, outcome);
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

  #requeue(send: Send): void {
    const closed = this.#closedLane(send);
    if (closed) this.#wait(send, closed);
    else this.#queue.add(send);
  }

  /** A send that came from a line keeps its place there. Any other stays due. */
  #giveBack(send: Send): void {
    const now = this.#run.clock.now();
    const lane = this.#lines.laneToWaitOn(send.lane, placeOf(send).rank, now, (one) => this.#lines.has(one));
    if (lane) this.#wait(send, lane);
    else this.#rows.resolve(send, withdrawn(now, "out_of_budget"));
  }

  /** The lane to wait on, if one of a send's lanes is closed to it. */
  #closedLane({ lane, probe }: Send): Lane | undefined {
    const now = this.#run.clock.now();
    const closed = lane.path.find((one) => one.isClosed(now, probe));
    if (!closed) return undefined;
    return this.#lines.has(lane) ? lane : closed;
  }

  /** The lane to wait on, if a send would have to wait for long, or would get ahead of a line without its turn. */
  #fullLane(send: Send, { roomOn }: Claimed, workload: Workload, now: number): Lane | undefined {
    const { lane } = send;
    const { rank } = placeOf(send);
    const isFull = (one: Lane, ms: number) =>
      !one.spec.credentialOnly && workload.sends(one, rank) >= sendsAhead(one, ms, now);
    if (roomOn.includes(lane)) return undefined;
    if (!roomOn.includes(lane.provider)) {
      return this.#lines.laneToWaitOn(lane, rank, now, (one) => isFull(one, this.#run.budget.remainingMs));
    }
    // It comes from the provider's line, and only its own lane can still hold it up.
    return lane.spec.serial && (this.#lines.has(lane) || isFull(lane, SOON_MS)) ? lane : undefined;
  }

  /** Puts a send in the line of `lane`. What holds it up may be that lane's provider. */
  #wait(send: Send, lane: Lane): void {
    const now = this.#run.clock.now();
    const { state } = lane.path.findLast((one) => isFailing(one.state) || one.isPaused(now)) ?? lane;
    const code = lane.isOpen(now) ? "paced" : (state.error_code ?? "paced");
    this.#defer(send, { kind: "deferred", code, lane: lane.name, until: Infinity }, state);
  }

  #defer(send: Send, deferral: Deferral, lane: Lane["state"]): void {
    const { clock, settings } = this.#run;
    const { waitingSince: since, window } = send.occurrence;
    const status: DestinationStatus = limitDeferral(
      deferral,
      { since, window, lane, maxWaitMs: settings.maxWaitMs },
      clock.now(),
    );
    this.#rows.resolve(send, status);
  }
}

/** Marks one of a row's sends for each lane that it was claimed to probe. If several could be it, they take turns. */
function markProbes(sends: Send[], { probes }: Claimed): Send[] {
  for (const { lane, request } of probes) {
    const candidates = sends.filter((send) => send.lane.path.includes(lane));
    const chosen = candidates[lane.state.probes % candidates.length];
    const of = request.from === "other_destination" ? "pause" : "failure";
    if (chosen) chosen.probe = { of, inTurn: request.from === "next_destination" };
  }
  return sends;
}

/** After a short 429, a paced lane waits within this run. The send then stays in the queue for one more try. */
function deservesSecondTry({ lane, throttled, probe }: Send, retryAfterMs: number): boolean {
  return retryAfterMs <= SHORT_PAUSE_MS && !throttled && !probe && lane.path.some(({ spec }) => spec.spacingMs);
}
