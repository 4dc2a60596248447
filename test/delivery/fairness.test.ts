// Nobody starves: what one lane or one row does to the others, through the whole Worker.

import { describe, expect, test } from "vitest";
import { createWorld, DAY, email, HOUR, hang, hook, MINUTE, SECOND, slack, status, T0 } from "../support/world.ts";

const isHook = ({ url }) => url.includes("hooks.example.com");
const texts = (world) => world.slack.messages.map(({ text }) => text);
const sentAt = (world, part) => world.fetches.find(({ url }) => url.includes(part))?.at;
const inOrder = (count, row) => (index) => ({ next_fire_at: T0 - count + index, ...row(index) });

function slowHooks(world, ms) {
  world.onFetch = (request, proceed) => {
    if (!isHook(request)) return proceed();
    return ms === Infinity ? hang(request) : world.time.sleep(ms).then(proceed);
  };
}

/** Runs a tick, and `act` this long after its start. Gives the time at which it acted. */
async function duringTick(world, afterMs, act) {
  const tick = world.startTick();
  await world.time.until(world.time.sleep(afterMs));
  const actedAt = world.time.now;
  await act();
  await world.time.until(tick.done);
  return actedAt;
}

describe("a backlog on one lane", () => {
  test.each([20, 300, 1500, 2500, 9000, Infinity])("at %s ms a request keeps no e-mail waiting", async (ms) => {
    const world = await createWorld({ settings: { TICK_BUDGET_MS: ms < 1000 ? 5000 : 50_000 } });
    slowHooks(world, ms);
    await world.insertMany(5000, () => ({ next_fire_at: T0 - MINUTE }));
    await world.insert({ channels: [email()] });
    await world.tick();
    expect(sentAt(world, "resend") - T0).toBeLessThan(2 * SECOND);
  });

  test.each([1500, 4500, 9000])(
    "at %s ms a request, nor one that is inserted in the middle of the tick",
    async (ms) => {
      const world = await createWorld();
      slowHooks(world, ms);
      await world.insertMany(1000, () => ({ next_fire_at: T0 - MINUTE }));
      const insertedAt = await duringTick(world, 19 * SECOND, () => world.insert({ channels: [email()] }));
      expect(sentAt(world, "resend") - insertedAt).toBeLessThan(10 * SECOND);
    },
  );

  test("that is held keeps no webhook from the first tick, however long it is", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: "" } });
    await world.insertMany(25_000, () => ({ channels: [email()], next_fire_at: T0 - MINUTE }));
    await world.insert({});
    expect(await world.tick()).toMatchObject({ delivered: 1, truncated: false });
    expect((await world.tick()).rows_read).toBeLessThan(150);
  });

  test.each([
    ["Slack rows", { PLAN: "free" }, () => slack()],
    ["webhooks", { PLAN: "free" }, () => hook("x", "busy.example.com")],
    ["webhooks to ten hosts", { PLAN: "free" }, (index) => hook("x", `busy${index % 10}.example.com`)],
    ["webhooks", { TICK_LIMIT: 50 }, () => hook("x", "busy.example.com")],
  ])("of %s, with %j, lets a webhook through in the first tick", async (_, settings, destination) => {
    const world = await createWorld({ settings });
    await world.insertMany(1200, (index) => ({ channels: [destination(index)], next_fire_at: T0 - MINUTE }));
    await world.insert({});
    const { d1_queries } = await world.tick();
    expect(world.fetches.filter(isHook)).toHaveLength(1);
    if (settings.PLAN) expect(d1_queries + world.fetches.length).toBeLessThanOrEqual(50);
  });

  test.each([
    ["new series", { recurrence: "every 1h" }],
    ["rows outside their window", { send_window: "sat 10:00-12:00" }],
    ["expired rows", { expires_after_ms: 1 }],
  ])("of %s, which each need a claim, leaves others their part of the limit", async (_, columns) => {
    const world = await createWorld({ settings: { TICK_LIMIT: 100, RESEND_API_KEY: "" } });
    await world.insertMany(1500, () => ({ channels: [email()], next_fire_at: T0 - MINUTE, ...columns }));
    await world.insertMany(20, () => ({}));
    expect(await world.tick()).toMatchObject({ delivered: 20 });
  });

  test.each([
    [{ PLAN: "free" }, 8],
    [{ TICK_LIMIT: 200 }, 45],
  ])("of quick webhooks leaves a Slack line its part of the budget, with %j", async (settings, posts) => {
    const world = await createWorld({ settings });
    await world.insertMany(150, () => ({ channels: [slack()] }));
    await world.insertMany(1000, () => ({}));
    await world.ticks(2);
    expect(world.slack.messages.length).toBeGreaterThanOrEqual(2 * posts);
    expect(world.receiver.events.length).toBeGreaterThanOrEqual(4 * posts);
  });

  test("for two Slack channels each lets a row for an idle channel through, with PLAN=free", async () => {
    const world = await createWorld({ settings: { PLAN: "free" } });
    await world.insertMany(300, (index) => ({
      channels: [slack("C1"), slack(`D${index % 40}`)],
      next_fire_at: T0 - 1,
    }));
    await world.insert({ title: "idle", channels: [slack("C9")] });
    await world.ticks(2);
    expect(texts(world)).toContain("idle");
  });

  test("does not hold up the same rows' other destinations", async () => {
    const world = await createWorld();
    await world.insertMany(300, () => ({ channels: [slack(), hook(), email()] }));
    await world.tick();
    expect([world.receiver.events.length, world.resend.emails.length]).toEqual([300, 300]);
    expect(world.slack.messages.length).toBeGreaterThanOrEqual(48);
  });

  test("of large rows for a host that hangs does not fill the run's memory", async () => {
    const world = await createWorld();
    slowHooks(world, Infinity);
    for (let row = 0; row < 50; row++) await world.insert({ body: "x".repeat(250_000) });
    const insertedAt = await duringTick(world, 5 * SECOND, () => world.insert({ channels: [email()] }));
    expect(sentAt(world, "resend") - insertedAt).toBeLessThan(5 * SECOND);
  });
});

