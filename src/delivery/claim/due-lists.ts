import type { Lane } from "../lanes/lane.ts";
import type { Routing } from "./routing.ts";

/** A due row that a run has read, and neither claimed nor parked. Nothing has been written to it. */
export interface Listed extends Pick<Routing, "parkAs"> {
  id: string;
  revision: number;
  updated_at: number;
  occurrence_at: number;
  expiresAt: number;
  bytes: number;
}

/** Listed rows of one priority that go to the same lanes, oldest first. */
export interface DueList {
  key: string;
  /** None for the rows that must be claimed to find out what they need. */
  lanes: Lane[];
  rank: number;
  rows: Listed[];
  /** The number of the last claim that took from it, so that lists take turns. */
  lastClaim: number;
}

/** The due rows that a run knows of, by lane. */
export class DueLists {
  readonly #byKey = new Map<string, DueList>();
  readonly #byId = new Map<string, Listed>();

  get all(): DueList[] {
    return [...this.#byKey.values()];
  }

  get listCount(): number {
    return this.#byKey.size;
  }

  /** Whether it has the row as the row is now. The entry for an earlier revision stays, and does no harm. */
  has({ id, revision, updated_at }: Pick<Listed, "id" | "revision" | "updated_at">): boolean {
    const known = this.#byId.get(id);
    return known?.revision === revision && known.updated_at === updated_at;
  }

  /** Answers false, and adds nothing, if the list already has `most` rows. */
  add(row: Listed, rank: number, lanes: Lane[], most = Infinity): boolean {
    const key = JSON.stringify([rank, ...lanes.map(({ name }) => name)]);
    const list = this.#byKey.get(key) ?? { key, lanes, rank, rows: [], lastClaim: 0 };
    if (list.rows.length >= most) return false;
    list.rows.push(row);
    this.#byKey.set(key, list);
    this.#byId.set(row.id, row);
    return true;
  }

  /** Rows are read in the order in which they came due, which after a retry or a window is not that of their age. */
  putInOrder(): void {
    for (const { rows } of this.#byKey.values()) rows.sort((a, b) => a.occurrence_at - b.occurrence_at);
  }

  /** Takes rows from the front of a list. */
  take(list: DueList, count: number): Listed[] {
    const rows = list.rows.splice(0, count);
    for (const row of rows) if (this.#byId.get(row.id) === row) this.#byId.delete(row.id);
    if (list.rows.length === 0) this.#byKey.delete(list.key);
    return rows;
  }
}

export function countRows(lists: DueList[]): number {
  return lists.reduce((sum, { rows }) => sum + rows.length, 0);
}
