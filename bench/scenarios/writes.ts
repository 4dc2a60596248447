import { DAY } from "../../src/schedule/time.ts";
import { atMost, type Scenario, stated } from "../figure.ts";
import type { Rows, Usage } from "../harness/database.ts";
import { EMAIL, SLACK, webhookTo } from "../harness/destinations.ts";
import { once } from "../harness/once.ts";
import type { Receiver } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const MOST_PRUNING_TICKS = 240;

/** What one notification uses, from its insert to the pruning of its record, with its share of the ticks' own use. */
export interface Lifetime extends Usage {
  name: string;
  bytesKept: number;
}

export function measureLifetime(name: string, rowsFor: (receiver: Receiver) => Rows, vars = {}): Promise<Lifetime> {
  return withRig({ vars }, async ({ db, tick, receiver }) => {
    const rows = rowsFor(await receiver(0));
    const bytesBefore = await db.sizeInBytes();
    const steps: Usage[] = [await db.insert(rows), await tick()];
    while ((await db.count("notifications WHERE next_fire_at")) > 0) steps.push(await tick());
    const delivered = await db.count("delivery_log WHERE outcome = 'delivered' AND channel <> 'duebell.outcomes'");
    if (delivered !== rows.count) throw new Error(`${name}: ${delivered} of ${rows.count} were delivered`);
    const bytesKept = (await db.sizeInBytes()) - bytesBefore;

    steps.push(await tick(Date.now() + 31 * DAY));
    for (let ticks = 1; (await db.count("delivery_log")) > 0; ticks++) {
      if (ticks === MOST_PRUNING_TICKS) throw new Error(`${name}: ${ticks} ticks did not prune the records`);
      steps.push(await tick());
    }
    const each = (field: keyof Usage) => steps.reduce((sum, step) => sum + step[field], 0) / delivered;
    return { name, rowsRead: each("rowsRead"), rowsWritten: each("rowsWritten"), bytesKept: bytesKept / delivered };
  });
}

export const webhookLifetime = once(() =>
  measureLifetime("Webhook", (receiver) => ({ count: 2000, channels: webhookTo(receiver) })),
);

/** Most of these wait in line, for up to five ticks. */
const backlogLifetime = () =>
  measureLifetime("Webhook in a backlog", (receiver) => ({ count: 50_000, channels: webhookTo(receiver) }));

export const otherLifetimes = once(() =>
  Promise.all([
    measureLifetime("Batched e-mail", () => ({ count: 2000, channels: EMAIL })),
    measureLifetime("Slack message", () => ({ count: 100, channels: SLACK, distinct: 5 })),
    measureLifetime("Webhook with `tag` and `user_id`", (receiver) => ({
      count: 2000,
      channels: webhookTo(receiver),
      columns: { tag: "booking-{n}", user_id: "user-{n}" },
    })),
  ]),
);

export const writes: Scenario = async () => [
  atMost("Webhook: rows written", (await webhookLifetime()).rowsWritten, 7.1, { decimals: 2 }),
  atMost("Webhook in a backlog of 50,000: rows written", (await backlogLifetime()).rowsWritten, 12, { decimals: 2 }),
  ...(await otherLifetimes()).map(({ name, rowsWritten }) =>
    stated(`${name}: rows written`, rowsWritten, { decimals: 2 }),
  ),
];
