import { describe, expect, test } from "vitest";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { HOOK } from "./times.ts";

const HOURLY = "0 * * * *";
const iso = (time) => new Date(time).toISOString();
const timestamps = (world) => world.receiver.requests.map(({ body }) => body.timestamp);

/** Runs a statement while the next request is in flight. */
function duringSend(world, sql, ...params) {
  world.onFetch = async (_, proceed) => {
    world.onFetch = (_, proceed) => proceed();
    await world.sql(sql, ...params);
    return proceed();
  };
}

describe("while a send is in flight, the owner's write wins", () => {
  test("a deleted row is not resurrected, and its send is on record", async () => {
    const world = await createWorld();
    await world.insert({ recurrence: HOURLY, user_id: "u", channels: [hook("status/404"), slack()] });
    duringSend(world, "DELETE FROM notifications");
    await world.tick();
    expect(await world.rows()).toEqual([]);
    const records = await world.sql(
      "SELECT DISTINCT outcome, user_id FROM delivery_log WHERE outcome <> 'delivered' ORDER BY 1",
    );
    expect(records).toEqual(["cancelled", "failed"].map((outcome) => ({ outcome, user_id: "u" })));
  });

  test("a rescheduled row is not deleted, and fires again at its new time", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    duringSend(world, "UPDATE notifications SET next_fire_at = ?", T0 + HOUR);
    await world.tick();
    expect(await world.row("a")).toMatchObject({ next_fire_at: T0 + HOUR, occurrence_at: null, claim_token: null });
    await world.tick(T0 + HOUR);
    expect(timestamps(world)).toEqual([iso(T0), iso(T0 + HOUR)]);
  });

  test("a replaced row is not deleted", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    const replace = "REPLACE INTO notifications (id, title, channels, next_fire_at) VALUES ('a', 'New', ?, ?)";
    duringSend(world, replace, HOOK, T0 + HOUR);
    await world.tick();
    expect(await world.row("a")).toMatchObject({ title: "New", next_fire_at: T0 + HOUR });
  });

  test("an edited row keeps its edit, and only a new destination is sent to", async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: 1 } });
    await world.insert({ id: "a" });
    duringSend(world, "UPDATE notifications SET title = 'New', channels = ?", JSON.stringify([slack(), hook()]));
    await world.tick();
    expect(await world.row("a")).toMatchObject({ title: "New" });
    await world.sql("DELETE FROM duebell_deliveries");
    await world.tick();
    expect(world.receiver.requests).toHaveLength(1);
    expect(world.slack.messages).toMatchObject([{ text: "New" }]);
    expect(await world.rows()).toEqual([]);
  });

  test("a paused series leaves no leftover behind", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: HOURLY, channels: [hook("status/410")] });
    duringSend(world, "UPDATE notifications SET paused = 1");
    expect(await world.tick()).toMatchObject({ dead_lettered: 0 });
    expect(await world.rows()).toMatchObject([{ id: "s", paused: 1, next_fire_at: T0 }]);
  });

  test.each([[slack()], [hook()]])("a row cancelled while it waits its turn is not sent (%j)", async (destination) => {
    const world = await createWorld();
    await world.insertMany(40, (index) => ({
      id: `n${index}`,
      channels: [destination],
      next_fire_at: T0 - 40 + index,
    }));
    world.onFetch = async (_, proceed) => {
      if (world.fetches.length === 2) await world.sql("DELETE FROM notifications WHERE id = 'n39'");
      return world.time.sleep(900).then(proceed);
    };
    await world.tick();
    expect(world.fetches).toHaveLength(39);
  });
});