test("a thousand hosts that hang keep no row from a host that is known to answer", async () => {
  const world = await createWorld();
  await world.insert({});
  await world.tick();
  world.onFetch = (request, proceed) => (isHook(request) ? proceed() : hang(request));
  await world.insertMany(2500, (index) => ({ channels: [hook("x", `hung${index % 1000}.example.com`)] }));
  await world.insert({ next_fire_at: T0 + 1 });
  const { rows_written } = await world.tick();
  expect(world.fetches.findLast(isHook).at - T0 - MINUTE).toBeLessThan(SECOND);
  expect(world.receiver.events).toHaveLength(2);
  expect(rows_written).toBeLessThan(2500);
});

describe("a line", () => {
  const numbered = (count, channel) => inOrder(count, (index) => ({ title: `m${index}`, channels: [slack(channel)] }));

  test("lets an urgent row that is inserted in the middle of a tick go next", async () => {
    const world = await createWorld();
    await world.insertMany(2000, numbered(2000));
    let before;
    await duringTick(world, 10_500, async () => {
      before = world.slack.messages.length;
      await world.insert({ title: "urgent", priority: "high", channels: [slack()] });
    });
    expect(texts(world).indexOf("urgent") - before).toBeLessThanOrEqual(2);
    expect(texts(world).length).toBeGreaterThanOrEqual(50);
  });

  test("keeps its order from tick to tick, and a newer row joins it at the back", async () => {
    const world = await createWorld();
    await world.insertMany(120, numbered(120));
    await world.tick();
    await world.insert({ title: "m120", channels: [slack()] });
    await world.ticks(2);
    expect(texts(world)).toEqual(Array.from({ length: 121 }, (_, index) => `m${index}`));
    expect(world.events("tick.completed").map(({ truncated }) => truncated)).toEqual([true, true, false]);
  });

  test("is reordered by a change of priority", async () => {
    const world = await createWorld();
    await world.insertMany(120, numbered(120));
    await world.tick();
    const sent = texts(world).length;
    await world.sql("UPDATE notifications SET priority = 'high' WHERE title = 'm119'");
    await world.tick();
    expect(texts(world)[sent]).toBe("m119");
  });

  test.each(["paid", "free"])(
    "is worked by a tick that starts while an immediate send has its lane (%s)",
    async (PLAN) => {
      const world = await createWorld({ settings: { PLAN } });
      world.onFetch = (_, proceed) => world.time.sleep(300).then(proceed);
      await world.insertMany(15, () => ({ channels: [slack()], next_fire_at: T0 + MINUTE }));
      world.time.jumpTo(T0 + MINUTE - 200);
      const request = world.request("/v1/notifications", {
        method: "POST",
        json: { title: "Now", channels: [slack("C2")] },
      });
      await world.time.until(world.time.sleep(200));
      await Promise.all([world.tick(T0 + MINUTE), request]);
      expect(world.slack.messages).toHaveLength(16);
    },
  );

  test("keeps a pace that is slower than a short pause", async () => {
    const world = await createWorld({ settings: { SLACK_MESSAGES_PER_MINUTE: 10 } });
    await world.insertMany(20, numbered(20));
    expect(await world.tick()).toMatchObject({ delivered: 9 });
  });

  test("closes up when rows are cancelled", async () => {
    const world = await createWorld();
    await world.insertMany(600, numbered(600));
    await world.tick();
    await world.sql("DELETE FROM notifications WHERE title NOT IN ('m598', 'm599')");
    await world.insert({ title: "newer", channels: [slack()] });
    await world.tick();
    expect(texts(world).slice(-3)).toEqual(["m598", "m599", "newer"]);
  });

  test.each([
    ["an operator releases it", (world) => world.sql("DELETE FROM held_destinations"), T0 + MINUTE],
    ["the quota resets", () => undefined, T0 + 15 * HOUR],
  ])("sends its urgent e-mails in the first request when %s", async (_, release, at) => {
    const world = await createWorld();
    world.resend.dailyQuota = 0;
    const row = (index) => ({
      title: index % 300 === 299 ? "high" : "normal",
      channels: [email(`${index}@example.com`)],
    });
    await world.insertMany(
      3000,
      inOrder(3000, (index) => ({ ...row(index), priority: row(index).title })),
    );
    await world.tick();
    world.resend.dailyQuota = Infinity;
    await release(world);
    expect(await world.tick(at)).toMatchObject({ delivered: 3000 });
    const urgent = world.resend.emails.filter(({ subject }) => subject === "high");
    expect(urgent.map(({ idempotencyKey }) => idempotencyKey)).toEqual(
      Array(10).fill(world.resend.emails[0].idempotencyKey),
    );
  });

  test("for a Slack workspace goes by priority and age across channels, at a cost that ignores their number", async () => {
    const world = await createWorld();
    const row = (index) => ({
      title: `m${index}`,
      channels: [slack(`U${index}`)],
      priority: index === 2999 ? "high" : "normal",
    });
    await world.insertMany(3000, inOrder(3000, row));
    await world.tick();
    expect(texts(world).slice(0, 4)).toEqual(["m2999", "m0", "m1", "m2"]);
    const { delivered, rows_read } = await world.tick();
    expect(delivered).toBeGreaterThan(225);
    expect(rows_read / delivered).toBeLessThan(100);
  });

  test.each(["paid", "free"])(
    "for one Slack channel, after a hold of its workspace, lets other channels past (%s)",
    async (PLAN) => {
      const world = await createWorld({ settings: { PLAN, SLACK_BOT_TOKEN: "" } });
      await world.insert({ title: "first", channels: [slack("C9")], next_fire_at: T0 - DAY });
      await world.tick();
      await world.insertMany(1200, numbered(1200, "C1"));
      await world.insert({ title: "other", channels: [slack("C2")] });
      await world.insertMany(5, () => ({ title: "last", channels: [slack("C1")], next_fire_at: T0 + 1 }));
      await world.tick();
      world.env.SLACK_BOT_TOKEN = "xoxb-test";
      await world.sql("DELETE FROM held_destinations");
      await world.ticks(2);
      expect(texts(world).indexOf("other")).toBeGreaterThan(0);
      expect(texts(world).indexOf("other")).toBeLessThan(10);
      const line = texts(world).filter((text) => text.startsWith("m"));
      expect(line).toEqual(line.map((_, index) => `m${index}`));
    },
  );

  test.each([0, 1])("of rows that wait for two held lanes is woken by either (%i)", async (mended) => {
    const names = ["RESEND_API_KEY", "WEBHOOK_SECRET"];
    const world = await createWorld();
    const value = world.env[names[mended]];
    for (const name of names) delete world.env[name];
    await world.insertMany(150, () => ({ channels: [email(), hook()] }));
    await world.ticks(2);
    world.env[names[mended]] = value;
    expect(await world.tick()).toMatchObject({ delivered: 150 });
    expect(await world.holds()).toHaveLength(1);
  });
});

