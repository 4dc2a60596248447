import type { ProbeRequest } from "../../store/queue/claim-rows.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Lanes } from "../lanes/lanes.ts";
import {
  afterFailedProbe,
  held,
  isFailing,
  isHeld,
  isInDoubt,
  isProbeDue,
  quotaHasReset,
  released,
  withNoRows,
} from "../lanes/state.ts";
import type { Workload } from "../lanes/workload.ts";
import type { Line, Lines } from "../lines/lines.ts";
import type { Scope } from "./scope.ts";

/**
 * Probes take rows from these places in turn, because the rows that a receiver rejects may be together in any one of
 * them.
 */
const PLACES: ProbeRequest["from"][] = ["back", "next_destination", "along", "front"];
const FRACTIONS = [1 / 2, 1 / 4, 3 / 4, 1 / 8, 5 / 8, 3 / 8, 7 / 8];
/** On a paused host each row costs a claim of its own. */
const MOST_SENDS_WHILE_PAUSED = 200;
const LEAST_URGENT = 2;
const PROBES_PER_CLAIM = 100;
/** A row that is claimed as a probe may turn out to have expired, or to be outside its window. */
const CLAIMS_PER_PROBE = 20;

export interface PlannedProbe {
  lane: Lane;
  request: ProbeRequest;
  /** No other line could supply a row. */
  isOnlyLine: boolean;
}

/** Chooses the rows that find out whether a failing lane works, and ends the holds that need no probe. */
export class Prober {
  readonly #scope: Scope;
  readonly #lanes: Lanes;
  readonly #lines: Lines;
  /** How many rows have been claimed for each lane since it had started this many requests. */
  readonly #claims = new Map<Lane, { started: number; count: number }>();

  constructor(scope: Scope, lanes: Lanes, lines: Lines) {
    this.#scope = scope;
    this.#lanes = lanes;
    this.#lines = lines;
  }

  /** A probe for each failing lane that needs one now, those first that have gone longest without. */
  choose(workload: Workload, most: number, now: number): PlannedProbe[] {
    if (this.#scope.leavesBacklog) return [];
    const isIdle = (lane: Lane) => lane.inFlight.length === 0 && workload.sends(lane, LEAST_URGENT) === 0;
    const ofFailures = [...linesToProbe(this.#lines.all, now)]
      .filter(([lane]) => this.#isDue(lane, now))
      .map(([lane, lines]) => planProbe(lane, lines));
    return [...ofFailures, ...(this.#scope.probe === "none" ? [] : probesOfPauses(this.#lines.all, now))]
      .filter(({ lane }) => isIdle(lane) && this.#claimsFor(lane) < CLAIMS_PER_PROBE)
      .sort((a, b) => a.lane.state.tried_at - b.lane.state.tried_at)
      .slice(0, Math.min(most, PROBES_PER_CLAIM));
  }

  /** Notes whether a probe found a row. If a lane in doubt has none left to try, it is held. */
  claimed({ lane, isOnlyLine }: PlannedProbe, found: boolean, now: number): void {
    const goesOn = found || isInDoubt(lane.state);
    this.#claims.set(lane, { started: lane.started, count: goesOn ? this.#claimsFor(lane) + 1 : Infinity });
    if (found || !isInDoubt(lane.state)) return;
    this.#lanes.update(lane, isOnlyLine ? held(lane.state, now) : afterFailedProbe(lane.state, now));
  }

  releaseResetQuotas(now: number): void {
    if (this.#scope.probe === "none") return;
    for (const lane of this.#lanes.all)
      if (quotaHasReset(lane.state, now)) this.#lanes.update(lane, released(lane.state));
  }

  /** Decides on the failing lanes that have no line. Call it last, when every row that waits has joined its line. */
  settleLanesWithoutRows(sawAllDueRows: boolean, now: number): void {
    const awaited = new Set(this.#lines.all.flatMap(({ lanes }) => lanes.flatMap(({ path }) => path)));
    for (const lane of this.#lanes.all.filter((one) => !awaited.has(one))) {
      if (isInDoubt(lane.state) && lane.started > 0) this.#lanes.update(lane, held(lane.state, now));
      else if (isHeld(lane.state) && sawAllDueRows && this.#scope.probe !== "none") {
        this.#lanes.update(lane, withNoRows(lane.state, now));
      }
    }
  }

  #isDue(lane: Lane, now: number): boolean {
    if (isInDoubt(lane.state)) return true;
    if (this.#scope.probe === "none") return false;
    return isProbeDue(lane.name, lane.state, now) || (this.#scope.probe === "all" && lane.started === 0);
  }

  #claimsFor(lane: Lane): number {
    const claims = this.#claims.get(lane);
    return claims?.started === lane.started ? claims.count : 0;
  }
}

/**
 * For each failing lane, the lines behind it. Those that another failure closes too are used only for want of others.
 */
function linesToProbe(lines: Line[], now: number): Map<Lane, Line[]> {
  const [clear, doublyClosed] = [new Map<Lane, Line[]>(), new Map<Lane, Line[]>()];
  for (const line of lines.filter(({ front }) => front !== null)) {
    for (const { path } of line.lanes) {
      const failing = path.filter(({ state }) => isFailing(state));
      const widest = failing.at(-1);
      if (!widest || path.some((lane) => lane.isClosed(now, { of: "failure", inTurn: false }))) continue;
      const byLane = failing.length === 1 ? clear : doublyClosed;
      if (!byLane.get(widest)?.push(line)) byLane.set(widest, [line]);
    }
  }
  return new Map([...doublyClosed, ...clear]);
}

function planProbe(lane: Lane, lines: Line[]): PlannedProbe {
  const { probes, probed, succeeded_at, failures } = lane.state;
  const line = (lines[probes % lines.length] as Line).name;
  const round = Math.floor(probes / lines.length);
  const place = PLACES[round % PLACES.length] as ProbeRequest["from"];
  // Looking along the line reads part of it, which a missing credential gives no reason for.
  const from = place === "along" && failures === 0 ? "back" : place;
  const along = FRACTIONS[Math.floor(round / PLACES.length) % FRACTIONS.length] as number;
  const request = { line, from, along, after: probed, deliveredAt: succeeded_at, mayRepeat: isHeld(lane.state) };
  return { lane, request, isOnlyLine: lines.length === 1 };
}

/** For each host that 429s have paused, a row for a URL other than the one that was last refused. */
function probesOfPauses(lines: Line[], now: number): PlannedProbe[] {
  return lines.flatMap(({ name, lanes: [lane], front }): PlannedProbe | [] => {
    if (lane?.name !== name || !front || lane.started >= MOST_SENDS_WHILE_PAUSED) return [];
    if (!lane.takesOtherDestinations(now) || (lane !== lane.provider && lane.provider.isClosed(now))) return [];
    const request = { line: name, along: 0, after: lane.state.probed, deliveredAt: 0, mayRepeat: true };
    return { lane, request: { ...request, from: "other_destination" }, isOnlyLine: true };
  });
}
