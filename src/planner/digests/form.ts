// Turns due items into digests. For the keys that have an item due, it first gives each new item its group (its key,
// topic and destinations in one spelling), and then moves every free item of the due groups into digest rows. Those are
// due at once, and are planned like any other row. Each item is grouped once and taken once, however many others share
// its key.

import { DIGEST_PREFIX, type Row } from "../../notification/row.ts";
import { type Operation, together, write } from "../../runtime/database.ts";
import type { Lease } from "../../runtime/lease.ts";
import { type Run, randomId } from "../../runtime/run.ts";
import { groupOf, textLimitOf } from "./group.ts";
import { type DigestPlan, type DueGroup, planDigests } from "./plan.ts";
import { ITEMS_PER_PAGE, insertDigests, readDueItems, readFreeItems, readUngrouped, saveGroups } from "./sql.ts";

/** Left for the rest of the run, so that it can plan and send the digests that it has formed. */
const CALLS_TO_LEAVE = 8;

type DueItem = Pick<Row, "id" | "digest" | "channels">;

/** Gives the ids of the new digests. If the run's time or calls run out, the rest of the items stay due. */
export async function formDigests(items: DueItem[], run: Run, lease: Lease): Promise<string[]> {
  if (items.length === 0) return [];
  const grouping = await group([...new Set(items.map(({ digest }) => digest ?? ""))], run, lease);
  if (!grouping) return [];
  const channels = new Map(items.map(({ id, channels }) => [id, channels]));
  const [, due] = await run.db.run(together(grouping, readDueItems([...channels.keys()], run.clock.now())));
  const groups = due.map((item) => ({ ...item, textLimit: textLimitOf(channels.get(item.id) ?? "[]") }));
  return take(groups, run, lease);
}

function mayGoOn({ budget }: Run, lease: Lease): boolean {
  return budget.remainingMs > 0 && budget.spareCalls > CALLS_TO_LEAVE && lease.lasts(0);
}

/** Gives the write that groups the last page, or nothing if it had to stop. */
async function group(keys: string[], run: Run, lease: Lease): Promise<Operation | undefined> {
  let saving = write();
  while (mayGoOn(run, lease)) {
    const [, { items, more }] = await run.db.run(together(saving, readUngrouped(keys)));
    const grouped = await Promise.all(items.map(async (alike) => ({ ...alike, group: await groupOf(alike) })));
    saving = saveGroups(grouped, lease);
    if (!more) return saving;
  }
  return undefined;
}

/** Each call inserts the digests of one page of items, and reads the next page. */
async function take(groups: DueGroup[], run: Run, lease: Lease): Promise<string[]> {
  const prefix = DIGEST_PREFIX + randomId();
  let named = 0;
  const nextId = () => `${prefix}-${String(++named).padStart(4, "0")}`;
  const formed: string[] = [];
  let plan: DigestPlan = { digests: [], unfinished: groups };
  while (plan.digests.length + plan.unfinished.length > 0 && mayGoOn(run, lease)) {
    const now = run.clock.now();
    const unfinished = plan.unfinished.map(({ digest_group }) => digest_group);
    const [, page] = await run.db.run(
      together(insertDigests(plan.digests, lease, now), readFreeItems(unfinished, now)),
    );
    formed.push(...plan.digests.map(({ id }) => id));
    plan = planDigests(plan.unfinished, page, page.length === ITEMS_PER_PAGE, nextId);
  }
  return formed;
}
