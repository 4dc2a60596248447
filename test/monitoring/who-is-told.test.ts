import { describe, expect, test } from "vitest";
import { signIn } from "../console/visitor.ts";
import { createWorld, DAY, HOUR, hook, slack, status, T0 } from "../support/world.ts";
import { listen, OPS } from "./helpers.ts";

const TOLD = { onOutcome() {} };

async function watched({ options, settings, code } = {}) {
  const world = await createWorld({ options, settings: { ALERT_CHANNELS: [OPS], ...settings } });
  const alerts = listen(world, ({ url }) => (code && url.includes("hooks.example") ? status(code) : undefined));
  await world.tick();
  const health = async () => (await world.request("/health")).json();
  return { world, health, topics: () => [...new Set(alerts.map(({ what }) => what))] };
}

describe("a tenant's webhook that dies", () => {
  test.each([
    [503, "holds began"],
    [410, "dead_letters began"],
    [404, "failures began"],
  ])("with %i is an incident if the app cannot be told", async (code, topic) => {
    const { world, health, topics } = await watched({ code });
    await world.insertMany(12, () => ({ tenant: "acme" }));
    await world.ticks(5);
    expect((await health()).status).toBe("degraded");
    expect(topics()).toContain(topic);
  });

  test.each([
    ["onOutcome", { options: TOLD }],
    ["OUTCOME_WEBHOOK_URL", { settings: { OUTCOME_WEBHOOK_URL: "https://app.example.com/outcomes" } }],
  ])("is no incident if the app has %s", async (_, setup) => {
    const { world, health, topics } = await watched({ ...setup, code: 503 });
    await world.insertMany(12, () => ({ tenant: "acme" }));
    await world.ticks(5);
    expect([(await health()).status, topics()]).toEqual(["ok", []]);
  });

  test("becomes an incident when the app stops listening", async () => {
    const settings = { OUTCOME_WEBHOOK_URL: "https://app.example.com/outcomes" };
    const { world, health, topics } = await watched({ settings, code: 503 });
    await world.insertMany(12, () => ({ tenant: "acme" }));
    await world.ticks(3);
    world.env.OUTCOME_WEBHOOK_URL = undefined;
    await world.ticks(3);
    expect([(await health()).status, topics()]).toEqual(["degraded", ["holds began"]]);
  });
});

describe("the app's own fault alerts on a tenant's lane too", () => {
  test.each([
    ["a signing secret that is not set", { ...hook(), secret: "ACME" }, {}],
    ["a signing secret that is malformed", { ...hook(), secret: "ACME" }, { WEBHOOK_SECRET_ACME: "whsec_!" }],
    ["an authorization that is not set", { ...hook(), authorization: "ACME" }, {}],
    ["a Slack token that is not set", { ...slack(), token: "ACME" }, {}],
    ["a Slack webhook that is not set", { type: "slack", webhook: "ACME" }, {}],
  ])("%s", async (_, destination, settings) => {
    const { world, health, topics } = await watched({ options: TOLD, settings });
    await world.insert({ tenant: "acme", channels: [destination] });
    await world.ticks(3);
    expect([(await health()).status, topics()]).toEqual(["degraded", ["holds began"]]);
    await world.tick(T0 + DAY + HOUR);
    await world.ticks(2);
    expect(topics()).toContain("dead_letters began");
  });

  test.each([
    ["a prepare that throws", { prepare: () => Promise.reject(new Error("bug")) }, hook()],
    ["a payload with no data", {}, { ...hook(), payload: "data" }],
  ])("%s", async (_, options, destination) => {
    const { world, health, topics } = await watched({ options: { ...TOLD, ...options } });
    await world.insertMany(6, () => ({ tenant: "acme", channels: [destination], backoff: "1m" }));
    await world.ticks(4);
    expect((await health()).status).toBe("degraded");
    expect(topics()).toContain("dead_letters began");
  });
});

test.each([
  ["an unknown channel", { channels: [{ type: "pigeon" }] }, "invalid"],
  ["a bad address", { channels: [{ type: "email", to: "nobody" }], tenant: "acme" }, "invalid"],
  ["a bad rule", { recurrence: "now and then" }, "invalid"],
  ["a bad window", { send_window: "whenever" }, "invalid"],
  ["an expiry that has passed", { expires_after_ms: 1000 }, "expired"],
])("when every row dies of %s, health is degraded until one is delivered", async (_, row, code) => {
  const { world, health } = await watched({ options: TOLD });
  await world.insertMany(4, () => row);
  await world.tick();
  expect((await health()).status).toBe("ok");
  await world.insert(row);
  await world.tick();
  expect((await health()).reasons).toMatchObject([{ code: "sends_failing", message: expect.stringContaining(code) }]);
  await world.insert({});
  await world.tick();
  expect((await health()).status).toBe("ok");
});

describe("outcome events are in no count", () => {
  const event = { tag: "duebell.outcomes", channels: [{ type: "duebell.outcomes", to: "hook" }] };

  async function counts(world) {
    let reads = 0;
    world.onD1 = async (_, proceed) => {
      const results = await proceed();
      for (const { meta } of [results].flat()) reads += meta.rows_read;
      return results;
    };
    const { counts } = await (await world.request("/health")).json();
    return { ...counts, reads };
  }

  test.each([
    [1100, 4, 4, "4"],
    [3, 1500, 1000, "1,000+"],
  ])("with %i dead events and %i dead letters", async (events, letters, counted, shown) => {
    const world = await createWorld();
    await world.insertMany(events, () => event);
    await world.sql("UPDATE notifications SET next_fire_at = NULL");
    await world.setSqlClock();
    await world.insertMany(letters, () => ({}));
    await world.sql("UPDATE notifications SET next_fire_at = NULL WHERE next_fire_at IS NOT NULL");
    const { dead_letters, reads } = await counts(world);
    expect([dead_letters, reads < counted + 100]).toEqual([counted, true]);
    expect(await (await world.request("/metrics")).text()).toContain(`duebell_dead_letters ${counted}\n`);
    const { text } = await (await signIn(world)).open("/console");
    expect(/Dead letters ?([\d,+]+)/.exec(text)[1]).toBe(shown);
  });

  test("with 1,100 events ahead of 4 rows that are due, and then wait", async () => {
    const settings = { WEBHOOK_SECRET: undefined, OUTCOME_WEBHOOK_URL: "https://app.example.com/outcomes" };
    const world = await createWorld({ settings });
    const channels = [{ type: "duebell.outcomes", to: "webhook" }];
    await world.insertMany(1100, () => ({ ...event, channels, next_fire_at: T0 - 1 }));
    await world.insertMany(4, () => ({}));
    expect(await counts(world)).toMatchObject({ due: 4, waiting: 0 });
    expect((await world.tick()).waiting).toBe(4);
    const { due, waiting, reads } = await counts(world);
    expect([due, waiting, reads < 100]).toEqual([0, 4, true]);
  });
});
