// Between migrating and deploying, the previous release still runs. fixtures/writes.json has the calls that each
// release made to D1, for its client, its API and the SQL of its manual. With each write is what it changed in that
// release's own database.

import { env } from "cloudflare:workers";
import { describe, expect, test } from "vitest";
import recorded from "./fixtures/writes.json";
import { RELEASES, restore, select, upgrade } from "./released.ts";

/** Format 4 gives the rows that were in line another time, so only the times of the test's own rows are compared. */
const ROWS = `SELECT id, title, body, channels, recurrence, priority, user_id, paused, error_count, dead_reason,
  iif(id GLOB 'mine*', next_fire_at, next_fire_at IS NULL) AS time FROM notifications`;

const call = (d1, statements) => d1.batch(statements.map(({ sql, params }) => d1.prepare(sql).bind(...params)));

async function changesMadeBy(d1, calls) {
  const read = async () => new Map((await select(d1, ROWS)).map((row) => [row.id, row]));
  const before = await read();
  for (const statements of calls) await call(d1, statements);
  const after = await read();
  const changed = [...before.keys(), ...after.keys()].filter(
    (id) => JSON.stringify(before.get(id)) !== JSON.stringify(after.get(id)),
  );
  return Object.fromEntries(changed.map((id) => [id, after.get(id) ?? null]));
}

async function everything(d1) {
  const tables = await select(d1, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf*'");
  return Promise.all(tables.map(({ name }) => select(d1, `SELECT * FROM ${name}`)));
}

describe.each(RELEASES)("format $format", (release) => {
  const { writes, tick } = recorded[release.format];

  test.each([
    ["after the last migration", env.MIGRATIONS.length],
    ["if the migrations stopped after 0005", 6],
  ])("its writes do what they did, %s", async (_, end) => {
    await restore(release);
    const d1 = await upgrade(release, end);
    for (const { name, calls, changes } of writes) expect(await changesMadeBy(d1, calls), name).toEqual(changes);
    expect(await select(d1, "SELECT * FROM duebell_sends WHERE row_id NOT IN (SELECT id FROM notifications)")).toEqual(
      [],
    );
    expect(JSON.stringify(await everything(d1))).not.toMatch(/user-7|"user_id":"(mine|doubt-batch-0)"/);
  });

  test("its tick is refused, and changes nothing", async () => {
    await restore(release);
    const d1 = await upgrade(release);
    const before = await everything(d1);
    expect(tick).toHaveLength(1);
    await expect(call(d1, tick[0])).rejects.toThrow("migrated for another release");
    expect(await everything(d1)).toEqual(before);
  });
});

describe("a user's own objects", () => {
  const release = RELEASES[2];
  const OWN = "SELECT name, sql FROM sqlite_master WHERE name GLOB 'app_*' ORDER BY name";
  const ON_THE_TABLE = [
    "CREATE TABLE app_audit (what TEXT)",
    "CREATE INDEX app_by_title ON notifications (title, next_fire_at) WHERE paused = 0",
    "CREATE TRIGGER app_inserted AFTER INSERT ON notifications BEGIN INSERT INTO app_audit VALUES (NEW.id); END",
  ];
  const ON_THE_VIEWS = [
    "CREATE VIEW app_failures AS SELECT id, reason FROM dead_letters",
    `CREATE TRIGGER app_updated AFTER UPDATE ON notifications WHEN NEW.id = 'held-host-0'
     BEGIN INSERT INTO app_audit SELECT state FROM duebell_status WHERE id = NEW.id; END`,
  ];

  async function upgradeWith(release, statements) {
    await restore(release);
    const { d1 } = release;
    await d1.batch(statements.map((statement) => d1.prepare(statement)));
    const before = await select(d1, OWN);
    await upgrade(release);
    expect(await select(d1, OWN)).toEqual(before);
    return d1;
  }

  test.each(RELEASES)("triggers and indexes on the table survive from format $format", async (release) => {
    const d1 = await upgradeWith(release, ON_THE_TABLE);
    const channels = '[{"type":"email","to":"ada@example.com"}]';
    await d1.prepare("INSERT INTO notifications (id, title, channels) VALUES ('new', 'Hello', ?)").bind(channels).run();
    expect(await select(d1, "SELECT * FROM app_audit")).toEqual([{ what: "new" }]);
    expect(
      await select(d1, "SELECT id FROM notifications INDEXED BY app_by_title WHERE title = 'Hello' AND paused = 0"),
    ).toContainEqual({ id: "new" });
  });

  test("views and triggers that read duebell's views survive from format 3", async () => {
    const d1 = await upgradeWith(release, [...ON_THE_TABLE, ...ON_THE_VIEWS]);
    expect(await select(d1, "SELECT * FROM app_failures")).toHaveLength(release.fixture.deadLetters.length);
  });

  test("those stop migration 0004, as the guide says", async () => {
    await expect(upgradeWith(RELEASES[1], [ON_THE_VIEWS[0]])).rejects.toThrow("error in view app_failures");
  });
});
