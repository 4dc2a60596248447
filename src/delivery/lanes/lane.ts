import type { Lane } from "../../channels/channel.ts";
import type { Outcome } from "../../channels/outcome.ts";
import type { Deferral } from "../../notification/destination-status.ts";
import { HOUR, MINUTE, SECOND, startOfMinute } from "../../schedule/time.ts";
import type { LaneState } from "../../store/queue/lanes.ts";

/** The platform's limit on requests that are waiting for their answer. */
export const CONNECTIONS = 6;
/** A run sits out a pause this long. For a longer one, the lane's rows go back to D1. */
export const SHORT_PAUSE_MS = 5 * SECOND;
export const SLOW_MS = 2 * SECOND;

const FAILURES_BEFORE_HOLD = 5;
/** A held lane's rows are woken by its release, so they can sleep long. */
const HELD_RECHECK_MS = HOUR;

/** Admits or defers one lane's sends, by what the lane has done so far. It makes no calls and keeps no time. */
export class Gate {
  readonly lane: Lane;
  readonly state: LaneState;
  /** Another run is working this paced lane. */
  readonly busy: boolean;
  queued = 0;
  /** When each request in flight was started. */
  readonly flights: number[] = [];
  /** Undefined until a request has ended in this run. */
  latencyMs: number | undefined;
  /** The state has changed in a way that other runs should know of. */
  unsaved = false;
  #window = 1;
  #throttles = 0;
  #nextStart = 0;

  constructor(lane: Lane, stored: LaneState | undefined, busy: boolean) {
    const fresh = {
      failures: 0,
      held_since: null,
      error_code: null,
      probed: "",
      not_before: 0,
      tried_at: 0,
      succeeded_at: 0,
    };
    this.lane = lane;
    this.state = stored ?? { lane: lane.name, worked_by: null, ...fresh };
    this.busy = busy;
  }

  get held(): boolean {
    return this.state.held_since !== null;
  }

  get idle(): boolean {
    return this.queued === 0 && this.flights.length === 0;
  }

  get hasRoom(): boolean {
    return this.flights.length < (this.lane.serial ? 1 : this.#window);
  }

  get opensAt(): number {
    return Math.max(this.#nextStart, this.state.not_before);
  }

  /** Why a send cannot go through in this run, if it cannot. */
  refusal(now: number, probe = false): Deferral | undefined {
    const { lane, not_before, error_code } = this.state;
    const paused = not_before > now + SHORT_PAUSE_MS;
    if (this.held && (!probe || paused)) {
      return { kind: "deferred", code: error_code ?? "held", lane, until: startOfMinute(now) + HELD_RECHECK_MS };
    }
    if (paused) return { kind: "deferred", code: "rate_limited", until: not_before };
    if (this.busy) return { kind: "deferred", code: "paced", lane, until: startOfMinute(now) + MINUTE };
    return undefined;
  }

  isSlow(now: number): boolean {
    return (this.latencyMs ?? 0) >= SLOW_MS || now - (this.flights[0] ?? now) >= SLOW_MS;
  }

  /**
   * How many connections may be taken by lanes that are trusted no more than this one. Only a lane that is answering
   * now can take the last, so hung hosts leave room for healthy ones and for D1.
   */
  trust(now: number): number {
    if (this.held || this.state.failures > 0) return CONNECTIONS - 3;
    if (this.latencyMs !== undefined) return this.isSlow(now) ? CONNECTIONS - 1 : CONNECTIONS;
    return this.state.succeeded_at > 0 && !this.isSlow(now) ? CONNECTIONS - 1 : CONNECTIONS - 2;
  }

  start(now: number): void {
    this.flights.push(now);
    this.state.tried_at = now;
    this.#nextStart = now + (this.lane.spacingMs ?? 0);
  }

  end(startedAt: number): void {
    this.flights.splice(this.flights.indexOf(startedAt), 1);
  }

  /** Notes that a request leaves at `time`, so that the next one, in whichever run, keeps its distance. */
  book(time: number): void {
    if (this.lane.spacingMs) this.state.not_before = Math.max(this.state.not_before, time + this.lane.spacingMs);
  }

  /** Learns from one request that carried `size` messages. */
  observe(outcome: Outcome, size: number, durationMs: number, now: number): void {
    this.latencyMs = (durationMs + 3 * (this.latencyMs ?? durationMs)) / 4;
    // What keeps a lane held can change: its secret may have been set, and its host be down.
    if (this.held && outcome.kind === "failed" && outcome.cause !== "permanent") this.state.error_code = outcome.code;
    if (outcome.kind === "deferred") {
      if (!outcome.hold) this.#throttle(outcome.retryAfterMs, now);
    } else if (outcome.kind === "failed" && outcome.cause === "lane") {
      this.#window = 1;
      if (!this.lane.credentialOnly) this.#setFailures(this.state.failures + size);
    } else {
      this.#throttles = 0;
      this.#window = Math.min(CONNECTIONS, this.#window * 3);
      this.#setFailures(0);
    }
  }

  get deservesHold(): boolean {
    return !this.held && this.state.failures >= FAILURES_BEFORE_HOLD;
  }

  hold(code: string, now: number, noProbeForMs = 0): void {
    this.state.held_since ??= now;
    this.state.error_code = code;
    this.state.not_before = Math.max(this.state.not_before, now + noProbeForMs);
    this.unsaved = true;
  }

  release(): void {
    Object.assign(this.state, { held_since: null, error_code: null, failures: 0 });
    this.unsaved = true;
  }

  /** Worth a write only now and then: it is what lets later runs know the lane to be healthy. */
  noteSuccess(now: number): void {
    if (now - this.state.succeeded_at < HOUR) return;
    this.state.succeeded_at = now;
    this.unsaved = true;
  }

  #setFailures(failures: number): void {
    this.unsaved ||= failures !== this.state.failures;
    this.state.failures = failures;
  }

  /**
   * A 429 pauses a provider's lane at once. A host's may be about one URL alone, so it takes three in a row. A lane
   * that answers nothing else is left until the next minute.
   */
  #throttle(retryAfterMs: number, now: number): void {
    const tolerance = this.lane.spacingMs ? 1 : 3;
    this.#throttles += 1;
    if (this.#throttles < tolerance) return;
    const givenUp = this.#throttles >= 3 * tolerance ? startOfMinute(now + SHORT_PAUSE_MS) + MINUTE : 0;
    this.state.not_before = Math.max(this.state.not_before, now + retryAfterMs, givenUp);
    this.#window = 1;
    this.unsaved = true;
  }
}
