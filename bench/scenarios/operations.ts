import { DAY } from "../../src/schedule/time.ts";
import { atMost, exactly, type Figure, type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { withRig } from "../harness/rig.ts";

const ROWS = 100_000;
const RECORDS = 1_000_000;
const SECONDS = { unit: " s", decimals: 1 };
const MS = { unit: " ms" };

const numbers = (from: number, count: number) =>
  `WITH RECURSIVE numbers (n) AS (SELECT ${from} UNION ALL SELECT n + 1 FROM numbers LIMIT ${count})`;

function inBulk(): Promise<Figure[]> {
  return withRig({}, async ({ db, operate }) => {
    const columns = { tag: "campaign", tenant: "acme", user_id: "u{n}", next_fire_at: Date.now() + DAY };
    await db.insert({ count: ROWS, channels: EMAIL, columns });
    const figures: Figure[] = [];
    const longest: number[] = [];
    for (const name of ["pause", "resume", "cancel"]) {
      const { durationMs, longestSqlMs } = await operate(name, { tag: "campaign" });
      figures.push(stated(`\`${name}\` of 100,000 rows`, durationMs / 1000, SECONDS));
      longest.push(longestSqlMs);
    }
    return [
      ...figures,
      exactly("Rows left", await db.count("notifications"), 0),
      atMost("The longest that any of their steps kept the database busy", Math.max(...longest), 1000, MS),
    ];
  });
}

function deadLetterPage(): Promise<Figure[]> {
  return withRig({ vars: { HOOKS: "staff" } }, async ({ db, open }) => {
    await db.insert({ count: ROWS, channels: EMAIL, columns: { tenant: "acme" } });
    for (let done = 0; done < ROWS; done += 10_000)
      await db.run("UPDATE notifications SET next_fire_at = NULL WHERE next_fire_at IS NOT NULL LIMIT 10000");
    const pages = [await open("/dead-letters"), await open("/dead-letters?tenant=acme")];
    const read = Math.max(...pages.map(({ rowsRead }) => rowsRead));
    return [atMost("Rows read by the console's page of dead letters, with 100,000", read, 15_000)];
  });
}

function amongRecords(): Promise<Figure[]> {
  return withRig({}, async ({ db, operate }) => {
    for (let from = 0; from < RECORDS; from += 100_000) {
      await db.run(`${numbers(from, 100_000)}
        INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, tenant, outcome, attempted_at)
        SELECT lower(hex(randomblob(16))), n, 'd', 'delivered', 'tag' || (n % 20), 'tenant' || (n % 1000), 'delivered', n FROM numbers`);
    }
    const stats = await operate("stats", { tag: "tag7" });
    const { meta } = await db.run("SELECT * FROM delivery_log WHERE tenant = ?", "tenant7");
    return [
      atMost("`stats` of a tag with 50,000 records among 1,000,000: rows read", stats.rowsRead, 250_000),
      stated("Its SQL time", stats.sqlMs, MS),
      atMost("Rows read to select a tenant's 1,000 of those from `delivery_log`", meta.rows_read, 2001),
    ];
  });
}

export const operations: Scenario = async () => [
  ...(await inBulk()),
  ...(await deadLetterPage()),
  ...(await amongRecords()),
];
