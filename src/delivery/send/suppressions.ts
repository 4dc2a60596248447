// Finds out which of a run's recipients are suppressed, at next to no calls of its own. Every call that the run makes
// anyway looks up the sends that have been queued since the last one, and asks whether any suppression is new. If one
// is, the queued sends are looked up again. With no suppressions at all, nothing is looked up.

import { type Call, mapResult, type Operation, together } from "../../runtime/database.ts";
import { recipientsOf } from "../../sends/suppression.ts";
import { findSuppressions, latestSuppression, type SuppressionRow } from "../../store/suppressions.ts";
import { routesReplacedBy } from "../rules/fallback.ts";
import type { Send, SendQueue } from "./queue.ts";

export class Suppressions {
  readonly #queue: SendQueue;
  /** When the latest suppression was made, or null if there are none. */
  #latest: number | null = null;
  #found = new WeakMap<Send["destination"], SuppressionRow[]>();

  constructor(queue: SendQueue) {
    this.#queue = queue;
  }

  /** To be added to each of the run's calls. */
  refresh(): Operation<unknown> {
    const watching = mapResult(latestSuppression(), (latest) => {
      if (latest !== this.#latest) this.#found = new WeakMap();
      this.#latest = latest;
    });
    return together(watching, this.#lookUp(this.#latest === null ? [] : this.#unknown(this.#queue.sends)));
  }

  /** What may apply to each of these sends. It makes a call only if no earlier one has looked them all up. */
  async of(sends: Send[], call: Call): Promise<SuppressionRow[][]> {
    if (this.#latest === null) return sends.map(() => []);
    if (this.#unknown(sends).length > 0) return call(this.#lookUp(sends));
    return sends.map(({ destination }) => this.#found.get(destination) ?? []);
  }

  #unknown(sends: Send[]): Send[] {
    return sends.filter(({ destination }) => !this.#found.has(destination));
  }

  #lookUp(sends: Send[]): Operation<SuppressionRow[][]> {
    const recipients = sends.map((send) => [send.route, ...routesReplacedBy(send)].flatMap(recipientsOf));
    return mapResult(findSuppressions([...new Set(recipients.flat())]), (rows) => {
      const byAddress = new Map<string, SuppressionRow[]>();
      for (const row of rows)
        byAddress.set(row.address.toLowerCase(), [...(byAddress.get(row.address.toLowerCase()) ?? []), row]);
      return sends.map(({ destination }, index) => {
        const found = recipients[index]?.flatMap((address) => byAddress.get(address.toLowerCase()) ?? []) ?? [];
        this.#found.set(destination, found);
        return found;
      });
    });
  }
}