describe("an edit to a row that waits", () => {
  const edit = (world, set) => world.sql(`UPDATE notifications SET ${set}`);

  test.each([
    ["send_window = '08:00-18:00'"],
    ["send_window = NULL"],
    ["send_window = 'mon 17:00-19:00', timezone = 'Asia/Tokyo'"],
  ])("for its window takes effect in the next tick: %s", async (set) => {
    const world = await createWorld();
    await world.insert({ send_window: "sat 10:00-12:00" });
    await world.tick();
    await edit(world, set);
    await world.tick();
    expect(world.receiver.events).toMatchObject([{ body: { timestamp: new Date(T0).toISOString() } }]);
  });

  test("for its window does so for a series too, which keeps its occurrence", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "0 9 * * *", send_window: "sat 10:00-12:00" });
    await world.tick();
    await edit(world, "send_window = NULL");
    expect(await world.tick()).toMatchObject({ delivered: 1 });
    expect(await world.row("s")).toMatchObject({ next_fire_at: T0 + DAY });
  });

  test.each([
    [`channels = '${JSON.stringify([hook()])}'`, { delivered: 2 }],
    ["expires_after_ms = 1000", { dead_lettered: 2 }],
    [`ends_at = ${T0 - 1}`, { claimed: 2 }],
    ["title = 'Still held'", { delivered: 0, dead_lettered: 0 }],
  ])("behind a hold takes effect in the next tick: %s", async (set, summary) => {
    const world = await createWorld();
    world.resend.dailyQuota = 0;
    await world.insert({ channels: [email()] });
    await world.tick();
    await world.insert({ channels: [email()] });
    await world.tick();
    await edit(world, set);
    expect(await world.tick()).toMatchObject(summary);
    expect(await world.sql("SELECT id FROM notifications WHERE next_fire_at <= ?", world.time.now)).toEqual([]);
  });

  test("for a provider's Retry-After sends to a new address at once, and to the old one no sooner", async () => {
    const world = await createWorld();
    world.onFetch = (request, proceed) =>
      request.url.endsWith("busy") ? status(429, { "retry-after": "900" }) : proceed();
    await world.insert({ channels: [hook("busy")] });
    await world.tick();
    await edit(world, `channels = '${JSON.stringify([hook("busy"), hook()])}'`);
    await world.tick();
    expect(world.fetches.map(({ url }) => url)).toEqual([hook("busy").url, hook().url]);
  });

  test("for a retry, or for a replay's time, leaves that time alone", async () => {
    const world = await createWorld();
    await world.insert(
      { id: "replay", channels: [hook("status/410")], backoff: null },
      { id: "retry", channels: [hook("status/404")], backoff: "1h" },
    );
    await world.tick();
    await world.sql("UPDATE notifications SET next_fire_at = ? WHERE id = 'replay'", T0 + HOUR);
    for (const zone of ["Asia/Tokyo", "UTC"]) await edit(world, `timezone = '${zone}'`);
    expect((await world.rows()).map(({ next_fire_at }) => next_fire_at)).toEqual([T0 + HOUR, T0 + HOUR]);
  });

  test("is not overwritten by the parking of the row as it was", async () => {
    const world = await createWorld();
    world.resend.dailyQuota = 0;
    await world.insert({ channels: [email()] });
    await world.tick();
    await world.insert({ id: "edited", channels: [email()] }, { id: "replaced", channels: [email()] });
    world.onD1 = async ({ statements }, proceed) => {
      if (statements.some(({ sql }) => sql.includes("wait_reason = 'lane'"))) {
        world.onD1 = (_, proceed) => proceed();
        const channels = JSON.stringify([hook()]);
        await world.sql("UPDATE notifications SET channels = ? WHERE id = 'edited'", channels);
        await world.sql(
          "REPLACE INTO notifications (id, title, channels, next_fire_at) VALUES ('replaced', 'New', ?, ?)",
          channels,
          T0,
        );
      }
      return proceed();
    };
    await world.ticks(2);
    expect(world.receiver.events).toHaveLength(2);
  });
});

