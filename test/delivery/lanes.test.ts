import { describe, expect, test } from "vitest";
import {
  createWorld,
  DAY,
  email,
  HOUR,
  hang,
  hook,
  MINUTE,
  SECOND,
  SECRET,
  slack,
  status,
  T0,
} from "../support/world.ts";

const host = (request) => new URL(request.url).hostname;
const gaps = (fetches) => fetches.slice(1).map(({ at }, index) => at - fetches[index].at);

/** Receivers that take `ms`, but for hosts called hung. Gives the most requests that were ever open at once. */
function withLatency(world, ms) {
  const open = { all: 0, hung: 0 };
  const peak = { all: 0, hung: 0 };
  const count = (kinds, step) => {
    for (const kind of kinds) {
      open[kind] += step;
      peak[kind] = Math.max(peak[kind], open[kind]);
    }
  };
  world.onFetch = (request, proceed) => {
    const kinds = host(request).startsWith("hung") ? ["all", "hung"] : ["all"];
    count(kinds, 1);
    return (kinds[1] ? hang(request) : world.time.sleep(ms).then(proceed)).finally(() => count(kinds, -1));
  };
  return peak;
}

const lastHealthySend = (world) => world.fetches.findLast(({ url }) => url.includes("//hooks.")).at - T0;

describe("lanes", () => {
  test("one healthy host gets all six connections and no more, at few D1 calls", async () => {
    const world = await createWorld();
    const peak = withLatency(world, 100);
    await world.insertMany(600, () => ({}));
    const summary = await world.tick();
    expect(peak.all).toBe(6);
    expect(world.receiver.requests).toHaveLength(600);
    expect(summary.d1_queries).toBeLessThanOrEqual(600 * 0.2);
    expect(summary.rows_written).toBeLessThan(600 * 4.2);
  });

  test("healthy rows get past a hung host and a long Slack backlog, which is paced", async () => {
    const world = await createWorld();
    withLatency(world, 100);
    await world.insertMany(200, () => ({ channels: [hook("x", "hung.example.com")], next_fire_at: T0 - 2000 }));
    await world.insertMany(2000, () => ({ channels: [slack()], next_fire_at: T0 - 1000 }));
    await world.insertMany(200, () => ({}));
    expect(await world.tick()).toMatchObject({ truncated: true, dead_lettered: 0 });

    expect(world.receiver.events).toHaveLength(200);
    expect(lastHealthySend(world)).toBeLessThan(15 * SECOND);
    expect(world.slack.messages.length).toBeGreaterThanOrEqual(45);
    expect(world.slack.calls.filter((call) => call.status === 429)).toEqual([]);
    expect((await world.tick()).claimed).toBeLessThan(300);
    expect(world.slack.messages.length).toBeGreaterThanOrEqual(95);
  });

  test("fifty hung hosts leave connections for a healthy one", async () => {
    const world = await createWorld();
    const peak = withLatency(world, 100);
    await world.insert({ next_fire_at: T0 - MINUTE });
    await world.tick(T0);
    await world.insertMany(3000, (index) => ({ channels: [hook("x", `hung${index % 50}.example.com`)] }));
    await world.insertMany(50, () => ({ next_fire_at: T0 + 1 }));
    const summary = await world.tick();
    expect(peak.hung).toBeLessThanOrEqual(4);
    expect(world.receiver.events).toHaveLength(51);
    expect(lastHealthySend(world) - MINUTE).toBeLessThan(10 * SECOND);
    expect(summary.duration_ms).toBeLessThan(MINUTE);
  });

  test("a host that timed out in the last tick goes after one that has waited longer for its turn", async () => {
    const world = await createWorld();
    withLatency(world, 100);
    await world.insert({});
    await world.tick();
    await world.insert({ channels: [hook("x", "hung.example.com")] });
    await world.tick();
    await world.insert({ next_fire_at: T0 + 1 });
    await world.tick();
    expect(world.fetches.slice(2).map(host)).toEqual(["hooks.example.com", "hung.example.com"]);
  });

  test("a Slack workspace is paced across its channels", async () => {
    const world = await createWorld({ settings: { SLACK_MESSAGES_PER_MINUTE: 120 } });
    await world.insertMany(20, (index) => ({ channels: [slack(`C${index}`)] }));
    expect(await world.tick()).toMatchObject({ delivered: 20 });
    expect(Math.min(...gaps(world.fetches))).toBe(500);
  });

  test("a paced lane sits out a short 429 within the tick", async () => {
    const world = await createWorld();
    world.onFetch = (_, proceed) => (world.fetches.length === 2 ? status(429, { "retry-after": "3" }) : proceed());
    await world.insertMany(3, (index) => ({ title: `m${index}`, channels: [slack()], next_fire_at: T0 - 3 + index }));
    await world.tick();
    expect(gaps(world.fetches)).toEqual([1000, 3000, 1000]);
    expect(world.slack.messages.map(({ text }) => text)).toEqual(["m0", "m1", "m2"]);
  });

  test("a host that only answers 429 is left alone for as long as it asks", async () => {
    const world = await createWorld();
    world.onFetch = () => status(429, { "retry-after": "600" });
    await world.insertMany(50, () => ({}));
    await world.tick();
    await world.insert({});
    await world.tick();
    expect(world.fetches).toHaveLength(3);
    world.onFetch = (_, proceed) => proceed();
    expect(await world.tick(T0 + 9 * MINUTE)).toMatchObject({ claimed: 0 });
    expect(await world.tick(T0 + 10 * MINUTE)).toMatchObject({ delivered: 51 });
  });

  test("a backlog goes by priority, then oldest first", async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: 1 } });
    await world.insert(
      { id: "low", priority: "low", next_fire_at: T0 - 3 },
      { id: "newer", priority: "normal", next_fire_at: T0 - 1 },
      { id: "older", priority: "normal", next_fire_at: T0 - 2 },
      { id: "high", priority: "high", next_fire_at: T0 },
    );
    await world.ticks(4);
    expect(world.receiver.requests.map(({ body }) => body.data.id)).toEqual(["high", "older", "newer", "low"]);
    expect(world.events("tick.completed").map(({ truncated }) => truncated)).toEqual([true, true, true, false]);
  });
});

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
    expect(summary.rows_read).toBeLessThan(130);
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

