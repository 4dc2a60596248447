import { describe, expect, test } from "vitest";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, T0 } from "../../support/world.ts";
import { duringTick, texts } from "./helpers.ts";

const inOrder = (count, row) => (index) => ({ next_fire_at: T0 - count + index, ...row(index) });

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

  test("for a Slack workspace goes by priority and age across channels, at a few reads for each", async () => {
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
    expect(rows_read / 3000).toBeLessThan(30);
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
      expect(texts(world)).toContain("other");
      expect(texts(world).indexOf("other")).toBeLessThan(PLAN === "free" ? 20 : 10);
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