describe("the cost of a backlog", () => {
  test("is nothing extra for rows that the tick gets to", async () => {
    const world = await createWorld();
    slowHooks(world, 100);
    await world.insertMany(2000, () => ({}));
    const { delivered, rows_written, d1_queries } = await world.tick();
    expect(delivered).toBe(2000);
    expect(rows_written / delivered).toBeLessThan(4.1);
    expect(d1_queries / delivered).toBeLessThan(0.1);
  });

  test("is four more writes for each row that waits in line, over any number of ticks", async () => {
    const world = await createWorld();
    slowHooks(world, 1500);
    await world.insertMany(1500, () => ({}));
    await world.ticks(8);
    expect(world.receiver.requests).toHaveLength(1500);
    const written = world.events("tick.completed").reduce((sum, { rows_written }) => sum + rows_written, 0);
    expect(written / 1500).toBeLessThan(8.5);
  });
});

test("a host that answers is not rationed for the sake of fifty that hang", async () => {
  const world = await createWorld();
  world.onFetch = (request, proceed) =>
    request.url.includes("hung") ? hang(request) : world.time.sleep(100).then(proceed);
  await world.insertMany(500, (index) => ({
    channels: [hook("ok", `hung${index % 50}.example.com`)],
    next_fire_at: T0 + MINUTE - 1,
  }));
  await world.insert({});
  await world.tick();
  await world.insertMany(200, () => ({ next_fire_at: T0 + MINUTE }));
  await world.tick();
  const healthy = world.fetches.filter(({ url }) => !url.includes("hung"));
  expect([healthy.length, healthy.at(-1).at - T0 - MINUTE < 15 * SECOND]).toEqual([201, true]);
});
