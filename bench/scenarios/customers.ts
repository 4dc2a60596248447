import { atMost, exactly, type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const CUSTOMERS = 3000;
const MOST_TICKS = 10;
const A_MINUTE = 5000;

const ticksForWebhooks = () =>
  withRig({ vars: { HOOKS: "customers" } }, async ({ db, tick, receiver }) => {
    const { url, accepted } = await receiver(100);
    const channels = [{ type: "webhook", url, secret: "customer-{n}" }];
    await db.insert({ count: CUSTOMERS, channels, columns: { tenant: "customer-{n}" } });
    let ticks = 0;
    for (; (await db.count("notifications")) > 0 && ticks < MOST_TICKS; ticks++) await tick();
    requireOnceEach(accepted, CUSTOMERS);
    return ticks;
  });

const preparedInOneTick = () =>
  withRig({ vars: { HOOKS: "prepare" } }, async ({ db, tick, providers }) => {
    await db.insert({ count: 10_000, channels: EMAIL });
    await tick();
    return providers.resend.emails.filter(({ subject }) => String(subject).startsWith("Prepared")).length;
  });

const eventsLeft = () =>
  withRig({ vars: { HOOKS: "customers" } }, async ({ db, tick }) => {
    for (let minute = 0; minute < 3; minute++) {
      await db.insert({ count: A_MINUTE, channels: EMAIL });
      await tick();
    }
    return 3 * A_MINUTE - (await db.count("delivery_log WHERE channel = 'duebell.outcomes' AND outcome = 'delivered'"));
  });

const readsForPage = (records: number) =>
  withRig({}, async ({ db, operate }) => {
    for (let first = 0; first < records; first += 50_000) {
      await db.run(`WITH RECURSIVE numbers (n) AS (
          SELECT ${first} UNION ALL SELECT n + 1 FROM numbers LIMIT ${Math.min(records, 50_000)})
        INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tenant, outcome, attempted_at)
        SELECT 'n' || n, n, '', 'delivered', 'customer-' || (n % 5), 'delivered', n FROM numbers`);
    }
    return (await operate("deliveries", { tenant: "customer-1" })).rowsRead;
  });

export const customers: Scenario = async () => {
  const short = await readsForPage(1000);
  return [
    atMost(
      "Ticks for 3,000 customers' webhooks, each with its own secret, and their events",
      await ticksForWebhooks(),
      2,
    ),
    exactly("Of 10,000 e-mails through `prepare`, sent by one tick", await preparedInOneTick(), 10_000),
    atMost(
      "Events that `onOutcome` is behind, after three minutes at 5,000 deliveries a minute",
      await eventsLeft(),
      0,
    ),
    stated("Rows read for a page of 100 of a tenant's deliveries, among 1,000 records", short),
    exactly("Among 1,000,000", await readsForPage(1_000_000), short),
  ];
};
