import { DAY } from "../../src/schedule/time.ts";
import { atMost, type Scenario, stated } from "../figure.ts";
import type { Rows, Usage } from "../harness/database.ts";
import { EMAIL, SLACK, webhookTo } from "../harness/destinations.ts";
import { once } from "../harness/once.ts";
import { type Receiver, startReceiver } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const MOST_PRUNING_TICKS = 240;
const DATABASE_LIMIT_BYTES = 10e9;
const RETENTION_DAYS = 30;

/** What one notification uses, from its insert to the pruning of its record, with its share of the ticks' own use. */
interface Lifetime extends Usage {
  bytesKept: number;
}

function measureLifetime(rowsFor: (receiver: Receiver) => Rows, vars = {}): Promise<Lifetime> {
  return withRig({ vars }, async ({ db, tick, receiver }) => {
    const rows = rowsFor(await receiver(0));
    const bytesBefore = await db.sizeInBytes();
    const steps: Usage[] = [await db.insert(rows), await tick()];
    while ((await db.count("notifications WHERE next_fire_at")) > 0) steps.push(await tick());
    const delivered = await db.count("delivery_log WHERE outcome = 'delivered' AND channel <> 'duebell.outcomes'");
    if (delivered !== rows.count) throw new Error(`${delivered} of ${rows.count} were delivered`);
    const bytesKept = (await db.sizeInBytes()) - bytesBefore;

    steps.push(await tick(Date.now() + 31 * DAY));
    for (let ticks = 1; (await db.count("delivery_log")) + (await db.count("duebell_sent")) > 0; ticks++) {
      if (ticks === MOST_PRUNING_TICKS) throw new Error(`${ticks} ticks did not prune the records`);
      steps.push(await tick());
    }
    const each = (field: keyof Usage) => steps.reduce((sum, step) => sum + step[field], 0) / delivered;
    return { rowsRead: each("rowsRead"), rowsWritten: each("rowsWritten"), bytesKept: bytesKept / delivered };
  });
}

const webhooks =
  (count: number, columns = {}) =>
  (receiver: Receiver) => ({ count, channels: webhookTo(receiver), columns });

export const webhookLifetime = once(() => measureLifetime(webhooks(2000)));

async function withOutcomeEvents(): Promise<Lifetime> {
  const app = await startReceiver(0);
  const lifetime = await measureLifetime(webhooks(2000), { OUTCOME_WEBHOOK_URL: app.url }).finally(app.close);
  if (new Set(app.accepted).size !== 2000) throw new Error(`${app.accepted.length} of 2000 events arrived`);
  return lifetime;
}

export const cost: Scenario = async () => {
  const webhook = await webhookLifetime();
  const style = { decimals: 1 };
  const writes = async (label: string, lifetime: Promise<Lifetime>, less = 0) =>
    stated(label, (await lifetime).rowsWritten - less, style);
  const extra = (label: string, lifetime: Promise<Lifetime>) => writes(label, lifetime, webhook.rowsWritten);
  const labelled = await measureLifetime(webhooks(2000, { tag: "booking:{n}", user_id: "user-{n}", tenant: "acme" }));
  const recordsADay = DATABASE_LIMIT_BYTES / labelled.bytesKept / RETENTION_DAYS;
  return [
    atMost("Rows written for a webhook", webhook.rowsWritten, 18, style),
    atMost("The same in a backlog of 50,000", (await measureLifetime(webhooks(50_000))).rowsWritten, 18, style),
    await writes(
      "For an e-mail in a batch",
      measureLifetime(() => ({ count: 2000, channels: EMAIL })),
    ),
    await writes(
      "For a Slack message",
      measureLifetime(() => ({ count: 100, channels: SLACK, distinct: 5 })),
    ),
    await extra("More with `tag` and `user_id`", measureLifetime(webhooks(2000, { tag: "t{n}", user_id: "u{n}" }))),
    await extra("More with a `tenant`", measureLifetime(webhooks(2000, { tenant: "acme" }))),
    await extra("More with a sent copy", measureLifetime(webhooks(2000), { KEEP_SENT_DAYS: "7" })),
    await extra("More with an outcome event", withOutcomeEvents()),
    stated("Rows read for a webhook", webhook.rowsRead),
    stated("A record with a tag, a user and a tenant", labelled.bytesKept, { unit: " bytes" }),
    stated("Webhooks a day whose records of that size fill 10 GB in 30 days", Math.round(recordsADay / 1e4) * 1e4),
  ];
};
