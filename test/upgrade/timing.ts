// npx tsx test/upgrade/timing.ts <format: 2 or 3> <pending rows> <delivery records> [folder]
//
// Times each migration after that format on local D1. The database is built once, and each case gets a copy. It is kept
// for the next time if a folder is given.

import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { Miniflare } from "miniflare";

type Run = (...statements: string[]) => Promise<{ results: Record<string, string>[]; meta: { size_after: number } }[]>;

const [format = 3, rows = 500_000, records = 5_000_000] = process.argv.slice(2, 5).map(Number);
const scratch = mkdtempSync(`${tmpdir()}/duebell-timing-`);
const original = process.argv[5] ?? `${scratch}/original`;
const files = readdirSync("migrations").filter((file) => file.endsWith(".sql"));
const later = files.splice(format + 2);
const statementsOf = (file: string) => readFileSync(`migrations/${file}`, "utf8").split("--> statement-breakpoint");

const numbers = (count: number) =>
  `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT ${count})`;
const hex = (bytes: number) => `lower(hex(randomblob(${bytes})))`;
const USER = "'user-' || (n * 7919 % 100000)";

const ROWS = `${numbers(rows)} INSERT INTO notifications (id, title, body, data, channels, next_fire_at, tag, user_id)
  SELECT ${hex(16)}, 'Your call starts in an hour',
    'Booking ' || n || ': join from the link in your calendar, or reply to move it to another day.',
    json_object('booking', n, 'url', 'https://app.example.com/bookings/' || n),
    json_array(json_object('type', 'email', 'to', ${USER} || '@example.com'),
      json_object('type', 'webhook', 'url', 'https://hooks.example.com/reminders')),
    4000000000000 + n * 1000, 'reminder', ${USER} FROM numbers ORDER BY 1`;
const RECORDS = `${numbers(records)} INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt,
    tag, user_id, delivery_key, channel, destination, outcome, provider_id, duration_ms, attempted_at)
  SELECT printf('%08x', n * (4294967295 / ${records})) || ${hex(12)}, 1700000000000 + n, ${hex(8)}, 'delivered', 'reminder',
    ${USER}, ${hex(16)}, 'email', ${USER} || '@example.com', 'delivered', ${hex(18)}, 200, 1700000000000 + n * 7919 % ${records}
  FROM numbers`;

/** One row in `every` has had its e-mail, and is in line for its webhook. */
function putInLine(every: number): string[] {
  const lane = "'webhook:hooks.example.com'";
  const place =
    format === 2
      ? `waiting_on = ${lane}, reached = '["0123456789abcdef"]', reached_slots = '[0]'`
      : `lines = json_array(json_object('lane', ${lane}, 'to', 'fedc')),
        standings = '{"0123456789abcdef":{"kind":"delivered","slots":[0]}}'`;
  return [
    `UPDATE notifications SET revision = revision + 1, occurrence_at = next_fire_at, waiting_since = next_fire_at,
      next_fire_at = next_fire_at + 86400000, ${place} WHERE next_fire_at / 1000 % ${every} = 0`,
    `INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, user_id, delivery_key,
      channel, destination, outcome, attempted_at)
    SELECT id, occurrence_at, '0123456789abcdef', 'delivered', tag, user_id, ${hex(16)}, 'email', channels ->> '$[0].to',
      'delivered', occurrence_at FROM notifications WHERE occurrence_at IS NOT NULL`,
  ];
}

async function withDatabase(folder: string, use: (run: Run) => Promise<unknown>): Promise<void> {
  const script = "export default {}";
  const options = { modules: true, script, d1Databases: ["DB"], d1Persist: folder, cf: false };
  const runtime = new Miniflare({ ...options, telemetry: { enabled: false } });
  try {
    const d1 = await runtime.getD1Database("DB");
    await use((...statements) => d1.batch(statements.map((statement) => d1.prepare(statement))));
  } finally {
    await runtime.dispose();
  }
}

/** Filling is much quicker with the indexes and triggers out of the way. */
async function build(run: Run): Promise<void> {
  await run(...files.flatMap(statementsOf));
  const [found] = await run(
    "SELECT type, name, sql FROM sqlite_master WHERE type IN ('index', 'trigger') AND sql NOT NULL",
  );
  const objects = found?.results ?? [];
  await run(...objects.map(({ type, name }) => `DROP ${type} ${name}`));
  for (const statement of [ROWS, RECORDS, ...objects.map(({ sql = "" }) => sql)]) await run(statement);
}

try {
  if (!existsSync(original)) await withDatabase(original, build);
  const cases = { "none in line": [], "a fifth in line": putInLine(5), "all in line": putInLine(1) };
  for (const [name, changes] of Object.entries(cases)) {
    const copy = `${scratch}/copy`;
    cpSync(original, copy, { recursive: true });
    await withDatabase(copy, async (run) => {
      const [size] = await run("SELECT 1", ...changes);
      console.log(`${name}, ${Math.round((size?.meta.size_after ?? 0) / 1e6)} MB`);
      for (const file of later) {
        const start = performance.now();
        await run(...statementsOf(file));
        console.log(`  ${file}: ${((performance.now() - start) / 1000).toFixed(1)} s`);
      }
    });
    rmSync(copy, { recursive: true });
  }
} finally {
  rmSync(scratch, { recursive: true });
}
