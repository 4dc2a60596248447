// The lanes that a run has met. A lane's state is read from D1 when the run first needs it, and is written back only
// when something that matters has changed.

import { RULES_LANE } from "../../../drizzle/lanes.ts";
import { constant, mapResult, type Operation, together } from "../../runtime/database.ts";
import type { LeaseId } from "../../runtime/lease-statements.ts";
import type { Run } from "../../runtime/run.ts";
import { HOUR } from "../../schedule/time.ts";
import { type Channels, channelOfLane } from "../../sends/channels.ts";
import type { HoldNews } from "../../store/events.ts";
import {
  leaveLanes,
  readHeldLanes,
  readLanes,
  type StoredLane,
  saveLanes,
  takeLanes,
} from "../../store/queue/lanes.ts";
import { Lane } from "./lane.ts";
import { afterTelling, findNews, isStale, ownerOf, withTenant } from "./own.ts";
import { isHeld, type LaneState, NEW_LANE, opened, quotaHasReset, withNoRows } from "./state.ts";

/** The rules make no request, so rows are claimed for them as for a lane with large batches. */
const RULES_REQUEST = { batchSize: 100, calls: 0.25 };

export class Lanes {
  readonly rules: Lane;
  /** Set if outcome events are on. */
  onNews: ((news: Omit<HoldNews, "channels">) => void) | undefined;
  readonly #run: Run;
  readonly #channels: Channels;
  readonly #lease: LeaseId;
  readonly #byName = new Map<string, Lane>();
  /** What D1 had for each lane that has been read, when this run last knew. */
  readonly #stored = new Map<Lane, LaneState>();
  /** The lanes to save. Each has the state that made it so, to show whether it has changed again during the save. */
  readonly #unsaved = new Map<Lane, LaneState>();

  /** `mostForRules` is how many rows the run may claim only to apply the rules to them. */
  constructor(run: Run, channels: Channels, lease: LeaseId, mostForRules = 0) {
    this.#run = run;
    this.#channels = channels;
    this.#lease = lease;
    this.rules = new Lane(RULES_LANE, { mostPerRun: mostForRules }, RULES_REQUEST);
    this.#byName.set(RULES_LANE, this.rules);
    this.#stored.set(this.rules, NEW_LANE);
  }

