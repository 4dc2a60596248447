import { describe, expect, test } from "vitest";
import { Database } from "../../src/runtime/database.ts";
import { missingSchema } from "../../src/store/monitoring/missing-schema.ts";
import { listCauses } from "../../src/store/notifications/dead-letters.ts";
import { prepareDatabase } from "../../src/testing/database.ts";
import { FEEDBACK } from "../support/feedback.ts";
import { createWorld, DAY, hook, MINUTE, SECRET, T0 } from "../support/world.ts";
import { RELEASES, restore, upgrade } from "./released.ts";

/** What users can see of a row, but for the time that the queue moved while it waited. */
const KEPT =
  `id title body data recurrence timezone ends_at send_window expires_after_ms priority on_partial backoff tag
  user_id paused occurrence_at parent_id error_count last_error last_fired_at created_at`.split(/\s+/);
const visible = (rows) => rows.map((row) => KEPT.map((column) => row[column]));

async function upgradedWorld(release) {
  await restore(release);
  const texts = [];
  const sms = { type: "sms", address: ({ to }) => to, send: async ({ destination }) => void texts.push(destination) };
  const prepare = ({ id }) => (id === "prepared-0" ? { title: "Prepared again" } : undefined);
  const world = await createWorld({
    database: await upgrade(release),
    settings: {
      WEBHOOK_SECRET_LATE: SECRET,
      ...(release.format > 1 && { ...FEEDBACK, OUTCOME_WEBHOOK_URL: hook("outcomes").url }),
    },
    options: { channels: [sms], ...(release.format > 2 && { prepare }) },
  });
  return Object.assign(world, { texts });
}

/** Tells the providers what they had accepted. Resend had failed on the requests that are named `refused`, for good. */
async function remindProviders(world, { accepted }) {
  world.resend.keyAfterFailure = "failed";
  world.resend.failsOn = (emails) => JSON.stringify(emails).includes("refused-");
  for (const { url, at, ...init } of accepted) {
    world.time.jumpTo(at);
    await fetch(url, init);
  }
  world.resend.failsOn = () => false;
}

async function deliverEverything(world) {
  await world.sql("UPDATE notifications SET paused = 0 WHERE paused");
  await world.sql("UPDATE notifications SET expires_after_ms = NULL WHERE id = 'expired-0'");
  await world.sql("UPDATE notifications SET next_fire_at = ? WHERE next_fire_at IS NULL", T0);
  await world.sql("UPDATE notifications SET send_window = NULL WHERE id = 'window-0'");
  const start = Math.ceil(world.time.now / MINUTE) * MINUTE + 3 * MINUTE;
  await world.tick(start);
  expect([await world.row("window-0"), await world.row("window-1")]).toMatchObject([undefined, { id: "window-1" }]);
  for (let at = start + 5 * MINUTE; at < T0 + DAY / 4; at += 20 * MINUTE) await world.tick(at);
}

test.each(RELEASES)(
  "format $format is whole after every later migration, and is delivered once under its keys",
  async (release) => {
    const { format, fixture } = release;
    const world = await upgradedWorld(release);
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
      // The planner has yet to find that its window is closed.
      { state: "due" },
      { state: "scheduled" },
    ]);
    const holds = fixture.tables.held_destinations ?? fixture.tables.duebell_lanes;
    expect(await world.holds()).toMatchObject(
      holds.flatMap(({ lane, held_since }) => (held_since ? { lane, held_since } : [])),
    );

    await remindProviders(world, fixture);
    await deliverEverything(world);

    expect([await world.rows(), await world.holds(), await world.sql("SELECT * FROM duebell_sends")]).toEqual([
      [],
      [],
      [],
    ]);
    const delivered = await world.sql("SELECT * FROM delivery_log WHERE outcome = 'delivered'");
    const keysOf = (records) => [...new Set(records.map(({ delivery_key }) => delivery_key))].sort();
    // Events, and a digest that is formed after the upgrade, get new ids.
    const fresh = keysOf(
      delivered.filter(({ tag, notification_id }) => /^duebell\./.test(tag) || /^free-item/.test(notification_id)),
    );
    expect(keysOf(delivered).filter((key) => !fresh.includes(key))).toEqual(fixture.deliveryKeys);
    const { slack, resend, receiver, texts } = world;
    // These were mailed in a batch whose answer was lost, and then cancelled or erased. They have no record.
    const emails = resend.emails.filter(({ to }) => !/^doubt-(erased|forgotten|cancelled)-0/.test(to));
    expect([...slack.messages, ...emails, ...receiver.events, ...texts]).toHaveLength(keysOf(delivered).length);
    expect(keysOf(delivered)).toEqual(expect.arrayContaining(receiver.requests.map(({ id }) => id)));
    expect(texts).toEqual(format === 2 ? [{ type: "sms", to: "+15550100", own_fallback: "voice" }] : []);
  },
);

