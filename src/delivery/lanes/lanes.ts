// What a run knows of each lane: whether it is held (holds.ts), how fast it may go (pace.ts), and whether it may take
// a connection now (may-start.ts). Those rules are pure functions. A lane's state is read from D1 when the run first
// needs it, and is written back only when something that matters has changed.
//
// Only one run at a time sends on a paced lane, which is how the pace holds when there are several runs. A Slack
// channel's rows wait in the workspace's line until the channel itself holds them up. Otherwise messages to 50,000
// people would make 50,000 lines for every tick to read.

import { constant, mapResult, type Operation, together } from "../../runtime/database.ts";
import type { LeaseId } from "../../runtime/lease-statements.ts";
import type { Log } from "../../runtime/log.ts";
import { HOUR } from "../../schedule/time.ts";
import {
  type LaneState,
  leaveLanes,
  readHeldLanes,
  readLanes,
  type StoredLane,
  saveLanes,
  takeLanes,
} from "../../store/queue/lanes.ts";
import { type Channels, channelOfLane } from "../channels.ts";
import { Lane } from "./lane.ts";
import { isHeld, NEW_LANE } from "./state.ts";

/** The lanes that a run has met. It reads their states from D1 as they are needed, and writes back what has changed. */
export class Lanes {
  readonly #channels: Channels;
  readonly #lease: LeaseId;
  readonly #log: Log;
  readonly #byName = new Map<string, Lane>();
  /** What D1 had for each lane that has been read, when this run last knew. */
  readonly #stored = new Map<Lane, LaneState>();
  /** The lanes to save. Each has the state that made it so, to show whether it has changed again during the save. */
  readonly #unsaved = new Map<Lane, LaneState>();

  constructor(channels: Channels, lease: LeaseId, log: Log) {
    this.#channels = channels;
    this.#lease = lease;
    this.#log = log;
  }