  get(name: string): Lane {
    const known = this.#byName.get(name);
    if (known) return known;
    const channel = channelOfLane(name, this.#channels);
    const spec = channel?.describeLane(name) ?? {};
    const request = channel && { batchSize: channel.batchSize, calls: channel.journal || channel.showsRepeats ? 2 : 1 };
    const lane = new Lane(name, spec, request, spec.within ? this.get(spec.within) : undefined);
    this.#byName.set(name, lane);
    return lane;
  }

  /** Those that have been read. */
  get all(): Lane[] {
    return [...this.#stored.keys()];
  }

  isRead(lane: Lane): boolean {
    return this.#stored.has(lane) && this.#stored.has(lane.provider);
  }

  /** Reads these lanes and their providers' lanes, whether or not they have been read before. */
  read(lanes: Lane[]): Operation {
    const all = [...new Set(lanes.flatMap(({ path }) => path))];
    return mapResult(readLanes(all.map(({ name }) => name)), (found) => {
      const byName = new Map(found.map((stored) => [stored.lane, stored]));
      for (const lane of all) this.#adopt(lane, byName.get(lane.name));
    });
  }

  /** But for tenants' own, which stay held until they deliver. */
  readHeld(): Operation {
    return mapResult(readHeldLanes(), (found) => {
      for (const stored of found) this.#adopt(this.get(stored.lane), stored);
    });
  }

  /** Starts to work the paced providers of these lanes, unless another run does. */
  take(lanes: Lane[]): Operation<unknown> {
    const wanted = lanes.filter(({ provider }) => provider.spec.spacingMs && provider.worker === "nobody");
    const names = new Set(wanted.map(({ provider }) => provider.name));
    return together(takeLanes([...names], this.#lease), this.read(wanted));
  }

  /** Hands these paced lanes over, with their pace. Nothing may be queued or in flight on them. */
  leave(providers: Lane[]): Operation {
    const now = this.#run.clock.now();
    for (const [lane, stored] of providers.length > 0 ? this.#stored : []) {
      const keepsPace = lane.state.not_before > Math.max(now, stored.not_before);
      if (keepsPace && providers.includes(lane.provider)) this.#unsaved.set(lane, lane.state);
    }
    const names = providers.map(({ name }) => name);
    return mapResult(leaveLanes(names, this.#lease), () => {
      for (const lane of providers) lane.worker = "nobody";
    });
  }

  /** Rows still wait for these lanes, so the next run needs to know when and for whom each was last tried. */
  rememberTurns(lanes: Iterable<Lane>): void {
    for (const lane of lanes) if (lane.started > 0) this.#unsaved.set(lane, lane.state);
  }

  /** Notes that a row of this tenant's, or with an empty name of nobody's, waits for a lane. */
  noteTenant({ path }: Lane, tenant: string): void {
    for (const lane of path) if (lane.spec.canBeOwn) this.#addTenant(lane, tenant);
  }

  /** That is worth a write only while the lane is in trouble. */
  #addTenant(lane: Lane, other: string | null): void {
    // If the app cannot be told of a lane's trouble, no lane is a tenant's own, so that on-call is told.
    const tenant = this.onNews ? withTenant(lane.state.tenant, other) : null;
    if (tenant === lane.state.tenant) return;
    lane.state = { ...lane.state, tenant };
    if (lane.state.error_code !== null) this.#unsaved.set(lane, lane.state);
  }

  update(lane: Lane, given: LaneState): void {
    const stored = this.#stored.get(lane) ?? NEW_LANE;
    const now = this.#run.clock.now();
    const { lastSent: subject } = lane;
    const news = this.onNews && subject && findNews(lane.state, given, now);
    if (news) this.onNews?.({ ...news, lane: lane.name, subject, at: now });
    const state = news ? afterTelling(given, news) : given;
    const matters = ["failures", "held_since", "error_code", "probes", "probe_by", "not_before", "told_at"] as const;
    // The time of a provider's latest delivery is saved at most once an hour, to save writes.
    const staleSuccess = lane === lane.provider && state.succeeded_at - stored.succeeded_at >= HOUR;
    if (staleSuccess || matters.some((field) => state[field] !== lane.state[field])) this.#unsaved.set(lane, state);
    lane.state = state;
  }

  /** Notes that a row which expires has joined a lane, so that a hold is probed before then. */
  noteExpiry({ path }: Lane, expiresAt: number): void {
    for (const lane of path) {
      const { state } = lane;
      if (isHeld(state) && expiresAt < (state.probe_by ?? Infinity))
        this.update(lane, { ...state, probe_by: expiresAt });
    }
  }

  get hasUnsaved(): boolean {
    return this.#unsaved.size > 0;
  }

  /** A lane stays unsaved until the write has succeeded, and only then is a hold or a release logged. */
  save(): Operation {
    if (!this.hasUnsaved) return constant(undefined);
    const saving = [...this.#unsaved].map(([lane, change]) => {
      return { lane, change, state: lane.state, before: this.#stored.get(lane) ?? NEW_LANE };
    });
    const changes = saving.map(({ lane, state, before }) => ({
      ...state,
      lane: lane.name,
      was_held_since: before.held_since,
      owner: ownerOf(state),
    }));
    const newHolds = changes.filter((one) => isHeld(one) && one.held_since !== one.was_held_since);
    const saved = together(saveLanes(changes, this.#lease), readLanes(newHolds.map(({ lane }) => lane)));

    return mapResult(saved, ([, holds]) => {
      for (const { lane, change, state, before } of saving) {
        if (this.#unsaved.get(lane) === change) this.#unsaved.delete(lane);
        this.#stored.set(lane, state);
        const { log } = this.#run;
        const about = { lane: lane.name, tenant: state.tenant || undefined };
        if (isHeld(before) && before.held_since !== state.held_since)
          log.write("destination.released", { ...about, error_code: before.error_code });
        // Another run may have held it first, and has then said so.
        if (holds.some((hold) => hold.lane === lane.name && hold.held_since === state.held_since))
          log.write("destination.held", { ...about, error_code: state.error_code ?? "" });
      }
    });
  }

  /** What this run has learned and not yet saved is newer than what is stored. */
  #adopt(lane: Lane, found: StoredLane | undefined): void {
    const { lane: _, worked_by, ...stored } = { ...NEW_LANE, lane: "", worked_by: null, ...found };
    lane.worker = worked_by === null ? "nobody" : worked_by === this.#lease.runId ? "this run" : "another run";
    if (this.#unsaved.has(lane)) return;
    this.#stored.set(lane, stored);
    const { throttles, asked_until, pauses, tried_at, last_tenants, succeeded_at, not_before } = lane.state;
    const { tenant } = lane.state;
    const wasReleased = isHeld(lane.state) && !isHeld(stored);
    lane.state = {
      ...stored,
      ...(tried_at > stored.tried_at && { tried_at, last_tenants }),
      succeeded_at: Math.max(succeeded_at, stored.succeeded_at),
      ...(!wasReleased && { throttles, asked_until, pauses, not_before: Math.max(not_before, stored.not_before) }),
    };
    this.#addTenant(lane, tenant);
    const now = this.#run.clock.now();
    if (quotaHasReset(lane.state, now)) this.update(lane, opened(lane.state));
    if (isStale(lane.state, now)) this.update(lane, withNoRows(lane.state, now));
  }
}
