// Takes each claimed request through its steps: it is addressed, waits for a connection, is made, and ends.

import type { Outcome } from "../channels/outcome.ts";
import type { Lease } from "../runtime/lease.ts";
import type { Run } from "../runtime/run.ts";
import { SIZES } from "../sends/scope.ts";
import { subjectOf } from "../sends/subject.ts";
import type { Suppressions } from "../sends/suppression.ts";
import { type Addressed, address } from "./address.ts";
import type { Allowance } from "./allowance.ts";
import { endsOf, overallOutcome } from "./answer.ts";
import { groupOf } from "./claim-size.ts";
import type { Claimed } from "./claimer.ts";
import { chooseLane } from "./connections.ts";
import { type End, givenBack, handedBack, isTooLate } from "./end.ts";
import { type Lane, movingAverage } from "./lane.ts";
import type { Lanes } from "./lanes.ts";
import type { Preparer } from "./prepare.ts";
import { Queue, type Request } from "./queue.ts";
import { makeRequest, type Result, type Stamp } from "./request.ts";
import type { Tasks } from "./tasks.ts";

export interface DispatcherNeeds {
  run: Run;
  lease: Lease;
  lanes: Lanes;
  preparer: Preparer;
  allowance: Allowance;
  tasks: Tasks;
}

export interface Ended {
  lane: Lane;
  ends: End[];
  result?: Result;
}

export class Dispatcher {
  readonly queue = new Queue();
  /** By `groupOf`: how long requests have lately taken. */
  readonly latencyMs = new Map<string, number>();
  /** For the loop to take and record. */
  readonly ended: Ended[] = [];
  readonly #needs: DispatcherNeeds;
  /** The lane of each request that has a connection. */
  readonly #inFlight: Lane[] = [];

  constructor(needs: DispatcherNeeds) {
    this.#needs = needs;
  }

  admit({ requests, suppressions, ends }: Claimed): void {
    const { run, allowance, tasks } = this.#needs;
    const claimEndsAt = run.clock.now() + SIZES[run.settings.plan].claimLastsMs;
    this.ended.push(...ends.map(({ lane, end }) => ({ lane, ends: [end] })));
    for (const { lane, sends } of requests) {
      const request = { lane, sends, claimEndsAt };
      allowance.take(lane, sends.length);
      this.queue.add(request);
      tasks.start(() => this.#address(request, suppressions));
    }
  }

  /** Gives back what cannot start before its claim ends, and starts what can start now. */
  advance(): void {
    const now = this.#needs.run.clock.now();
    const { mayGoOn } = this.#needs.allowance;
    this.#giveBack(({ lane, claimEndsAt }) => !mayGoOn || Math.max(now, lane.opensAt) > claimEndsAt);
    while (this.#startRequest());
  }

  async #address(request: Request, suppressions: Suppressions): Promise<void> {
    const { run, preparer, allowance } = this.#needs;
    const { lane, sends } = request;
    const { addressed, ends, isOutOfBudget } = await address(sends, suppressions, preparer, run.clock.now());
    if (isOutOfBudget) allowance.endClaims();
    request.addressed = addressed;
    if (!addressed) this.queue.remove((one) => one === request);
    if (ends.length > 0) this.ended.push({ lane, ends });
  }

  #giveBack(matches: (request: Request) => boolean): void {
    const now = this.#needs.run.clock.now();
    for (const { lane, addressed } of this.queue.remove((one) => one.addressed !== undefined && matches(one))) {
      const { sends } = addressed as Addressed;
      this.ended.push({ lane, ends: sends.map((send) => (isTooLate(send, now) ? handedBack(send) : givenBack(send))) });
    }
  }

  #startRequest(): boolean {
    const { run, allowance, tasks } = this.#needs;
    const now = run.clock.now();
    const firsts = this.queue.firstOfEachLane();
    const affordable = [...firsts.keys()].filter((lane) => allowance.mayStart(lane, this.#inFlight.length));
    const lane = chooseLane(affordable, this.#inFlight, now);
    const request = lane && firsts.get(lane);
    if (!request?.addressed) return false;
    const { addressed } = request;
    if (addressed.sends.some((send) => isTooLate(send, now))) this.#giveBack((one) => one === request);
    else {
      this.queue.remove((one) => one === request);
      tasks.start(() => this.#send(request.lane, addressed));
    }
    return true;
  }

  async #send(lane: Lane, addressed: Addressed): Promise<void> {
    const { run, lanes, allowance } = this.#needs;
    const [isProbe, group] = [lane.isHeld, groupOf(lane)];
    const result = await this.#request(lane, addressed);

    const [{ row, destination }] = addressed.sends;
    const outcome = result.kind === "answered" ? overallOutcome(result.answer) : undefined;
    if (outcome) this.#noteReply(lane, group, outcome, result.stamp);
    if (outcome) lanes.learn(lane, { outcome, isProbe }, subjectOf(row, destination));
    if (result.kind === "not_made" && result.isOutOfBudget) allowance.end();

    const ends = endsOf(addressed.sends, result, { lane, outcome, isProbe, now: run.clock.now() });
    this.ended.push({ lane, ends, result });
    // On a lane that keeps its order, the sends behind one that goes back must go back too.
    if (lane.spec.serial && ends.some(({ state }) => state === "waiting")) this.#giveBack((one) => one.lane === lane);
  }

  async #request(lane: Lane, addressed: Addressed): Promise<Result> {
    const { run, lease, lanes, allowance } = this.#needs;
    this.#inFlight.push(lane);
    for (const one of lane.path) one.start(run.clock.now());
    lanes.touch(lane);
    try {
      return await makeRequest(addressed, lane, run, lease);
    } finally {
      this.#inFlight.splice(this.#inFlight.indexOf(lane), 1);
      for (const one of lane.path) one.inFlight -= 1;
      allowance.noteEnded(lane);
    }
  }

  #noteReply({ path }: Lane, group: string, outcome: Outcome, { duration_ms }: Stamp): void {
    if (duration_ms === undefined) return;
    for (const lane of path) lane.noteReply(duration_ms, outcome.kind === "failed" && outcome.code === "timeout");
    this.latencyMs.set(group, movingAverage(this.latencyMs.get(group), duration_ms));
  }
}
