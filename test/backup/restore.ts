// npm run test:backup: exports a database that has rows in every state with wrangler, imports the file into an empty
// one, and delivers from that.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { keepWranglerOffline } from "../../cli/dev/wrangler.ts";
import { deploy } from "../browser/deployment.ts";
import fixture from "../upgrade/fixtures/format-1.json" with { type: "json" };

const T0 = Date.parse("2090-01-02T09:00:00Z");
const MINUTE = 60_000;
const CONFIG = {
  name: "shop",
  d1_databases: [{ binding: "NOTIFICATIONS_DB", database_name: "shop", migrations_dir: "../migrations" }],
};

const root = mkdtempSync(join(tmpdir(), "duebell-backup-"));

function createProject(name) {
  const project = join(root, name);
  mkdirSync(project);
  writeFileSync(join(project, "wrangler.json"), JSON.stringify(CONFIG));
  return project;
}

function d1(project, ...args) {
  const wrangler = resolve("node_modules/wrangler/bin/wrangler.js");
  execFileSync(process.execPath, [wrangler, "d1", ...args, "--local"], {
    cwd: project,
    stdio: ["ignore", "ignore", "inherit"],
  });
}

async function withWorker(project, settings, work) {
  const worker = await deploy({ project, settings });
  try {
    return await work(worker);
  } finally {
    await worker.stop();
  }
}

async function contentsOf({ sql }) {
  const schema = await sql("SELECT type, name, sql FROM sqlite_master WHERE name NOT GLOB '_cf*' ORDER BY name");
  const tables = schema.filter(({ type }) => type === "table").map(({ name }) => name);
  return { schema, rows: await Promise.all(tables.map((name) => sql(`SELECT * FROM ${name}`))) };
}

/** The fixture has what format 1 could leave, claims and requests in doubt included. */
async function fillAsFormat1({ sql }) {
  for (const [table, rows] of Object.entries(fixture.tables).filter(([, rows]) => rows.length > 0)) {
    const columns = Object.keys(rows[0]);
    const values = columns.map((column) => `value ->> '${column}'`);
    await sql(`INSERT INTO ${table} (${columns}) SELECT ${values} FROM json_each(?)`, JSON.stringify(rows));
  }
}

/** Adds a table of the app's own, and two rows: a tick puts one in line, and finds the other's window closed. */
async function fill(worker) {
  const { sql } = worker;
  await sql("CREATE TABLE orders (id INTEGER PRIMARY KEY, note TEXT)");
  await sql("INSERT INTO orders (note) VALUES (?)", "it's; two\nlines");
  await sql(
    "INSERT INTO notifications (id, title, channels, next_fire_at, send_window) VALUES ('new-in-line', 'Hi', ?1, ?2, NULL), ('new-early', 'Hi', ?1, ?2, '12:00-18:00')",
    '[{"type":"webhook","url":"https://other.example.com/","secret":"LATE"}]',
    T0 - 60 * MINUTE,
  );
  await worker.tick(T0 - 60 * MINUTE);
  const states = (await sql("SELECT DISTINCT state FROM duebell_status")).map(({ state }) => state);
  for (const state of ["held", "retrying", "outside_window", "paused", "dead"])
    assert.ok(states.includes(state), state);
  return contentsOf(worker);
}

async function deliverAll(worker) {
  const { sql } = worker;
  await assert.rejects(sql("UPDATE notifications SET priority = 'urgent'"), /notifications.priority/);
  await sql("DELETE FROM held_destinations");
  assert.deepEqual(await sql("SELECT lane FROM held_destinations"), []);
  await sql("UPDATE notifications SET paused = 0 WHERE paused");
  await sql("UPDATE notifications SET next_fire_at = ? WHERE next_fire_at IS NULL", T0);
  for (let minutes = 5; minutes < 360; minutes += 20) await worker.tick(T0 + minutes * MINUTE);

  assert.deepEqual(await sql("SELECT id FROM notifications"), []);
  const keys = await sql(
    "SELECT delivery_key FROM delivery_log WHERE outcome = 'delivered' AND notification_id NOT GLOB 'new-*' ORDER BY 1",
  );
  assert.deepEqual(
    keys.map(({ delivery_key }) => delivery_key),
    fixture.deliveryKeys,
  );
}

keepWranglerOffline();
try {
  const [original, restored, backup] = [createProject("original"), createProject("restored"), join(root, "backup.sql")];
  for (const name of readdirSync("migrations").sort().slice(0, 2))
    cpSync(join("migrations", name), join(root, "migrations", name));
  d1(original, "migrations", "apply", "NOTIFICATIONS_DB");
  await withWorker(original, {}, fillAsFormat1);
  cpSync("migrations", join(root, "migrations"), { recursive: true });
  d1(original, "migrations", "apply", "NOTIFICATIONS_DB");
  const contents = await withWorker(original, {}, fill);
  d1(original, "export", "NOTIFICATIONS_DB", "--output", backup);
  d1(restored, "execute", "NOTIFICATIONS_DB", "--file", backup);
  await withWorker(restored, { WEBHOOK_SECRET_LATE: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw" }, async (worker) => {
    assert.deepEqual((await contentsOf(worker)).rows, contents.rows);
    assert.deepEqual(
      (await contentsOf(worker)).schema.map(({ name }) => name),
      contents.schema.map(({ name }) => name),
    );
    await deliverAll(worker);
  });
  console.log(`The export was imported whole, and its ${fixture.deliveryKeys.length + 2} sends were delivered.`);
} finally {
  rmSync(root, { recursive: true });
}