  /** Until it is read, a lane is taken to be open. */
  get(name: string): Lane {
    const known = this.#byName.get(name);
    if (known) return known;
    const channel = channelOfLane(name, this.#channels);
    const spec = channel?.describeLane(name) ?? {};
    const lane = new Lane(name, spec, channel?.batchSize ?? 1, spec.within ? this.get(spec.within) : undefined);
    this.#byName.set(name, lane);
    return lane;
  }

  /** Those that have been read. */
  get all(): Lane[] {
    return [...this.#stored.keys()];
  }

  isRead(lane: Lane): boolean {
    return lane.path.every((one) => this.#stored.has(one));
  }

  /** Frees the memory of lanes that were only named by rows which have since been parked. */
  forgetUnread(inUse: Lane[]): void {
    const kept = new Set([...inUse, ...this.#stored.keys()].flatMap(({ path }) => path));
    for (const [name, lane] of this.#byName) if (!kept.has(lane)) this.#byName.delete(name);
  }

  /** Reads these lanes and their providers' lanes, whether or not they have been read before. */
  read(lanes: Lane[]): Operation {
    const all = [...new Set(lanes.flatMap(({ path }) => path))];
    return mapResult(readLanes(all.map(({ name }) => name)), (found) => {
      const byName = new Map(found.map((stored) => [stored.lane, stored]));
      for (const lane of all) this.#adopt(lane, byName.get(lane.name));
    });
  }

  readHeld(): Operation {
    return mapResult(readHeldLanes(), (found) => {
      for (const stored of found) this.#adopt(this.get(stored.lane), stored);
    });
  }

  /** Makes lanes ready for sending: each is read, and a paced one is then worked by this run or by another. */
  readAndTake(lanes: Lane[]): Operation<unknown> {
    const isFree = ({ provider }: Lane) => provider.spec.spacingMs && provider.worker === "nobody";
    const wanted = [...new Set(lanes.filter(isFree).map(({ provider }) => provider))];
    const reading = this.read(lanes.filter((lane) => isFree(lane) || !this.isRead(lane)));
    const names = wanted.map(({ name }) => name);
    return mapResult(together(takeLanes(names, this.#lease), reading), () => {
      for (const lane of wanted) if (lane.worker === "nobody") lane.worker = "another run";
    });
  }

  update(lane: Lane, state: LaneState): void {
    const stored = this.#stored.get(lane) ?? NEW_LANE;
    const matters = ["failures", "held_since", "error_code", "probes", "not_before"] as const;
    // The time of a provider's latest delivery is saved at most once an hour, to save writes.
    const staleSuccess = lane === lane.provider && state.succeeded_at - stored.succeeded_at >= HOUR;
    if (staleSuccess || matters.some((field) => state[field] !== lane.state[field])) this.#unsaved.set(lane, state);
    lane.state = state;
  }

  get hasUnsaved(): boolean {
    return this.#unsaved.size > 0;
  }

  /** A lane stays unsaved until the write has succeeded, and only then is a hold or a release logged. */
  save(): Operation {
    if (!this.hasUnsaved) return constant(undefined);
    const saving = [...this.#unsaved].map(([lane, change]) => ({
      lane,
      change,
      state: lane.state,
      before: this.#stored.get(lane),
    }));
    const changes = saving.map(({ lane, state, before }) => ({
      ...state,
      lane: lane.name,
      known_held_since: before?.held_since ?? null,
    }));
    const changesHold = changes.filter((change) => change.held_since !== change.known_held_since);
    const saved = together(saveLanes(changes, this.#lease), readLanes(changesHold.map(({ lane }) => lane)));

    return mapResult(saved, ([, found]) => {
      for (const { lane, change, state, before = NEW_LANE } of saving) {
        if (this.#unsaved.get(lane) === change) this.#unsaved.delete(lane);
        const now = found.find((stored) => stored.lane === lane.name);
        this.#stored.set(lane, state.held_since === before.held_since ? state : (now ?? before));
        if (now?.held_since === state.held_since) this.#logChange(lane.name, before, state);
      }
    });
  }

  /**
   * Hands the paced lanes over, with their pace. The lanes in `awaited` have lines, so the next run needs to know when
   * they were last tried, when they last delivered and how fast they are. Call it only while nothing is queued or in
   * flight.
   */
  leave(awaited: Lane[], now: number): Operation {
    const withLines = new Set(awaited.flatMap(({ path }) => path));
    for (const [lane, stored] of this.#stored) {
      const { tried_at, not_before } = lane.state;
      const keepsPace = not_before > Math.max(now, stored.not_before);
      const workedLine = withLines.has(lane) && tried_at > stored.tried_at;
      if (workedLine) lane.state = { ...lane.state, latency_ms: Math.round(lane.pace.latencyMs ?? 0) };
      if (keepsPace || workedLine) this.#unsaved.set(lane, lane.state);
    }
    const worked = this.all.filter(({ worker }) => worker === "this run");
    const names = worked.map(({ name }) => name);
    return mapResult(leaveLanes(names, this.#lease), () => {
      for (const lane of worked) lane.worker = "nobody";
    });
  }

  /**
   * What this run has learned and not yet saved is newer than what is stored. A hold lasts for the rest of the run
   * unless its own probe ends it, so rows that an operator releases wait for the next tick and not for a stale answer.
   */
  #adopt(lane: Lane, found: StoredLane | undefined): void {
    const { lane: _, worked_by, ...state } = found ?? { ...NEW_LANE, lane: lane.name, worked_by: null };
    lane.worker = worked_by === null ? "nobody" : worked_by === this.#lease.runId ? "this run" : "another run";
    if (this.#unsaved.has(lane) || (isHeld(lane.state) && !isHeld(state))) return;
    this.#stored.set(lane, state);
    const latest = (field: "not_before" | "tried_at" | "succeeded_at") => Math.max(state[field], lane.state[field]);
    lane.state = {
      ...state,
      not_before: latest("not_before"),
      tried_at: latest("tried_at"),
      succeeded_at: latest("succeeded_at"),
    };
  }

  #logChange(lane: string, before: LaneState, after: LaneState): void {
    if (isHeld(before)) this.#log.write("destination.released", { lane, error_code: before.error_code });
    if (isHeld(after)) this.#log.write("destination.held", { lane, error_code: after.error_code ?? "" });
  }
}
