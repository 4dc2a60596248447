import type { Lane } from "../../channels/channel.ts";
import type { Outcome } from "../../channels/outcome.ts";
import { mapResult, type Operation, together } from "../../runtime/database.ts";
import type { LeaseId } from "../../runtime/lease-statements.ts";
import type { Run } from "../../runtime/run.ts";
import { leaveLanes, loadLanes, saveLanes } from "../../store/queue/lanes.ts";
import type { Route } from "../rules/destinations.ts";
import type { Send } from "../rules/occurrence.ts";
import { Gate } from "./lane.ts";

/** The gates that a run has open: loaded from D1 as sends need them, and saved as they learn. It decides on holds. */
export class Gates {
  readonly #run: Run;
  readonly #lease: LeaseId;
  readonly #mayProbe: boolean;
  readonly #gates = new Map<string, Gate>();
  readonly #unsaved = new Set<Gate>();
  /** The paced lanes that this run alone is working, which is how pacing holds across runs. */
  readonly #worked = new Set<string>();
  readonly #probed = new Set<string>();

  constructor(run: Run, lease: LeaseId, mayProbe: boolean) {
    this.#run = run;
    this.#lease = lease;
    this.#mayProbe = mayProbe;
  }

  get worksPacedLanes(): boolean {
    return this.#worked.size > 0;
  }

  get hasUnsaved(): boolean {
    return this.#unsaved.size > 0;
  }

  /** Undefined if every lane on these routes is known. A gate that is idle and has not been answering is read again. */
  load(routes: Route[]): Operation | undefined {
    const lanes = new Map<string, Lane>();
    const paced = new Set<string>();
    for (const route of routes) {
      for (const lane of route.lanes) if (!this.#isFresh(lane)) lanes.set(lane.name, lane);
      const provider = route.lanes.at(-1);
      if (provider?.spacingMs && lanes.has(provider.name)) paced.add(provider.name);
    }
    if (lanes.size === 0) return undefined;

    return mapResult(loadLanes([...lanes.keys()], [...paced], this.#lease), (states) => {
      const stored = new Map(states.map((state) => [state.lane, state]));
      for (const [name, lane] of lanes) {
        const ours = stored.get(name)?.worked_by === this.#lease.runId;
        if (ours) this.#worked.add(name);
        this.#gates.set(name, new Gate(lane, stored.get(name), paced.has(name) && !ours));
      }
    });
  }

  /** Call once `load` has run for the route. */
  on(route: Route): Gate[] {
    return route.lanes.flatMap(({ name }) => this.#gates.get(name) ?? []);
  }

  save(): Operation {
    const gates = [...this.#unsaved];
    this.#unsaved.clear();
    for (const gate of gates) gate.unsaved = false;
    return saveLanes(
      gates.map(({ state }) => state),
      this.#lease,
    );
  }

  /** Hands the paced lanes over, with their pace. Call it only while nothing is queued or in flight. */
  leave(): Operation<unknown> {
    const now = this.#run.clock.now();
    for (const gate of this.#gates.values()) if (gate.state.not_before > now && !gate.busy) this.#unsaved.add(gate);
    const leaving = together(this.save(), leaveLanes([...this.#worked], this.#lease));
    this.#gates.clear();
    this.#worked.clear();
    return leaving;
  }

  /** Marks one send on each held lane as its probe: that for the destination after the one probed last. */
  chooseProbes(sends: Send[]): void {
    if (!this.#mayProbe) return;
    const now = this.#run.clock.now();
    const candidates = sends.flatMap((send) => {
      const held = send.gates.filter((gate) => gate.held);
      const last = held.at(-1)?.state.probed;
      if (last === undefined || send.gates.some((gate) => gate.refusal(now, true))) return [];
      return { send, held, turn: `${send.destination.id > last ? 0 : 1}${send.destination.id}` };
    });
    for (const { send, held } of candidates.sort((a, b) => (a.turn < b.turn ? -1 : Number(a.turn > b.turn)))) {
      if (held.some(({ lane }) => this.#probed.has(lane.name))) continue;
      send.probe = true;
      for (const gate of held) {
        this.#probed.add(gate.lane.name);
        gate.state.probed = send.destination.id;
        this.#unsaved.add(gate);
      }
    }
  }

  /** Teaches a request's gates its outcome. Answers whether that released a lane. */
  learn({ gates, probe }: Send, outcome: Outcome, size: number, durationMs: number): boolean {
    const now = this.#run.clock.now();
    const [own, provider] = [gates[0], gates.at(-1)];
    if (!own || !provider) return false;
    const released = outcome.kind === "delivered" ? gates.filter((gate) => gate.held) : [];

    // A failed probe says nothing new about a lane that is not held. A 429 is the nearest paced lane's to sit out.
    const concerned =
      outcome.kind === "deferred"
        ? [gates.find(({ lane }) => lane.spacingMs) ?? own]
        : gates.filter((gate) => !probe || gate.held);
    for (const gate of concerned) gate.observe(outcome, size, durationMs, now);

    if (outcome.kind === "delivered") provider.noteSuccess(now);
    for (const gate of released) this.#release(gate);
    if (outcome.kind === "deferred" && outcome.hold) {
      this.#hold(outcome.hold === "own" ? own : provider, outcome.code, outcome.retryAfterMs);
    } else if (outcome.kind === "failed" && outcome.cause === "lane") {
      const culprit = gates.find((gate) => gate.deservesHold);
      if (culprit) this.#hold(culprit, outcome.code);
      // The run of failures is explained by one lane, so it no longer counts against the provider.
      if (culprit && culprit !== provider) provider.state.failures = 0;
    }

    for (const gate of gates) if (gate.unsaved || probe) this.#unsaved.add(gate);
    return released.length > 0;
  }

  #hold(gate: Gate, code: string, noProbeForMs = 0): void {
    if (!gate.held) this.#run.log.write("destination.held", { lane: gate.lane.name, error_code: code });
    gate.hold(code, this.#run.clock.now(), noProbeForMs);
    this.#probed.add(gate.lane.name);
  }

  #release(gate: Gate): void {
    this.#run.log.write("destination.released", { lane: gate.lane.name, error_code: gate.state.error_code });
    gate.release();
  }

  #isFresh({ name }: Lane): boolean {
    const gate = this.#gates.get(name);
    return gate !== undefined && (!gate.idle || (gate.latencyMs !== undefined && !gate.held));
  }
}
