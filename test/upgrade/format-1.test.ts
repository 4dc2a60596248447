// A database that format version 1 left in every state it has, with what the providers had accepted by then.

import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { createWorld, DAY, MINUTE, SECRET, T0 } from "../support/world.ts";
import fixture from "./fixtures/format-1.json";

const RELEASED_MIGRATIONS = 2;

async function upgradedDatabase() {
  const d1 = env.FORMAT_1_DB;
  await applyD1Migrations(d1, env.MIGRATIONS.slice(0, RELEASED_MIGRATIONS));
  for (const [table, rows] of Object.entries(fixture.tables).filter(([, rows]) => rows.length > 0)) {
    const columns = Object.keys(rows[0]);
    const values = columns.map((column) => `value ->> '${column}'`);
    await d1
      .prepare(`INSERT INTO ${table} (${columns}) SELECT ${values} FROM json_each(?)`)
      .bind(JSON.stringify(rows))
      .run();
  }
  await applyD1Migrations(d1, env.MIGRATIONS);
  return d1;
}

test("the fixture has slots, holds, leftovers, dead letters, claims and requests in doubt", () => {
  const { notifications: rows, duebell_lanes: lanes, duebell_open_requests: requests } = fixture.tables;
  expect(rows.filter((row) => row.standings?.includes('"paced"') && !row.waiting_on).length).toBeGreaterThan(0);
  for (const column of ["waiting_on", "parent_id", "dead_at", "claim_token"]) {
    expect(
      rows.filter((row) => row[column] !== null),
      column,
    ).not.toEqual([]);
  }
  expect(lanes.filter(({ held_since }) => held_since).length).toBeGreaterThanOrEqual(2);
  expect(requests.map(({ size }) => size)).toEqual(expect.arrayContaining([1, 3]));
});

test("after every later migration it is whole, and is delivered once under the keys that its release would use", async () => {
  const world = await createWorld({ database: await upgradedDatabase(), settings: { WEBHOOK_SECRET_LATE: SECRET } });
  expect(await world.rows()).toMatchObject(fixture.tables.notifications);
  const refused = await world.sql(
    "SELECT DISTINCT lane FROM duebell_status WHERE state = 'dead' AND error_code GLOB 'http_*'",
  );
  expect(refused).toEqual([{ lane: expect.stringMatching(/^webhook:[\w.]+$/) }]);
  for (const { url, at, ...init } of fixture.accepted) {
    world.time.jumpTo(at);
    await fetch(url, init);
  }

  await world.sql("UPDATE notifications SET paused = 0 WHERE paused");
  await world.sql("UPDATE notifications SET next_fire_at = ? WHERE next_fire_at IS NULL", T0);
  await world.sql("UPDATE notifications SET send_window = NULL WHERE id = 'window-0'");
  await world.tick(T0 + 5 * MINUTE);
  expect([await world.row("window-0"), await world.row("window-1")]).toMatchObject([undefined, { id: "window-1" }]);
  for (let at = T0 + 10 * MINUTE; at < T0 + DAY / 4; at += 20 * MINUTE) await world.tick(at);

  expect([await world.rows(), await world.holds()]).toEqual([[], []]);
  const delivered = await world.sql("SELECT delivery_key FROM delivery_log WHERE outcome = 'delivered' ORDER BY 1");
  expect(delivered.map(({ delivery_key }) => delivery_key)).toEqual(fixture.deliveryKeys);
  const { slack, resend, receiver } = world;
  expect([...slack.messages, ...resend.emails, ...receiver.events]).toHaveLength(fixture.deliveryKeys.length);
  expect(fixture.deliveryKeys).toEqual(expect.arrayContaining(receiver.requests.map(({ id }) => id)));
});
