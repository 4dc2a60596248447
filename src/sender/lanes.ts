// The lanes that a run has met. A lane's state is read with each look for work, and written back once it has changed.

import { isHeld, type LaneState } from "../notification/send.ts";
import type { EventChannels } from "../outcomes/event.ts";
import { ownerOf } from "../outcomes/tenant-failure.ts";
import { mapResult, type Operation, together } from "../runtime/database.ts";
import type { LeaseId } from "../runtime/lease-statements.ts";
import type { Run } from "../runtime/run.ts";
import type { Channels } from "../sends/channels.ts";
import { type HoldEventRow, insertHoldEvents } from "../store/events.ts";
import type { Subject } from "../store/records.ts";
import { type Answer, asOf, learn, learnOfHost } from "./breaker.ts";
import { afterTelling, findNews, type HoldNews, toEventRow } from "./hold-events.ts";
import { Lane } from "./lane.ts";
import { type FoundLane, leaveLanes, saveLanes } from "./sql/lanes.ts";

/** Beyond this many, the lanes that are not in use are forgotten. */
const MOST_LANES = 2000;

export class Lanes {
  readonly #run: Run;
  readonly #lease: LeaseId;
  readonly #channels: Channels;
  readonly #eventChannels: EventChannels;
  readonly #byName = new Map<string, Lane>();
  readonly #changed = new Set<Lane>();
  /** The paced providers that this run works. */
  readonly #worked = new Set<Lane>();
  #news: Promise<HoldEventRow>[] = [];

  constructor(run: Run, lease: LeaseId, channels: Channels, eventChannels: EventChannels) {
    this.#run = run;
    this.#lease = lease;
    this.#channels = channels;
    this.#eventChannels = eventChannels;
  }

  get hasUnsaved(): boolean {
    return this.#changed.size > 0 || [...this.#worked].some(isUnused);
  }

  /** Takes on what D1 has of these lanes, unless this run has learned something newer. */
  adopt(found: FoundLane[]): Lane[] {
    this.#forgetUnused();
    return found.map(({ lane: name, channel, state, worked_by, host_state }) => {
      const lane = this.#get(name, channel);
      lane.worker = worked_by === null ? "nobody" : worked_by === this.#lease.runId ? "this run" : "another run";
      if (lane.worker === "this run") this.#worked.add(lane);
      this.#adopt(lane, state);
      const host = this.#hostOf(lane);
      if (host && host_state) this.#adopt(host, host_state);
      return lane;
    });
  }

  /** Has its place among the lanes worked out again with the next save. */
  touch({ path }: Lane): void {
    for (const lane of path) this.#changed.add(lane);
  }

  /** Applies rules 5 and 6 to the answer to a request. `subject` is its first send. */
  learn(lane: Lane, given: Answer, subject: Subject): void {
    const now = this.#run.clock.now();
    const host = this.#hostOf(lane);
    const answer = { ...given, hostFailures: host?.state.failures };
    const told: HoldNews[] = [];
    for (const [index, state] of learn(lane.path, answer, now).entries()) {
      const one = lane.path[index] as Lane;
      const news = findNews(one.state, state, now);
      if (news && this.#eventChannels(news.type).length > 0) told.push({ ...news, lane: one.name, subject });
      one.state = news ? afterTelling(state, news) : state;
      one.hasDelivered ||= answer.outcome.kind === "delivered";
      one.keepPace();
    }
    this.touch(lane);
    if (host) host.state = learnOfHost(host.state, answer);
    if (host && host.state !== host.stored) this.touch(host);
    this.#news.push(...told.map((news) => toEventRow(news, this.#eventChannels(news.type), now)));
  }

  /** Writes the lanes that have changed, and hands over the paced ones that are not in use. */
  async save(): Promise<Operation> {
    const { clock } = this.#run;
    const saving = [...this.#changed].map((lane) => ({ lane, state: lane.state, before: lane.stored }));
    const leaving = [...this.#worked].filter(isUnused);
    const news = this.#news.slice();
    const changes = saving.map(({ lane: { name, spec }, state, before }) => {
      return { lane: name, within: spec.within, state, before, owner: ownerOf(state) };
    });
    const writes = together(
      saveLanes(changes, this.#lease, clock.now()),
      insertHoldEvents(await Promise.all(news)),
      leaveLanes(
        leaving.map(({ name }) => name),
        this.#lease,
      ),
    );
    return mapResult(writes, ([saved]) => {
      this.#news = this.#news.slice(news.length);
      for (const lane of leaving) this.#worked.delete(lane);
      for (const { lane, state, before } of saving) {
        lane.stored = state;
        if (lane.state === state) this.#changed.delete(lane);
        if (saved.has(lane.name)) this.#logHold(lane.name, before, state);
      }
    });
  }

  #logHold(lane: string, before: LaneState, after: LaneState): void {
    if (before.held_since === after.held_since) return;
    const { log } = this.#run;
    const about = { lane, tenant: after.tenant || undefined };
    if (isHeld(before)) log.write("destination.released", { ...about, error_code: before.error_code });
    if (isHeld(after)) log.write("destination.held", { ...about, error_code: after.error_code ?? "" });
  }

  #adopt(lane: Lane, found: LaneState): void {
    // If the app cannot be told of a lane's trouble, no lane is a tenant's own, so that on-call is told.
    const stored = this.#eventChannels("destination.held").length > 0 ? found : { ...found, tenant: null };
    if (this.#changed.has(lane)) return;
    lane.stored = stored;
    lane.state = asOf(stored, this.#run.clock.now());
    if (lane.state !== stored) this.touch(lane);
  }

  #hostOf({ spec, channel }: Lane): Lane | undefined {
    return spec.host === undefined ? undefined : this.#get(spec.host, channel.type);
  }

  #get(name: string, type: string): Lane {
    const known = this.#byName.get(name);
    if (known) return known;
    const ofType = this.#channels.get(type) as Lane["channel"];
    const channel = ofType.forLane?.(name) ?? ofType;
    const { within } = channel.describeLane(name);
    const lane = new Lane(name, channel, within ? this.#get(within, type) : undefined);
    this.#byName.set(name, lane);
    return lane;
  }

  #forgetUnused(): void {
    if (this.#byName.size <= MOST_LANES) return;
    const all = [...this.#byName.values()];
    const inUse = all.filter((lane) => !isUnused(lane) || this.#changed.has(lane) || this.#worked.has(lane));
    this.#byName.clear();
    for (const lane of inUse.flatMap(({ path }) => path)) this.#byName.set(lane.name, lane);
  }
}

function isUnused({ queued, inFlight }: Lane): boolean {
  return queued + inFlight === 0;
}
