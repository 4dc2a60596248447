import type { LaneSpec } from "../../channels/channel.ts";
import { type LineKey, RANKS } from "../../notification/line.ts";
import { CONNECTIONS } from "../../runtime/limits.ts";
import { SECOND } from "../../schedule/time.ts";
import type { Subject } from "../../store/records.ts";
import { ownerOf } from "./own.ts";
import { isFailing, isHeld, type LaneState, NEW_LANE, SHORT_PAUSE_MS } from "./state.ts";

/** A paced request is started this early, so that writing it down does not add to the gap between two. */
const JOURNAL_MS = 100;
/** A lane whose own pace is slower than this is left for later ticks. */
const LONGEST_GAP_MS = 25 * SECOND;
/** A host that takes this long leaves two connections free, or a new lane would wait as long for its first. */
const VERY_SLOW_MS = 5 * SECOND;

/** What one run knows of one lane. It makes no calls and keeps no time. */
export class Lane {
  readonly name: string;
  readonly spec: LaneSpec;
  /** The most messages in a request. */
  readonly batchSize: number;
  /** A fetch, and for some channels a call that stores the request first. */
  readonly callsPerRequest: number;
  /** The lane that this one is a part of, or else this one itself. */
  readonly provider: Lane;
  /** The lanes that a send on this one goes through: itself, and then its provider's if that is another. */
  readonly path: Lane[];
  /** The name that it has in common with the other lanes whose requests go to the same place. */
  readonly host: string;
  state: LaneState = NEW_LANE;
  /** Who works a paced provider's lane. One run at a time does, which is how the pace holds across runs. */
  worker: "this run" | "another run" | "nobody" = "nobody";
  /** The latest send that was answered on it in this run. */
  lastSent: Subject | undefined;
  /** When each request in flight was started. */
  readonly inFlight: number[] = [];
  /** How many requests this run has started on it, and how many rows it has taken for it. */
  started = 0;
  taken = 0;
  /** A moving average. Undefined until a request has been answered in this run. */
  #latencyMs: number | undefined;
  #nextStart = 0;

  constructor(name: string, spec: LaneSpec, request = { batchSize: 1, calls: 1 }, provider?: Lane) {
    this.name = name;
    this.spec = spec;
    this.batchSize = spec.batchSize ?? request.batchSize;
    this.callsPerRequest = request.calls;
    this.provider = provider ?? this;
    this.host = spec.host ?? this.provider.name;
    this.path = provider ? [this, provider] : [this];
  }

  get isFailing(): boolean {
    return isFailing(this.state);
  }

  /** It is one tenant's alone. */
  get isOwn(): boolean {
    return ownerOf(this.state) !== null;
  }

  /** Outcome events and the rules have limits of their own. */
  get countsAgainstTickLimit(): boolean {
    return this.spec.mostPerRun === undefined;
  }

  get hasAnswered(): boolean {
    return this.#latencyMs !== undefined;
  }

  /** The provider has asked for a pause that is too long to wait for in this run. The lane's own pace is not one. */
  isPaused(now: number): boolean {
    return this.state.not_before > now + SHORT_PAUSE_MS + Math.min(this.spec.spacingMs ?? 0, LONGEST_GAP_MS);
  }

  /** The widest of its lanes on which this run cannot send, if there is one. A probe passes a hold. */
  closedBy(now: number, isProbe = false): Lane | undefined {
    const isClosed = (lane: Lane) =>
      lane.worker === "another run" || lane.isPaused(now) || (isHeld(lane.state) && !isProbe);
    return this.path.findLast(isClosed);
  }

  /** Any row may be sent on it. */
  isOpen(now: number): boolean {
    return !this.closedBy(now) && !this.isFailing && !this.provider.isFailing;
  }

  /** When its pace lets the next request be started. */
  get opensAt(): number {
    return Math.max(this.#nextStart, this.state.not_before - Math.min(this.spec.spacingMs ?? 0, JOURNAL_MS));
  }

  /** It has one request in flight until it answers, in case it hangs, and again once it has refused one. */
  canStart(now: number): boolean {
    const isProven = this.hasAnswered && this.state.failures + this.state.throttles === 0 && !this.spec.serial;
    const width = !isProven ? 1 : (this.#latencyMs ?? 0) >= VERY_SLOW_MS ? CONNECTIONS - 2 : CONNECTIONS;
    return this.opensAt <= now && this.inFlight.length < width;
  }

  /** How many sends it could start in `ms`, with the connections to itself. Infinity if nothing is known. */
  sendsIn(ms: number, now: number): number {
    const { spacingMs = 0, serial } = this.spec;
    return this.batchSize * Math.ceil(ms / Math.max(spacingMs, this.latencyMs(now) / (serial ? 1 : CONNECTIONS)));
  }

  /** A request that has yet to end takes at least as long as it has taken so far. */
  latencyMs(now: number): number {
    return Math.max(this.#latencyMs ?? 0, now - (this.inFlight[0] ?? now));
  }

  /** The tenant that was last sent for at this priority. */
  lastTenant(rank: number): string | null {
    return JSON.parse(this.state.last_tenants ?? "[]")[rank] ?? null;
  }

  /** `lines` has the line of each send in the request. */
  start(now: number, lines: Omit<LineKey, "lane">[]): void {
    this.started += 1;
    this.inFlight.push(now);
    const last = RANKS.map((rank) => lines.findLast((line) => line.rank === rank)?.tenant ?? this.lastTenant(rank));
    this.state = { ...this.state, tried_at: now, last_tenants: JSON.stringify(last) };
    this.#nextStart = now + (this.spec.spacingMs ?? 0);
  }

  /** Notes that a request leaves at `time`, so that the next one, in whichever run, keeps its distance. */
  book(time: number): void {
    const { spacingMs } = this.spec;
    if (spacingMs) this.state = { ...this.state, not_before: Math.max(this.state.not_before, time + spacingMs) };
  }

  /** `durationMs` is left out if no request was made after all. */
  end(startedAt: number, durationMs: number | undefined): void {
    this.inFlight.splice(this.inFlight.indexOf(startedAt), 1);
    if (durationMs !== undefined) this.#latencyMs = (durationMs + 3 * (this.#latencyMs ?? durationMs)) / 4;
  }
}
