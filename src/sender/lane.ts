import type { Channel, LaneSpec } from "../channels/channel.ts";
import { isHeld, type LaneState, NEW_LANE } from "../notification/send.ts";
import type { Breaker } from "./breaker.ts";

/** A paced request is started this early, so that checking it with D1 does not add to the gap between two. */
const CHECK_MS = 100;

/** What one run knows of one lane. It makes no calls and keeps no time. */
export class Lane implements Breaker {
  readonly name: string;
  readonly channel: Channel;
  readonly spec: LaneSpec;
  /** The lane that this one is a part of, or else this one itself. */
  readonly provider: Lane;
  /** The lanes that a send on this one goes through: itself, and then its provider's if that is another. */
  readonly path: Lane[];
  state: LaneState = NEW_LANE;
  /** What D1 had when this run last knew. */
  stored: LaneState = NEW_LANE;
  /** Who works it, if it is a paced provider's lane. */
  worker: "this run" | "another run" | "nobody" = "nobody";
  hasDelivered = false;
  /** The requests that are claimed for it, or for a lane within it: those that have yet to start, and those in flight. */
  queued = 0;
  inFlight = 0;
  /** A moving average. Undefined until it has answered in this run, and again after a timeout. */
  latencyMs: number | undefined;
  #nextStart = 0;
  #nextDeparture = 0;

  constructor(name: string, channel: Channel, provider?: Lane) {
    this.name = name;
    this.channel = channel;
    this.spec = channel.describeLane(name);
    this.provider = provider ?? this;
    this.path = provider ? [this, provider] : [this];
  }

  /** The most messages in a request. */
  get batchSize(): number {
    return this.spec.batchSize ?? this.channel.batchSize;
  }

  /** It is held itself, or its provider is. */
  get isHeld(): boolean {
    return this.path.some(({ state }) => isHeld(state));
  }

  get isAnswering(): boolean {
    return this.latencyMs !== undefined && !isHeld(this.state);
  }

  /** Lanes of one kind are served side by side with those of the others, so that lanes which hang keep out no others. */
  get kind(): "answering" | LaneState["reply"] {
    return this.provider.isAnswering ? "answering" : this.provider.state.reply;
  }

  /** When its pace, its pause or its next probe lets a request start. */
  get opensAt(): number {
    const { spec, state } = this;
    const headStart = isHeld(state) ? 0 : Math.min(spec.spacingMs ?? 0, CHECK_MS);
    const own = Math.max(this.#nextStart, state.not_before - headStart);
    return this.provider === this ? own : Math.max(own, this.provider.opensAt);
  }

  start(now: number): void {
    this.inFlight += 1;
    this.state = { ...this.state, tried_at: now };
    this.#nextStart = now + (this.spec.spacingMs ?? 0);
  }

  /** When a request that has started may leave. Requests start at the lane's pace, but D1 can bunch them up again. */
  departure(now: number): number {
    return this.spec.spacingMs ? Math.max(this.#nextDeparture, Math.min(this.state.not_before, now + CHECK_MS)) : now;
  }

  /** Notes that a request leaves at `time`, so that the next one, in whichever run, keeps its distance. */
  depart(time: number): void {
    if (!this.spec.spacingMs) return;
    this.#nextDeparture = time + this.spec.spacingMs;
    this.keepPace();
  }

  keepPace(): void {
    if (this.state.not_before < this.#nextDeparture) this.state = { ...this.state, not_before: this.#nextDeparture };
  }

  noteReply(durationMs: number, timedOut: boolean): void {
    this.latencyMs = timedOut ? undefined : movingAverage(this.latencyMs, durationMs);
    this.state = { ...this.state, reply: timedOut ? "timed_out" : "answered" };
  }
}

export function movingAverage(average: number | undefined, latest: number): number {
  return (latest + 3 * (average ?? latest)) / 4;
}