test.each(RELEASES)(
  "a test queue finds the migrations that format $format lacks, and applies each once",
  async (release) => {
    await restore({ ...release, fixture: { tables: { notifications: [] } } });
    for (const _ of [1, 2]) await prepareDatabase(release.d1, "", T0);
    expect(await new Database(release.d1, "").run(missingSchema())).toEqual([]);
  },
);

test.each(RELEASES.slice(1))("a series of format $format keeps its start when it is edited", async (release) => {
  const world = await upgradedWorld(release);
  await world.sql("DELETE FROM notifications WHERE id <> 'series-0'");
  await world.tick(T0 + 17 * MINUTE);
  await world.sql("UPDATE notifications SET recurrence = 'every 5h', timezone = 'Asia/Tokyo', ends_at = NULL");
  await world.tick();
  expect([await world.row("series-0"), world.fetches]).toMatchObject([{ next_fire_at: T0 + 300 * MINUTE }, []]);
});

describe("format 3", () => {
  const release = RELEASES[2];
  const { tables, deadLetters, causes } = release.fixture;

  test("dead letters and their causes read as before", async () => {
    const world = await upgradedWorld(release);
    expect(await world.deadLetters()).toEqual(deadLetters);
    for (const [error_code, ofCode] of Map.groupBy(causes, (cause) => cause.error_code)) {
      const found = await new Database(world.db, "").run(listCauses({ error_code }, 100));
      expect(found.causes).toEqual(ofCode.map((cause) => ({ ...cause, total: ofCode.length })));
    }
  });

  test("a row that was in line or outside its window has its own time again, and any other keeps its time", async () => {
    const world = await upgradedWorld(release);
    const timeOf = (row) => (row.lines || row.wait_reason === "window" ? row.occurrence_at : row.next_fire_at);
    expect((await world.rows()).map((row) => [row.id, row.next_fire_at])).toEqual(
      tables.notifications.map((row) => [row.id, timeOf(row)]),
    );
  });

  test("requests in doubt keep their keys, and lose their text and addresses", async () => {
    const world = await upgradedWorld(release);
    const requests = await world.sql("SELECT * FROM duebell_open_requests ORDER BY key");
    const before = [...tables.duebell_open_requests, ...tables.duebell_open_batches];
    expect(requests.map(({ key }) => key)).toEqual([...new Set(before.map(({ key }) => key))].sort());
    expect(JSON.stringify(before)).toMatch(/doubt-single 0/);
    expect(JSON.stringify(requests)).not.toMatch(/doubt|refused|@/);
  });

  test("each e-mail that was in doubt arrives once", async () => {
    const world = await upgradedWorld(release);
    await remindProviders(world, release.fixture);
    await deliverEverything(world);
    const mailed = world.resend.emails.flatMap(({ to }) => to);
    const inDoubt = tables.notifications.filter(({ id }) => /^(doubt|refused)-(?!post|item)/.test(id));
    const arrivals = inDoubt.map(({ id }) => [id, mailed.filter((to) => to === `${id}@example.com`).length]);
    expect(Object.fromEntries(arrivals)).toEqual(Object.fromEntries(inDoubt.map(({ id }) => [id, 1])));
  });

  test("a webhook that had its marker is not repeated once that is pruned, and what was prepared is sent", async () => {
    const world = await upgradedWorld(release);
    await world.sql("DELETE FROM duebell_deliveries");
    world.time.jumpTo(T0 + 20 * MINUTE);
    await deliverEverything(world);
    const markers = tables.duebell_deliveries.filter(({ attempt }) => attempt === "delivered");
    expect(markers.map(({ notification_id }) => notification_id)).toContain("claimed-0");
    const requested = world.receiver.requests.map(({ id }) => id);
    expect(markers.filter(({ delivery_key }) => requested.includes(delivery_key))).toEqual([]);
    const prepared = world.receiver.requests.find(({ body }) => body.data.id === "prepared-0");
    expect(prepared.body.data.title).toBe("Prepared before the upgrade");
  });

  test("a digest that may have been posted keeps an item that is paused", async () => {
    const world = await upgradedWorld(release);
    await world.sql("UPDATE notifications SET paused = 1 WHERE id = 'doubt-item-0'");
    const { digest_id } = await world.row("doubt-item-0");
    expect(await world.row(digest_id)).toMatchObject({ paused: 1 });
  });
});
