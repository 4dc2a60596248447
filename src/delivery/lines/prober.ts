// A failing lane sends one row at a time, as a probe. A lane in doubt is probed at once, and a held one when it is due.
// Probes come from each of its lines in turn: from the back, from somewhere between, and from the front. The rows that a
// receiver refuses tend to be together, so probes from the front alone could fail for hours while it works.

import type { Scope } from "../../sends/scope.ts";
import type { ProbeRequest } from "../../store/queue/claim-rows.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Lanes } from "../lanes/lanes.ts";
import {
  afterFailedProbe,
  doubtConfirmed,
  isHeld,
  isInDoubt,
  isProbeDue,
  isThrottling,
  withNoRows,
} from "../lanes/state.ts";
import type { Line } from "./lines.ts";
import { groupBy } from "./share.ts";
import type { Probe } from "./turns.ts";

/** A row that is claimed as a probe may turn out to have expired, or to be outside its window. */
const CLAIMS_PER_PROBE = 20;
const BACK = { fromBack: true, along: 0 };
const FRONT = { fromBack: false, along: 0 };

export interface PlannedProbe extends Probe {
  /** How many lines the lane has. */
  among: number;
}

export class Prober {
  readonly #scope: Scope;
  readonly #lanes: Lanes;
  /** For each lane, how many rows have been claimed as probes since its last request, which was its `started`th. */
  readonly #claims = new Map<Lane, { started: number; count: number }>();

  constructor(scope: Scope, lanes: Lanes) {
    this.#scope = scope;
    this.#lanes = lanes;
  }

  /** A probe for each failing lane that needs one now. `busy` are the lanes that have one queued. */
  choose(lines: Line[], busy: Set<Lane>, now: number): PlannedProbe[] {
    const failing = lines.filter(
      ({ lane }) => (lane.isFailing || lane.provider.isFailing) && !lane.closedBy(now, true),
    );
    const byLane = groupBy(failing, ({ lane }) => (lane.provider.isFailing ? lane.provider : lane));
    return [...byLane].flatMap(([of, all]) => {
      if (busy.has(of) || of.inFlight.length > 0 || !this.#isDue(of, now)) return [];
      // A line whose own lane fails too says little about its provider.
      const clear = all.filter(({ lane }) => lane === of || !lane.isFailing);
      const among = clear.length > 0 ? clear : all;
      return { of, line: among[of.state.probes % among.length] as Line, among: among.length };
    });
  }

  /** Notes whether a probe found a row. A lane in doubt that has none left to try is held or paused. */
  claimed({ of, among }: PlannedProbe, found: boolean, now: number): void {
    const wasInDoubt = isInDoubt(of.state);
    this.#claims.set(of, { started: of.started, count: found || wasInDoubt ? this.#claimsFor(of) + 1 : Infinity });
    if (!found && wasInDoubt) this.#lanes.update(of, (among === 1 ? doubtConfirmed : afterFailedProbe)(of.state, now));
  }

  /** Decides on the failing lanes as the run ends. `awaited` are those that have lines. */
  finish(awaited: Set<Lane>, knowsAllLines: boolean, now: number): void {
    for (const lane of this.#lanes.all) {
      const { state } = lane;
      const hasNoRows = !awaited.has(lane);
      // A doubt from failures is stored, and the next run goes on with it. One from 429s is not.
      if (isThrottling(state) || (isInDoubt(state) && hasNoRows && lane.started > 0))
        this.#lanes.update(lane, doubtConfirmed(state, now));
      // A tenant's own hold troubles nobody, and its age tells the app how long the endpoint has been down.
      else if (isHeld(state) && !lane.isOwn && hasNoRows && knowsAllLines && this.#scope.tick)
        this.#lanes.update(lane, withNoRows(state, now));
    }
  }

  #isDue(lane: Lane, now: number): boolean {
    if (this.#claimsFor(lane) >= CLAIMS_PER_PROBE) return false;
    const isAskedFor = this.#scope.tick === "by hand" && lane.started === 0;
    return isInDoubt(lane.state) || isAskedFor || isProbeDue(lane.name, lane.state, now);
  }

  #claimsFor(lane: Lane): number {
    const claims = this.#claims.get(lane);
    return claims?.started === lane.started ? claims.count : 0;
  }
}

/** Where in its line to look for a probe. */
export function whereToLook({
  of: { state },
  among,
}: PlannedProbe): Omit<ProbeRequest, "rank" | "lane" | "tenant" | "paced"> {
  const round = Math.floor(state.probes / among);
  // Steps of the golden ratio spread evenly.
  const between = { fromBack: round % 2 === 1, along: (Math.ceil(round / 3) * 0.618) % 1 };
  const { fromBack, along } = [BACK, between, FRONT][round % 3] ?? BACK;
  return {
    fromBack,
    // A refused credential is refused for every row alike.
    along: state.refusal === null ? along : undefined,
    avoid: state.failed_for,
    // A URL that has asked for a pause gets it.
    onlyOthers: isThrottling(state),
    deliveredAt: state.succeeded_at,
    mayRepeat: isHeld(state),
  };
}
