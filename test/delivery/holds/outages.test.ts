import { describe, expect, test } from "vitest";
import { createWorld, DAY, email, HOUR, hook, MINUTE, SECRET, slack, status, T0 } from "../../support/world.ts";

describe("holds", () => {
  test.each([
    ["a webhook host", () => hook()],
    ["Resend", (index) => email(`user${index}@example.com`)],
    ["Slack", (index) => slack(`C${index % 20}`)],
  ])("three hours without %s end with the backlog delivered", async (_, destination) => {
    const world = await createWorld();
    world.onFetch = () => status(503);
    await world.insertMany(60, (index) => ({ channels: [destination(index)] }));
    await world.ticks(3);
    const before = world.fetches.length;
    for (let minute = 10; minute <= 180; minute += 10) await world.tick(T0 + minute * MINUTE);
    expect(world.fetches.length - before).toBe(18);
    expect(await world.holds()).toMatchObject([{ error_code: "http_503" }]);

    world.onFetch = (_, proceed) => proceed();
    expect(await world.tick(T0 + 190 * MINUTE)).toMatchObject({ delivered: 60 });
    expect(world.receiver.requests.length + world.resend.emails.length + world.slack.messages.length).toBe(60);
    expect([await world.rows(), await world.holds()]).toEqual([[], []]);
    expect([world.events("destination.held").length, world.events("destination.released").length]).toEqual([1, 1]);
  });

  test("rows behind a hold cost a tick nothing", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "" } });
    await world.insertMany(500, () => ({}));
    await world.tick();
    const summary = await world.tick();
    expect(summary.claimed).toBe(1);
    expect(summary.rows_read).toBeLessThan(200);
  });

  test.each([
    ["SLACK_BOT_TOKEN", slack()],
    ["RESEND_API_KEY", email()],
    ["EMAIL_FROM", email()],
    ["WEBHOOK_SECRET", hook()],
  ])("a missing %s holds its lane alone, and the first tick with it delivers", async (name, destination) => {
    const world = await createWorld();
    const value = world.env[name];
    delete world.env[name];
    await world.insert({ channels: [destination] }, { channels: [slack(), email(), hook()] });
    await world.ticks(2);
    expect(await world.holds()).toMatchObject([{ error_code: "missing_credential", held_since: T0 }]);
    expect(await world.sql("SELECT DISTINCT error FROM delivery_log WHERE error IS NOT NULL")).toEqual([
      { error: `${name} is not set` },
    ]);

    world.env[name] = value;
    expect(await world.tick()).toMatchObject({ delivered: 2 });
    expect(await world.rows()).toEqual([]);
  });

  test.each([
    ["WEBHOOK_SECRET", hook(), { ...hook(), secret: "ACME" }, "webhook:hooks.example.com#WEBHOOK_SECRET"],
    ["EMAIL_FROM", email(), { ...email(), from: "shop@example.org" }, "email:EMAIL_FROM"],
  ])("a missing %s does not hold rows that bring their own", async (name, needsIt, bringsOwn, lane) => {
    const world = await createWorld({ settings: { [name]: "", WEBHOOK_SECRET_ACME: SECRET } });
    await world.insert({ channels: [needsIt] });
    await world.tick();
    await world.insertMany(20, () => ({ channels: [bringsOwn] }));
    expect(await world.tick()).toMatchObject({ delivered: 20 });
    expect(await world.holds()).toMatchObject([{ lane }]);
  });

  test("a hold shows what its latest probe failed with", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "" } });
    await world.insert({ id: "a", channels: [hook("status/404")] });
    await world.tick();
    world.env.WEBHOOK_SECRET = SECRET;
    await world.tick();
    expect(await world.holds()).toMatchObject([{ error_code: "http_404", held_since: T0 }]);
    expect(await world.row("a")).toMatchObject({ error_count: 0 });
  });

  test("probes rotate over destinations, so one broken URL does not hold its host for long", async () => {
    const world = await createWorld();
    await world.insertMany(30, () => ({ channels: [hook("status/500")] }));
    await world.tick();
    await world.insert({ next_fire_at: T0 + 1 });
    await world.ticks(2);
    expect(world.receiver.events).toHaveLength(1);
  });

  test("one failing Slack channel is held without its workspace", async () => {
    const world = await createWorld();
    world.slack.brokenChannels.set("CBAD", "internal_error");
    await world.insertMany(8, () => ({ channels: [slack("CBAD")] }));
    await world.tick();
    await world.insert({ channels: [slack()] });
    expect(await world.tick()).toMatchObject({ delivered: 1 });
    expect(await world.holds()).toMatchObject([{ lane: "slack:CBAD" }]);
  });

  test("an operator releases a hold by deleting it", async () => {
    const world = await createWorld();
    world.resend.dailyQuota = 0;
    await world.insertMany(3, () => ({ channels: [email()] }));
    await world.tick();
    world.resend.dailyQuota = 100;
    await world.sql("DELETE FROM held_destinations WHERE lane = 'email'");
    expect(await world.tick()).toMatchObject({ delivered: 3 });
  });

  test("after 24 hours behind a hold, a row is a dead letter", async () => {
    const world = await createWorld({ settings: { SLACK_BOT_TOKEN: "xoxb-revoked" } });
    await world.insertMany(3, () => ({ channels: [slack()] }));
    await world.tick();
    await world.tick(T0 + DAY - HOUR / 2);
    expect(await world.deadLetters()).toEqual([]);
    await world.tick(T0 + DAY);
    expect(await world.deadLetters()).toMatchObject(Array(3).fill({ reason: "permanent", error_code: "invalid_auth" }));
  });
});
