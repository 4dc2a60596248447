// Turns due items into digests. For the keys that have an item due, it first gives each new item its group (its key,
// topic and destinations in one spelling), and then moves every free item of the due groups into digest rows. Those are
// due at once, and are claimed like any other row. Each item is grouped once and taken once, however many others share
// its key.

import { DIGEST_PREFIX, type Row } from "../notification/row.ts";
import { groupOf, textLimitOf } from "../planner/digests/group.ts";
import { type DigestPlan, type DueGroup, planDigests } from "../planner/digests/plan.ts";
import {
  ITEMS_PER_PAGE,
  insertDigests,
  readDueItems,
  readFreeItems,
  readUngrouped,
  saveGroups,
} from "../planner/digests/sql.ts";
import type { Clock } from "../runtime/clock.ts";
import { type Call, type Operation, together, write } from "../runtime/database.ts";
import type { LeaseId } from "../runtime/lease-statements.ts";
import { randomId } from "../runtime/run.ts";

const DUE_ITEMS_PER_ROUND = 500;

type Candidate = Pick<Row, "id" | "digest" | "topic" | "tenant" | "channels">;

export class Gatherer {
  readonly #lease: LeaseId;
  readonly #clock: Clock;
  readonly #call: Call;
  /** One due item for each way in which a group has been written. */
  readonly #due = new Map<string, Candidate>();
  #busy = false;

  constructor(lease: LeaseId, clock: Clock, call: Call) {
    this.#lease = lease;
    this.#clock = clock;
    this.#call = call;
  }

  get hasWork(): boolean {
    return this.#due.size > 0;
  }

  get canStart(): boolean {
    return this.hasWork && !this.#busy;
  }

  add({ id, digest, topic, tenant, channels }: Candidate): void {
    const spelling = JSON.stringify([digest, topic, tenant, channels]);
    if (!this.#due.has(spelling)) this.#due.set(spelling, { id, digest, topic, tenant, channels });
  }

  /**
   * Forms the digests of some of the due items. It stops early once `mayGoOn` is false, and the rest stay as they are.
   */
  async gather(mayGoOn: () => boolean, onFormed: (ids: string[]) => void): Promise<void> {
    this.#busy = true;
    const round = [...this.#due].slice(0, DUE_ITEMS_PER_ROUND);
    const due = new Map(round.map(([, item]) => [item.id, item]));
    const grouping = await this.#group([...new Set(round.map(([, { digest }]) => digest ?? ""))], mayGoOn);
    if (grouping) {
      const [, items] = await this.#call(together(grouping, readDueItems([...due.keys()], this.#clock.now())));
      const groups = items.map((item) => ({ ...item, textLimit: textLimitOf(due.get(item.id)?.channels ?? "[]") }));
      await this.#take(groups, mayGoOn, onFormed);
    }
    // What is left over when the run ends tells the tick that it was cut short.
    if (mayGoOn()) for (const [spelling] of round) this.#due.delete(spelling);
    this.#busy = false;
  }

  /** Gives the write that groups the last page, or nothing if it had to stop. */
  async #group(keys: string[], mayGoOn: () => boolean): Promise<Operation | undefined> {
    let saving = write();
    while (mayGoOn()) {
      const [, { items, more }] = await this.#call(together(saving, readUngrouped(keys)));
      const grouped = await Promise.all(items.map(async (alike) => ({ ...alike, group: await groupOf(alike) })));
      saving = saveGroups(grouped, this.#lease);
      if (!more) return mayGoOn() ? saving : undefined;
    }
    return undefined;
  }

  /** Each call inserts the digests of one page of items, and reads the next page. */
  async #take(groups: DueGroup[], mayGoOn: () => boolean, onFormed: (ids: string[]) => void): Promise<void> {
    const prefix = DIGEST_PREFIX + randomId();
    let formed = 0;
    const nextId = () => `${prefix}-${String(++formed).padStart(4, "0")}`;
    let plan: DigestPlan = { digests: [], unfinished: groups };
    while (plan.digests.length + plan.unfinished.length > 0 && mayGoOn()) {
      const now = this.#clock.now();
      const reading = readFreeItems(
        plan.unfinished.map(({ digest_group }) => digest_group),
        now,
      );
      const [, page] = await this.#call(together(insertDigests(plan.digests, this.#lease, now), reading));
      if (plan.digests.length > 0) onFormed(plan.digests.map(({ id }) => id));
      plan = planDigests(plan.unfinished, page, page.length === ITEMS_PER_PAGE, nextId);
    }
  }
}
