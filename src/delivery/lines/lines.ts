import { type LineKey, RANKS } from "../../notification/line.ts";
import { mapResult, type Operation } from "../../runtime/database.ts";
import { findLines, type Stretch } from "../../store/queue/lines.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Lanes } from "../lanes/lanes.ts";

/** Finding the lines costs a few reads for each, so with very many it is done less often. */
export const MS_PER_LINE = 20;
/** A request that sends its own rows is not worth a search through a lane's every tenant. */
const LINES_FOR_A_REQUEST = 200;

/** One tenant's rows of one priority that wait for a lane. */
export interface Line {
  rank: number;
  lane: Lane;
  tenant: string;
  /** It has a row that already counts against this run's limit on rows. */
  hasCountedRows: boolean;
  /** The `version` at which a row last joined it. */
  joinedVersion: number;
}

/** What a run knows of the lines in D1: which there are, but not their length. Those that have had a turn go last. */
export class Lines {
  readonly #lanes: Lanes;
  readonly #most: number;
  readonly #byKey = new Map<string, Line>();
  /** For a run that looks only at the lanes of its own rows: the least urgent rank that it has on each. */
  readonly #ownLanes: Map<string, number> | undefined;
  /** For each rank, when its lines were last searched for, and how many were found. */
  readonly #searches = RANKS.map(() => ({ at: -Infinity, found: 0 }));
  /** Rises as rows join. A call that was put together at an earlier version may have missed them. */
  version = 0;
  /** A row has brought in a lane or a rank that no search has covered, so other rows may be ahead of it. */
  hasUnsearchedLane = false;
  /** There may be lines that there was no room to keep. */
  mayBeIncomplete = false;

  /** It keeps up to `most` lines from a search, and as many again that rows join. */
  constructor(lanes: Lanes, most: number, onlyOwnLanes: boolean) {
    this.#lanes = lanes;
    this.#most = most;
    this.#ownLanes = onlyOwnLanes ? new Map() : undefined;
  }

  get all(): Line[] {
    return [...this.#byKey.values()];
  }

  /** Notes that a row is in a line, or will be after the next call. */
  join(key: LineKey, isCounted = false): Line | undefined {
    if (this.#ownLanes && key.rank > (this.#ownLanes.get(key.lane) ?? -1)) {
      this.#ownLanes.set(key.lane, key.rank);
      this.hasUnsearchedLane = true;
    }
    const isLeftOut = this.#byKey.size >= 2 * this.#most && !isCounted && !this.#byKey.has(keyOf(key));
    this.mayBeIncomplete ||= isLeftOut;
    if (isLeftOut) return undefined;
    const line = this.#add(key);
    line.joinedVersion = ++this.version;
    line.hasCountedRows ||= isCounted;
    return line;
  }

  /** A line that has had its turn goes to the back. If a call made at `version` found nothing more in it, it is forgotten. */
  hadTurn(line: Line, emptyAt?: number): void {
    const key = keyOf({ ...line, lane: line.lane.name });
    this.#byKey.delete(key);
    if (emptyAt === undefined || line.joinedVersion > emptyAt) this.#byKey.set(key, line);
  }

  /** Finds the lines anew, as far as it is time to: other runs add rows and take them. */
  search(now: number, isForced: boolean): Operation {
    const isTime = ({ at, found }: { at: number; found: number }) =>
      isForced || this.hasUnsearchedLane || now - at >= found * MS_PER_LINE;
    const ranks = RANKS.filter((rank) => isTime(this.#searches[rank] as { at: number; found: number }));
    const stretches = ranks.flatMap((rank): Stretch[] =>
      this.#ownLanes ? [...this.#ownLanes].flatMap(([lane, own]) => (rank <= own ? { rank, lane } : [])) : [{ rank }],
    );
    const { version } = this;
    this.hasUnsearchedLane = false;
    const most = this.#ownLanes && LINES_FOR_A_REQUEST;
    return mapResult(findLines({ stretches, most }, this.#most), (found) => {
      const keys = new Set(found.map(keyOf));
      for (const [key, { rank, joinedVersion }] of this.#byKey) {
        if ((ranks as number[]).includes(rank) && !keys.has(key) && joinedVersion <= version) this.#byKey.delete(key);
      }
      for (const key of found) this.#add(key);
      for (const rank of ranks)
        this.#searches[rank] = { at: now, found: found.filter((key) => key.rank === rank).length };
      if (ranks.length === RANKS.length) this.mayBeIncomplete = found.length === this.#most;
    });
  }

  #add(key: LineKey): Line {
    const line = this.#byKey.get(keyOf(key)) ?? {
      ...key,
      lane: this.#lanes.get(key.lane),
      hasCountedRows: false,
      joinedVersion: 0,
    };
    this.#byKey.set(keyOf(key), line);
    this.#lanes.noteTenant(line.lane, key.tenant);
    return line;
  }
}

function keyOf({ rank, lane, tenant }: LineKey): string {
  return `${rank}${lane}\0${tenant}`;
}
