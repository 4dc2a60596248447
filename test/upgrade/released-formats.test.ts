// Each fixture is a database that a release left in every state it has, with what the providers had accepted by then,
// and the delivery keys under which that release went on to deliver it.

import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { FEEDBACK } from "../support/feedback.ts";
import { createWorld, DAY, hook, MINUTE, SECRET, T0 } from "../support/world.ts";
import format1 from "./fixtures/format-1.json";
import format2 from "./fixtures/format-2.json";

/** What users can see of a row, but for the time that the queue moves while it waits. */
const KEPT =
  `id title body data recurrence timezone ends_at send_window expires_after_ms priority on_partial backoff tag
  user_id paused occurrence_at parent_id error_count last_error last_fired_at created_at`.split(/\s+/);
const visible = (rows) => rows.map((row) => KEPT.map((column) => row[column]));

async function upgraded(d1, { tables }, migrations) {
  await applyD1Migrations(d1, env.MIGRATIONS.slice(0, migrations));
  for (const [table, rows] of Object.entries(tables).filter(([, rows]) => rows.length > 0)) {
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

test.each([
  [1, format1, 2, env.FORMAT_1_DB],
  [2, format2, 4, env.FORMAT_2_DB],
])(
  "format %i is whole after every later migration, and is delivered once under its keys",
  async (format, fixture, migrations, d1) => {
    const texts = [];
    const sms = { type: "sms", address: ({ to }) => to, send: async ({ destination }) => void texts.push(destination) };
    const world = await createWorld({
      database: await upgraded(d1, fixture, migrations),
      settings: {
        WEBHOOK_SECRET_LATE: SECRET,
        ...(format > 1 && { ...FEEDBACK, OUTCOME_WEBHOOK_URL: hook("outcomes").url }),
      },
      options: { channels: [sms] },
    });
    expect(visible(await world.rows())).toEqual(visible(fixture.tables.notifications));
    const stateOf = async (id) => (await world.sql("SELECT state, lane FROM duebell_status WHERE id = ?", id))[0];
    expect(
      await Promise.all(
        ["held-host-0", "held-secret-0", "dead-0", "retry-0", "throttled-0", "window-0", "future-0"].map(stateOf),
      ),
    ).toMatchObject([
      { state: "due" },
      { state: "due" },
      { state: "dead", lane: "webhook:hooks.example.com" },
      { state: "retrying" },
      { state: "retrying" },
      { state: "outside_window" },
      { state: "scheduled" },
    ]);
    expect(await world.holds()).toMatchObject(
      fixture.tables.duebell_lanes.flatMap(({ lane, held_since }) => (held_since ? { lane, held_since } : [])),
    );
    const oldRun = "INSERT INTO duebell_leases (name, run_id, acquired_at, expires_at) VALUES ('tick', 'old', 0, 0)";
    await expect(world.sql(oldRun)).rejects.toThrow("migrated for another release");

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
    const delivered = await world.sql("SELECT * FROM delivery_log WHERE outcome = 'delivered'");
    const keysOf = (records) => [...new Set(records.map(({ delivery_key }) => delivery_key))].sort();
    // Events, and a digest that is formed after the upgrade, get new ids.
    const fresh = keysOf(
      delivered.filter(({ tag, notification_id }) => /^duebell\./.test(tag) || /^free-item/.test(notification_id)),
    );
    expect(keysOf(delivered).filter((key) => !fresh.includes(key))).toEqual(fixture.deliveryKeys);
    const { slack, resend, receiver } = world;
    expect([...slack.messages, ...resend.emails, ...receiver.events, ...texts]).toHaveLength(keysOf(delivered).length);
    expect(keysOf(delivered)).toEqual(expect.arrayContaining(receiver.requests.map(({ id }) => id)));
    expect(texts).toEqual(format > 1 ? [{ type: "sms", to: "+15550100", own_fallback: "voice" }] : []);
  },
);
