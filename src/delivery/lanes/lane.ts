import type { LaneSpec } from "../../channels/channel.ts";
import { MINUTE, SECOND } from "../../schedule/time.ts";
import type { LaneState } from "../../store/queue/lanes.ts";
import { connectionCap } from "./connections.ts";
import { FIRST_PACE, type Pace, requestsIn, SHORT_PAUSE_MS } from "./pace.ts";
import { isFailing, NEW_LANE } from "./state.ts";

/** A paced request is started this early, so that writing it down does not add to the gap between two. */
const JOURNAL_MS = 100;
/** A lane whose own pace is slower than this is left for later ticks. */
const LONGEST_GAP_MS = 25 * SECOND;
const REFUSALS_WHILE_PAUSED = 3;
const RECENT_MS = 2 * MINUTE;

/** A send that goes out on a closed lane, to find out whether the lane is closed to every row. */
export interface Probe {
  of: "failure" | "pause";
  /** Its destination was chosen as the next in turn. */
  inTurn: boolean;
}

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
  /** How many rows this run has claimed for it, if it is a provider's lane. */
  claimed = 0;
  #nextStart = 0;

  constructor(name: string, spec: LaneSpec, batchSize: number, provider?: Lane) {
    this.name = name;
    this.spec = spec;
    this.batchSize = batchSize;
    this.provider = provider ?? this;
    this.path = provider ? [this, provider] : [this];
  }

  /** The provider has asked for a pause that is too long to wait for in this run. The lane's own pace is not one. */
  isPaused(now: number): boolean {
    return this.state.not_before > now + SHORT_PAUSE_MS + Math.min(this.spec.spacingMs ?? 0, LONGEST_GAP_MS);
  }

  /** A host's 429s may be about some of its URLs alone, so while it is paused it is tried with others. */
  takesOtherDestinations(now: number): boolean {
    const isHost = !this.provider.spec.spacingMs && !isFailing(this.state);
    return isHost && this.isPaused(now) && this.state.probes < REFUSALS_WHILE_PAUSED;
  }

  /** This run cannot send on it, or if `probe` is given, cannot send that. */
  isClosed(now: number, probe?: Probe): boolean {
    if (this.worker === "another run" || this.started >= (this.spec.mostPerRun ?? Infinity)) return true;
    if (this.isPaused(now)) return !(probe?.of === "pause" && this.takesOtherDestinations(now));
    return isFailing(this.state) && probe?.of !== "failure";
  }

  /** Neither it nor its provider's lane is closed. */
  isOpen(now: number): boolean {
    return !this.path.some((lane) => lane.isClosed(now));
  }

  /** When the next request may leave. On a paused host, the only sends that are queued are not bound by the pause. */
  nextDeparture(now: number): number {
    return !this.spec.spacingMs && this.isPaused(now) ? 0 : this.state.not_before;
  }

  /** When the next request may be started. */
  opensAt(now: number): number {
    return Math.max(this.#nextStart, this.nextDeparture(now) - Math.min(this.spec.spacingMs ?? 0, JOURNAL_MS));
  }

  canStart(now: number): boolean {
    return this.opensAt(now) <= now && this.inFlight.length < this.#width(now);
  }

  /** How many sends it could start in `ms`. */
  sendsIn(ms: number, now: number): number {
    const remembered = this.#deliveredJustBefore(now) ? this.state.latency_ms : 0;
    return this.batchSize * requestsIn(ms, this.spec, Math.max(remembered, this.latencyMs(now)));
  }

  connectionCap(now: number): number {
    return connectionCap({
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

  /**
   * How many requests may be in flight. If an earlier run has just used the lane well, this one starts with three and
   * not one.
   */
  #width(now: number): number {
    if (this.spec.serial) return 1;
    return this.provider.#deliveredJustBefore(now) && this.pace.latencyMs === undefined ? 3 : this.pace.width;
  }

  /** It has not answered this run, but it was working through a line for the one before. */
  #deliveredJustBefore(now: number): boolean {
    const { latency_ms, succeeded_at, failures } = this.state;
    return this.pace.latencyMs === undefined && latency_ms > 0 && failures === 0 && now - succeeded_at < RECENT_MS;
  }
}