describe("budgets", () => {
  async function expectCleanTruncation(world, total) {
    const first = await world.tick();
    expect(first).toMatchObject({ event: "tick.completed", truncated: true, failed: 0 });
    expect(await world.sql("SELECT id FROM notifications WHERE claim_token IS NOT NULL OR error_count > 0")).toEqual(
      [],
    );
    expect(await world.rows()).toHaveLength(total - first.delivered);
    return first;
  }

  test("no send starts after TICK_BUDGET_MS, and the next tick goes on", async () => {
    const world = await createWorld({ settings: { TICK_BUDGET_MS: 1000 } });
    withLatency(world, 300);
    await world.insertMany(20, () => ({}));
    await expectCleanTruncation(world, 20);
    expect(world.fetches.at(-1).at).toBeLessThan(T0 + 1000);
    await world.tick();
    expect(world.receiver.requests).toHaveLength(20);
  });

  test.each([
    ["webhooks", () => [hook()]],
    ["all three channels", (index) => [hook(), email(), slack(`C${index % 3}`)]],
    ["Slack", () => [slack()]],
  ])("PLAN=free keeps a tick of %s inside 50 calls", async (_, channels) => {
    const world = await createWorld({ settings: { PLAN: "free" } });
    withLatency(world, 100);
    await world.insertMany(300, (index) => ({ channels: channels(index) }));
    for (let tick = 0; tick < 2; tick++) {
      world.fetches.length = 0;
      const { d1_queries, delivered, truncated } = await world.tick();
      expect(world.fetches.length + d1_queries).toBeLessThanOrEqual(50);
      expect(delivered).toBeGreaterThanOrEqual(20);
      expect(truncated).toBe(true);
    }
  });

  test.each([[hook()], [slack()], [email()]])(
    "the platform's own limit is a truncation, not a failure: %j",
    async (destination) => {
      const world = await createWorld();
      world.onFetch = () => Promise.reject(new Error("Too many subrequests."));
      await world.insertMany(3, () => ({ channels: [destination] }));
      await expectCleanTruncation(world, 3);
    },
  );
});

test("a drain for given rows takes nothing from any line, and probes nothing", async () => {
  const world = await createWorld({ settings: { WEBHOOK_SECRET: "", TICK_BUDGET_MS: 3000 } });
  await world.insertMany(20, (index) => ({ channels: [index % 2 ? hook() : slack("C1")] }));
  await world.tick();
  const before = world.fetches.length;
  world.time.jumpTo(T0 + 2 * MINUTE);
  await world.request("/v1/notifications", { method: "POST", json: { title: "Now", channels: [slack("C2")] } });
  expect(world.events("drain.completed")).toMatchObject([{ claimed: 1, delivered: 1, truncated: false }]);
  expect(world.fetches).toHaveLength(before + 1);
});