describe("changing next_fire_at", () => {
  test("starts a new occurrence for every destination", async () => {
    const world = await createWorld();
    await world.insert({ id: "a", channels: [slack(), hook("status/404")], on_partial: "retry" });
    await world.tick();
    await world.sql("UPDATE notifications SET next_fire_at = ?", T0 + HOUR);
    expect(await world.row("a")).toMatchObject({ error_count: 0, last_error: null });
    await world.tick(T0 + HOUR);
    expect(world.slack.messages).toHaveLength(2);
    expect(new Set(world.receiver.requests.map(({ id }) => id)).size).toBe(2);
  });

  test.each(["before", "after"])("moves a series' next occurrence only, %s its first", async (when) => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "every 1h" });
    if (when === "after") await world.tick();
    await world.sql("UPDATE notifications SET next_fire_at = ?", T0 + 70 * MINUTE);
    await world.tick(T0 + 70 * MINUTE);
    expect(timestamps(world).at(-1)).toBe(iso(T0 + 70 * MINUTE));
    expect((await world.row("s")).next_fire_at).toBe(T0 + 2 * HOUR);
  });

  test("replays a dead letter: the same occurrence, what is owed, past its expiry and after pruning", async () => {
    const world = await createWorld();
    world.slack.brokenChannels.set("C0123", "not_in_channel");
    await world.insert({ channels: [slack(), hook()], expires_after_ms: MINUTE });
    await world.tick();
    world.slack.brokenChannels.clear();
    await world.tick(T0 + 40 * DAY);
    await world.sql("DELETE FROM duebell_deliveries");
    await world.sql(
      `UPDATE notifications SET next_fire_at = unixepoch() * 1000, error_count = 0
       WHERE id IN (SELECT id FROM dead_letters WHERE error_code = 'not_in_channel')`,
    );
    await world.tick();
    expect([world.slack.messages.length, world.receiver.requests.length]).toEqual([1, 1]);
    expect(await world.deliveryLog()).toMatchObject([{ channel: "slack", occurrence_at: T0 }]);
  });

  test("does not resend, even after pruning, a dead letter that its batch's repeat has delivered since", async () => {
    const world = await createWorld();
    world.onFetch = (request, proceed) => (request.url.includes("resend") ? status(500) : proceed());
    await world.insert({ channels: [hook(), email("dead@example.com")] }, { channels: [email("retried@example.com")] });
    await world.tick();
    world.onFetch = (_, proceed) => proceed();
    await world.tick();
    await world.sql("DELETE FROM duebell_deliveries");
    await world.sql("UPDATE notifications SET next_fire_at = ? WHERE id IN (SELECT id FROM dead_letters)", T0);
    await world.tick(T0 + 40 * DAY);
    expect(world.resend.emails.map(({ to }) => to).sort()).toEqual(["dead@example.com", "retried@example.com"]);
    expect(await world.rows()).toEqual([]);
  });

  test("with occurrence_at = NULL, starts a dead letter afresh", async () => {
    const world = await createWorld();
    await world.insert({ channels: [slack(), hook("status/410")] });
    await world.tick();
    await world.sql("UPDATE notifications SET next_fire_at = ?, occurrence_at = NULL", T0 + MINUTE);
    expect(await world.deadLetters()).toEqual([]);
    await world.tick();
    expect(world.slack.messages).toHaveLength(2);
  });

  test("to NULL, makes a dead letter by hand", async () => {
    const world = await createWorld();
    await world.insert({});
    await world.sql("UPDATE notifications SET next_fire_at = NULL");
    expect(await world.deadLetters()).toMatchObject([
      { error_code: "parked", dead_at: expect.any(Number), channels: HOOK },
    ]);
  });
});

