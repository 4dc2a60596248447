import type { LaneSpec } from "../../channels/channel.ts";
import type { LaneState } from "../../store/queue/lanes.ts";
import { connectionShare } from "./connections.ts";
import { isFailing, NEW_LANE } from "./holds.ts";
import { FIRST_PACE, type Pace, requestsIn, SHORT_PAUSE_MS } from "./pace.ts";

/** A paced request is started this early, so that writing it down does not add to the gap between two. */
const JOURNAL_MS = 100;

/** What one run knows of one lane. It makes no calls and keeps no time. */
export class Lane {
  readonly name: string;
  readonly spec: LaneSpec;
  /** The most messages in a request. */
  readonly batchSize: number;
  /** The lane that this one is a part of, or else this one itself. */
  readonly provider: Lane;
  /** The lanes that a send on this one goes through: itself, and then its provider's if that is another. */
  readonly path: Lane[];
  state: LaneState = NEW_LANE;
  pace: Pace = FIRST_PACE;
  /** Who works a paced provider's lane. One run at a time does, which is how the pace holds across runs. */
  worker: "this run" | "another run" | "nobody" = "nobody";
  /** When each request in flight was started. */
  readonly inFlight: number[] = [];
  /** How many requests this run has started. */
  started = 0;
  #nextStart = 0;

  constructor(name: string, spec: LaneSpec, batchSize: number, provider?: Lane) {
    this.name = name;
    this.spec = spec;
    this.batchSize = batchSize;
    this.provider = provider ?? this;
    this.path = provider ? [this, provider] : [this];
  }

  isPaused(now: number): boolean {
    return this.state.not_before > now + SHORT_PAUSE_MS;
  }

  /** This run cannot send on it. A probe is what finds out whether a failing lane works, so that stops no probe. */
  isClosed(now: number, forProbe = false): boolean {
    return this.isPaused(now) || this.worker === "another run" || (!forProbe && isFailing(this.state));
  }

  /** Neither it nor its provider's lane is closed. */
  isOpen(now: number): boolean {
    return !this.path.some((lane) => lane.isClosed(now));
  }

  /** When the next request may be started. It still leaves no sooner than `not_before`. */
  get opensAt(): number {
    return Math.max(this.#nextStart, this.state.not_before - Math.min(this.spec.spacingMs ?? 0, JOURNAL_MS));
  }

  canStart(now: number): boolean {
    return this.opensAt <= now && this.inFlight.length < (this.spec.serial ? 1 : this.pace.width);
  }

  /** How many sends it could start in `ms`. */
  sendsIn(ms: number, now: number): number {
    return this.batchSize * requestsIn(ms, this.spec, this.latencyMs(now));
  }

  connectionShare(now: number): number {
    return connectionShare({
      failing: isFailing(this.state) || this.state.failures > 0,
      answeredInThisRun: this.pace.latencyMs !== undefined,
      deliveredBefore: this.state.succeeded_at > 0,
      latencyMs: this.latencyMs(now),
    });
  }

  start(now: number): void {
    this.started += 1;
    this.inFlight.push(now);
    this.state = { ...this.state, tried_at: now };
    this.#nextStart = now + (this.spec.spacingMs ?? 0);
  }

  end(startedAt: number): void {
    this.inFlight.splice(this.inFlight.indexOf(startedAt), 1);
  }

  /** Notes that a request leaves at `time`, so that the next one, in whichever run, keeps its distance. */
  book(time: number): void {
    const { spacingMs } = this.spec;
    if (spacingMs) this.state = { ...this.state, not_before: Math.max(this.state.not_before, time + spacingMs) };
  }

  /** A request that has yet to end takes at least as long as it has taken so far. */
  latencyMs(now: number): number {
    return Math.max(this.pace.latencyMs ?? 0, now - (this.inFlight[0] ?? now));
  }
}
