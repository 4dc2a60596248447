import { comparePlaces, lanesOfLine, type Place } from "../../notification/line.ts";
import { mapResult, type Operation, together } from "../../runtime/database.ts";
import type { LeaseId } from "../../runtime/lease-statements.ts";
import { type Move, moveRows, readLines } from "../../store/queue/lines.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Lanes } from "../lanes/lanes.ts";

/** The rows in D1 that wait for the same lanes. */
export interface Line {
  name: string;
  lanes: Lane[];
  /** Null if live runs have claimed all of it. */
  front: Place | null;
  /** The number of the last claim that took from it, so that lines take turns. */
  lastClaim: number;
}

/** What a run knows of the lines in D1: which there are and who is at the front, but not their length. */
export class Lines {
  readonly #lanes: Lanes;
  readonly #byName = new Map<string, Line>();
  readonly #byLane = new Map<Lane, Set<Line>>();
  /** The lines that rows have joined since the latest read was asked for, which it may therefore have missed. */
  #joined = new Set<string>();
  /** By the line that they move rows to. */
  readonly #moves = new Map<string, Move>();

  constructor(lanes: Lanes) {
    this.#lanes = lanes;
  }

  get all(): Line[] {
    return [...this.#byName.values()];
  }

  has(lane: Lane): boolean {
    return this.#byLane.has(lane);
  }

  /**
   * Where a send on `own` has to wait, if it has to: on the narrowest of its lanes that is closed, is full, or has
   * a line of rows that are at least as urgent. Rows for one lane stay in one line, which keeps them in order.
   */
  laneToWaitOn(own: Lane, rank: number, now: number, isFull: (lane: Lane) => boolean): Lane | undefined {
    const blocked = own.path.find((lane) => lane.isClosed(now) || this.#isAhead(lane, rank) || isFull(lane));
    if (!blocked) return undefined;
    return this.has(own) ? own : blocked;
  }

  /** Notes that a row for `destination` is being put in a line. */
  join(name: string, place: Place, destination: string): void {
    const isNew = !this.#byName.has(name);
    const line = this.#add(name);
    if (!line.front || comparePlaces(place, line.front) < 0) line.front = place;
    this.#joined.add(name);

    // A Slack channel's rows wait in the workspace's line until the channel itself is what holds them up. Then all
    // of them move to a line of its own, so that they stay in order and other channels get past.
    const [lane] = line.lanes;
    if (isNew && lane?.name === name && lane.spec.serial && lane !== lane.provider && this.has(lane.provider)) {
      this.#moves.set(name, { from: lane.provider.name, to: name, destination });
    }
  }

  get hasMoves(): boolean {
    return this.#moves.size > 0;
  }

  /** Moves rows between lines as `join` has found necessary. Gives the lines that it touches beside the operation. */
  move(lease: LeaseId): { names: string[]; operation: Operation<unknown> } {
    const moves = [...this.#moves.values()];
    const operations = moves.map((move) =>
      mapResult(moveRows(move, lease), (done) => done && this.#moves.delete(move.to)),
    );
    return { names: moves.flatMap(({ from, to }) => [from, to]), operation: together(...operations) };
  }

  /** Reads these lines again, or all that there are. */
  read(names?: string[]): Operation {
    const joined = new Set<string>();
    this.#joined = joined;
    return mapResult(readLines(names), (found) => {
      const fronts = new Map(found.map(({ name, front }) => [name, front]));
      for (const name of new Set([...(names ?? this.#byName.keys()), ...fronts.keys()])) {
        const front = fronts.get(name);
        if (joined.has(name)) continue;
        if (front === undefined) this.#remove(name);
        else this.#add(name).front = front;
      }
    });
  }

  #isAhead(lane: Lane, rank: number): boolean {
    return [...(this.#byLane.get(lane) ?? [])].some(({ front }) => front !== null && front.rank <= rank);
  }

  #add(name: string): Line {
    const known = this.#byName.get(name);
    if (known) return known;
    const line = { name, lanes: lanesOfLine(name).map((lane) => this.#lanes.get(lane)), front: null, lastClaim: 0 };
    this.#byName.set(name, line);
    for (const lane of line.lanes) this.#byLane.set(lane, (this.#byLane.get(lane) ?? new Set()).add(line));
    return line;
  }

  #remove(name: string): void {
    const line = this.#byName.get(name);
    if (!line) return;
    this.#byName.delete(name);
    for (const lane of line.lanes) {
      const lines = this.#byLane.get(lane);
      lines?.delete(line);
      if (lines?.size === 0) this.#byLane.delete(lane);
    }
  }
}
