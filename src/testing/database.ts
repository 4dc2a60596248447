// What a test queue does to its database. SQL cannot see virtual time, so the time is kept in a table, and the view
// that duebell's triggers and states go by is pointed at it.

import { sql } from "drizzle-orm";
import { withPrefix } from "../../drizzle/prefix.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { type Operation, together, write } from "../runtime/database.ts";
import { DAY, MINUTE, startOfMinute } from "../schedule/time.ts";
import { MIGRATIONS } from "./migrations.ts";

/** A database stays a test queue's for an hour of real time after its last use. Then it may have been put to real use. */
const IS_IN_TEST = "used_at > unixepoch() - 3600";

const TEST_CLOCK = [
  "CREATE TABLE IF NOT EXISTS duebell_test_clock (now INTEGER NOT NULL, used_at INTEGER NOT NULL)",
  "DROP VIEW duebell_clock",
  `CREATE VIEW duebell_clock AS
   SELECT iif(${IS_IN_TEST}, now, CAST(unixepoch('subsec') * 1000 AS INTEGER)) AS now FROM duebell_test_clock`,
  // The columns' defaults are the real time, so this moves them to the test's. A row that was given no time is known by
  // a `next_fire_at` one millisecond after `created_at`, and keeps that mark. Leftovers, events and digests are left
  // alone, since the engine gives them their times. Raising the revision keeps this from counting as an edit.
  `CREATE TRIGGER IF NOT EXISTS duebell_test_inserted AFTER INSERT ON notifications
   WHEN coalesce(NEW.parent_id, NEW.event, NEW.item_bytes) IS NULL
   BEGIN
     UPDATE notifications SET revision = revision + 1, updated_at = now, created_at = now - (NEW.next_fire_at IS NEW.created_at + 1),
       next_fire_at = iif(NEW.next_fire_at = NEW.created_at + 1, now, NEW.next_fire_at)
     FROM duebell_test_clock WHERE id = NEW.id AND ${IS_IN_TEST};
     UPDATE notifications SET revision = NEW.revision WHERE id = NEW.id;
   END`,
];

/**
 * Applies the migrations that are missing, empties what an earlier test queue left, and starts the clock.
 * @throws InvalidInput, having changed nothing, if the database has rows and no test queue has used it within the hour.
 */
export async function prepareDatabase(d1: D1Database, tablePrefix: string, now: number): Promise<void> {
  const { results: schema } = await d1
    .prepare("SELECT name, type, tbl_name FROM sqlite_master")
    .all<Record<"name" | "type" | "tbl_name", string>>();
  const named = (text: string) => withPrefix(text, tablePrefix);
  const has = (name = "") => schema.some((object) => object.name === named(name));
  const [rows, holds] = [named("notifications"), named("held_destinations")];
  const owner = schema.find(({ name }) => name === "duebell_due")?.tbl_name;
  if (owner ? owner !== rows : has("notifications")) {
    const cure = owner ? `duebell's table is ${owner}` : "choose one, such as duebell_";
    throw new InvalidInput("tablePrefix", `the table ${rows} is not duebell's; ${cure}`);
  }
  const isOurs = (name: string) =>
    [rows, holds].includes(name) || (/^duebell_/.test(name) && name !== "duebell_migrations");
  // Deleting a notification leaves a record, so those go first.
  const tables = schema
    .flatMap(({ name, type }) => (type === "table" && isOurs(name) ? name : []))
    .sort((a, b) => Number(b === rows) - Number(a === rows));
  const isForTests =
    has("duebell_test_clock") && (await d1.prepare(`SELECT 1 FROM duebell_test_clock WHERE ${IS_IN_TEST}`).first());
  if (!isForTests)
    await refuseIfInUse(
      d1,
      tables.filter((name) => name !== "duebell_test_clock"),
    );

  const applied = MIGRATIONS.findLastIndex((_, index) => has(lastNewObjectOf(index))) + 1;
  const migrating = MIGRATIONS.slice(applied).flatMap((text) => text.split("--> statement-breakpoint"));
  const emptying = tables.map((name) => `DELETE FROM ${name}`);
  await d1.batch([
    ...[...emptying, ...migrating, ...TEST_CLOCK].map((text) => d1.prepare(named(text))),
    d1.prepare("INSERT INTO duebell_test_clock VALUES (?, unixepoch())").bind(now),
  ]);
}

async function refuseIfInUse(d1: D1Database, tables: string[]): Promise<void> {
  for (const table of tables) {
    if (!(await d1.prepare(`SELECT 1 FROM ${table} LIMIT 1`).first())) continue;
    throw new InvalidInput(
      "NOTIFICATIONS_DB",
      `already has rows in ${table}, which a test queue would send or delete. Give it a database for tests alone, and call createTestQueue before you insert anything`,
    );
  }
}

/** Migrations may have been applied by any tool, so one counts as applied if the last new thing that it makes is there. */
function lastNewObjectOf(index: number): string | undefined {
  const madeBy = (text = "") =>
    [...text.matchAll(/^CREATE (?:TABLE|INDEX|VIEW|TRIGGER) `?(\w+)/gm)].map(([, name]) => name);
  const earlier = MIGRATIONS.slice(0, index).flatMap(madeBy);
  return madeBy(MIGRATIONS[index]).findLast((name) => !earlier.includes(name));
}

export function setClock(now: number): Operation {
  return write(sql`UPDATE duebell_test_clock SET now = ${now}, used_at = unixepoch()`);
}

/** Lets a tick run at `time`, even if its minute has had one. */
export function beforeTick(time: number, polls: boolean): Operation<unknown> {
  const minute = startOfMinute(time);
  // A tick stops polling once it sees the next one. The test queue then does the polling, for the moments that have
  // work.
  const nextTick = sql`INSERT INTO duebell_ticks (minute, run_id, cron, started_at) VALUES (${minute + MINUTE}, '', '', ${time})`;
  return together(
    setClock(time),
    write(sql`DELETE FROM duebell_ticks WHERE minute >= ${minute}`, ...(polls ? [nextTick] : [])),
  );
}

/**
 * Records a tick that was not played because it had nothing to do. Without a recent record, health would say that ticks
 * have stopped. What was waiting after the latest tick is still waiting.
 */
export function recordIdleTick(time: number): Operation {
  const minute = startOfMinute(time);
  return write(sql`INSERT INTO duebell_ticks
      (minute, run_id, cron, started_at, finished_at, outcome, truncated, waiting, waiting_since, queued_since)
    SELECT ${minute}, run_id, cron, ${time}, ${time}, outcome, 0, waiting, waiting_since, queued_since
    FROM (SELECT * FROM duebell_ticks ORDER BY minute DESC LIMIT 1) WHERE minute < ${minute} AND outcome = 'completed'`);
}

/** Pruning would give a tick every five minutes something to do, so it is put off until midnight. */
export function afterTick(time: number): Operation {
  return write(
    sql`DELETE FROM duebell_ticks WHERE minute > ${time}`,
    sql`UPDATE duebell_jobs SET due_at = ${(Math.floor(time / DAY) + 1) * DAY} WHERE name = 'duebell.prune' AND phase = 'settled'`,
  );
}