describe("a series", () => {
  test.each([
    ["recurrence = '30 * * * *'", T0 + 30 * MINUTE, 1],
    // It is 14:47 there, so the 10:00 is late.
    ["timezone = 'Asia/Kathmandu'", T0 + 15 * MINUTE, 2],
  ])("goes on after SET %s", async (change, next, sent) => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: HOURLY });
    await world.ticks(2);
    await world.sql(`UPDATE notifications SET ${change}`);
    await world.tick();
    expect((await world.row("s")).next_fire_at).toBe(next);
    expect(world.receiver.requests).toHaveLength(sent);
  });

  test("that was dead-lettered for its rule comes back when the rule is mended", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "hourly-ish" });
    await world.ticks(2);
    await world.sql("UPDATE notifications SET recurrence = ?", HOURLY);
    await world.tick();
    expect(await world.row("s")).toMatchObject({ next_fire_at: T0 + HOUR, dead_reason: null, last_error: null });
  });

  async function withLeftovers() {
    const world = await createWorld();
    const answers = [410, 404];
    world.onFetch = (request, proceed) => (request.url.endsWith("/ok") ? status(answers.shift()) : proceed());
    await world.insert({ id: "s", recurrence: "every 1m", channels: [slack(), hook()], on_partial: "retry" });
    await world.ticks(2);
    world.onFetch = (_, proceed) => proceed();
    expect((await world.rows()).map((row) => row.next_fire_at)).toEqual([T0 + 2 * MINUTE, null, T0 + 2 * MINUTE]);
    return world;
  }

  test.each([
    ["DELETE FROM notifications WHERE id = 's'", "series_deleted"],
    [
      `REPLACE INTO notifications (id, title, channels, next_fire_at) VALUES ('s', 'New', '${HOOK}', ${T0 + DAY})`,
      "series_replaced",
    ],
  ])("takes its pending leftovers with it, on record, and leaves its dead letters: %s", async (sql, code) => {
    const world = await withLeftovers();
    await world.sql(sql);
    await world.tick();
    expect(world.receiver.requests).toEqual([]);
    expect(await world.deadLetters()).toMatchObject([{ notification_id: "s", occurrence_at: T0 }]);
    const cancelled = await world.sql(
      "SELECT * FROM delivery_log WHERE outcome = 'cancelled' AND occurrence_at < ?",
      T0 + 2 * MINUTE,
    );
    expect(cancelled).toMatchObject([{ notification_id: "s", occurrence_at: T0 + MINUTE, error_code: code }]);
  });

  test("keeps its leftovers when it is inserted again to no effect", async () => {
    const world = await withLeftovers();
    await world.sql(
      "INSERT INTO notifications (id, title, channels) VALUES ('s', 'Again', ?) ON CONFLICT (id) DO NOTHING",
      HOOK,
    );
    expect(await world.rows()).toHaveLength(3);
  });

  test("pauses with its leftovers, and resumes at its next future occurrence", async () => {
    const world = await withLeftovers();
    await world.sql("UPDATE notifications SET paused = 1 WHERE id = 's'");
    expect(await world.tick(T0 + HOUR)).toMatchObject({ claimed: 0 });
    await world.sql("UPDATE notifications SET paused = 0 WHERE id = 's'");
    await world.tick();
    expect(timestamps(world).sort()).toEqual([iso(T0 + MINUTE), iso(T0 + 61 * MINUTE)]);
    expect(await world.sql("SELECT error_code FROM delivery_log WHERE outcome = 'skipped'")).toEqual([
      { error_code: "paused" },
    ]);
  });
});

describe("a row that is given a digest key goes once, by itself", () => {
  const giveKey = (world) => world.sql("UPDATE notifications SET digest = 'news'");

  test("if it is in line", async () => {
    const world = await createWorld();
    await world.insert({ channels: [email()] });
    world.onFetch = () => status(401);
    await world.tick();
    world.onFetch = (_, proceed) => proceed();
    await giveKey(world);
    await world.ticks(2);
    expect([world.resend.emails.length, await world.rows()]).toEqual([1, []]);
  });

  test("if it is in flight", async () => {
    const world = await createWorld();
    await world.insert({ channels: [email()] });
    world.onFetch = async (_, proceed) => {
      await giveKey(world);
      return world.time.sleep(5000).then(proceed);
    };
    await world.ticks(2);
    expect([world.resend.emails.length, await world.rows()]).toEqual([1, []]);
  });
});

test("a row that is deleted mid-tick, after its webhook went, leaves a record", async () => {
  const world = await createWorld();
  await world.insertMany(3, () => ({ channels: [slack()], next_fire_at: T0 - 1 }));
  await world.insert({ id: "a", channels: [hook(), slack()] });
  world.time.sleep(1500).then(() => world.sql("DELETE FROM notifications WHERE id = 'a'"));
  await world.tick();
  const records = await world.sql("SELECT outcome FROM delivery_log WHERE notification_id = 'a' ORDER BY 1");
  expect(records).toEqual([{ outcome: "cancelled" }, { outcome: "delivered" }]);
});
