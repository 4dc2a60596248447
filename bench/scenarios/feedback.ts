import { eventAbout, signEvent } from "../../src/testing/providers/resend/events.ts";
import type { Email } from "../../src/testing/providers/resend.ts";
import { atMost, exactly, type Figure, type Scenario, stated } from "../figure.ts";
import type { Database } from "../harness/database.ts";
import { EMAIL, webhookTo } from "../harness/destinations.ts";
import { recipients } from "../harness/providers.ts";
import { startReceiver } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";
import { measureLifetime, webhookLifetime } from "./writes.ts";

const EMAILS = 10_000;
const ROWS_PER_INSERT = 100_000;
const SECRET = `whsec_${btoa("r".repeat(32))}`;

/** Runs an INSERT that selects from `numbers`, for `count` values of `n`. */
async function insertNumbered(db: Database, count: number, insert: string): Promise<void> {
  for (let first = 0; first < count; first += ROWS_PER_INSERT) {
    const last = Math.min(first + ROWS_PER_INSERT, count) - 1;
    await db.run(
      `WITH RECURSIVE numbers (n) AS (SELECT ${first} UNION ALL SELECT n + 1 FROM numbers WHERE n < ${last}) ${insert}`,
    );
  }
}

function tickAmong(suppressions: number) {
  return withRig({}, async ({ db, tick, providers }) => {
    await insertNumbered(
      db,
      suppressions,
      "INSERT INTO duebell_suppressions (address) SELECT n || '@example.com' FROM numbers",
    );
    await db.insert({ count: EMAILS, channels: EMAIL });
    return { ...(await tick()), sent: recipients(providers).length };
  });
}

function readsForBounceAmong(records: number): Promise<number> {
  return withRig({ vars: { RESEND_WEBHOOK_SECRET: SECRET } }, async ({ db, tick, request, providers }) => {
    await db.insert({ count: 1, channels: EMAIL });
    await tick();
    await insertNumbered(
      db,
      records,
      `INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, outcome, attempted_at)
      SELECT printf('%08d', n), 0, '', 'delivered', 'delivered', unixepoch() * 1000 FROM numbers`,
    );
    const { rowsRead } = await request(
      "/v1/events/resend",
      signEvent(eventAbout(providers.resend.emails[0] as Email, "bounced"), SECRET),
    );
    if ((await db.count("delivery_log WHERE outcome = 'bounced'")) !== 1)
      throw new Error("The bounce was not recorded");
    return rowsRead;
  });
}

async function writesForEvents(): Promise<Figure> {
  const app = await startReceiver(0);
  try {
    const vars = { OUTCOME_WEBHOOK_URL: app.url };
    const told = await measureLifetime(
      "Webhook, told",
      (receiver) => ({ count: 2000, channels: webhookTo(receiver) }),
      vars,
    );
    if (new Set(app.accepted).size !== 2000) throw new Error(`${app.accepted.length} of 2000 events arrived`);
    return stated("An outcome event: rows written", told.rowsWritten - (await webhookLifetime()).rowsWritten, {
      decimals: 2,
    });
  } finally {
    app.close();
  }
}

export const feedback: Scenario = async () => {
  const [without, among] = [await tickAmong(0), await tickAmong(100_000)];
  const few = await readsForBounceAmong(1000);
  return [
    exactly("10,000 e-mails among 100,000 suppressions: sent by one tick", among.sent, EMAILS),
    atMost("More rows read for each than with none", (among.rowsRead - without.rowsRead) / EMAILS, 3, { decimals: 2 }),
    stated("D1 calls with no suppressions", without.d1Calls),
    atMost("D1 calls among them", among.d1Calls, Math.ceil(without.d1Calls * 1.05)),
    stated("A bounce among 1,000 records: rows read", few),
    exactly("Among 1,000,000", await readsForBounceAmong(1_000_000), few),
    await writesForEvents(),
  ];
};