describe("queue consumers", () => {
  const consume = (world, body = {}) => world.start((env) => world.worker.queue({ messages: [{ body }] }, env)).done;

  test("a tick rings only for more than it can send, and a doorbell that fails does no harm", async () => {
    const rung = [];
    const DELIVERY_QUEUE = { sendBatch: async (messages) => rung.push(...messages) };
    const world = await createWorld({ settings: { DELIVERY_QUEUE, TICK_LIMIT: 10 } });
    await world.insertMany(10, () => ({}));
    await world.tick();
    expect(rung).toEqual([]);

    await world.insertMany(35, () => ({}));
    await world.tick();
    for (const { body } of rung) await world.time.until(consume(world, body));
    expect(world.receiver.requests).toHaveLength(45);

    DELIVERY_QUEUE.sendBatch = () => Promise.reject(new Error("Queue is overloaded"));
    await world.insertMany(15, () => ({}));
    expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 10 });
    expect(world.events("doorbell.failed")).not.toEqual([]);
  });

  test("eight at once share the rows, send none twice, and keep each paced lane's pace", async () => {
    const world = await createWorld();
    withLatency(world, 100);
    await world.insertMany(900, (index) => ({ channels: [index % 30 ? hook() : slack()] }));
    await world.time.until(
      Promise.all(Array.from({ length: 8 }, (_, index) => consume(world, index % 2 ? null : "junk"))),
    );

    expect(world.receiver.requests).toHaveLength(870);
    expect(world.slack.messages).toHaveLength(30);
    expect(Math.min(...gaps(world.fetches.filter(({ url }) => url.includes("slack"))))).toBeGreaterThanOrEqual(1000);
    expect(world.events("drain.completed").filter(({ delivered }) => delivered > 50)).toHaveLength(8);
  });

  test("one stops after a few seconds, and asks for a successor only while work is left", async () => {
    const rung = [];
    const world = await createWorld({ settings: { DELIVERY_QUEUE: { sendBatch: async (all) => rung.push(...all) } } });
    withLatency(world, 500);
    await world.insertMany(200, () => ({}));
    for (let message = {}; message; message = rung.shift()) await world.time.until(consume(world));
    expect(world.receiver.requests).toHaveLength(200);
    expect(world.events("drain.completed").map(({ truncated }) => truncated)).toEqual([true, true, false]);
    expect(Math.max(...world.events("drain.completed").map(({ duration_ms }) => duration_ms))).toBeLessThan(8000);
  });

  test("on a slow host, each goes on where the last one stopped, at few writes", async () => {
    const world = await createWorld({ settings: { DELIVERY_QUEUE: { sendBatch: async () => undefined } } });
    withLatency(world, 3000);
    await world.insertMany(400, () => ({}));
    for (let drains = 0; drains < 3; drains++) await world.time.until(consume(world));
    const { delivered, rows_written, duration_ms } = world.events("drain.completed").at(-1);
    expect(delivered / (duration_ms / SECOND)).toBeGreaterThan(1.4);
    expect(rows_written / delivered).toBeLessThan(5.5);
  });

  test("a tick asks for up to MAX_CONSUMERS, also for rows in line, in batches that Queues accept", async () => {
    const batches = [];
    const DELIVERY_QUEUE = { sendBatch: async ({ length }) => batches.push(length) };
    const world = await createWorld({ settings: { DELIVERY_QUEUE, TICK_LIMIT: 2, MAX_CONSUMERS: 250 } });
    await world.insertMany(600, () => ({}));
    await world.ticks(2);
    expect(batches).toEqual([100, 100, 50, 1, 100, 100, 50, 1]);
  });

  test("no more than MAX_CONSUMERS run at once, and the others ask for no successor", async () => {
    const rung = [];
    const DELIVERY_QUEUE = { sendBatch: async (messages) => rung.push(...messages) };
    const world = await createWorld({ settings: { DELIVERY_QUEUE, MAX_CONSUMERS: 2 } });
    withLatency(world, 1000);
    await world.insertMany(500, () => ({}));
    await world.time.until(Promise.all(Array.from({ length: 5 }, () => consume(world))));
    expect([world.events("drain.completed").length, rung.length]).toEqual([2, 2]);
  });

  test("none is asked for on account of a line that is held or paced", async () => {
    const rung = [];
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "" } });
    await world.insertMany(2400, (index) => ({ channels: [index % 2 ? hook() : slack()] }));
    await world.tick();
    world.env.DELIVERY_QUEUE = { sendBatch: async () => rung.push(world.time.now) };
    await world.tick();
    // The one message is for the seconds between this tick and the next.
    expect(rung).toEqual([world.time.now]);
  });

  test("one does nothing where the scheduler is off", async () => {
    const world = await createWorld({ settings: { SCHEDULER_ENABLED: "false" } });
    await world.insert({});
    await world.time.until(consume(world));
    expect(world.fetches).toEqual([]);
  });
});
