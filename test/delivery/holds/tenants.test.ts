import { describe, expect, test } from "vitest";
import { createClient } from "../../../src/client/index.ts";
import { createWorld, DAY, HOUR, hook, MINUTE, slack, status, T0 } from "../../support/world.ts";

async function watched(settings = {}) {
  const heard = [];
  const world = await createWorld({
    settings: { ALERT_CHANNELS: [slack("CONCALL")], ...settings },
    options: { onOutcome: (event) => void heard.push(event) },
  });
  const holdEvents = () => heard.filter(({ type }) => type.startsWith("destination."));
  const health = async () => (await (await world.request("/health")).json()).status;
  const alerts = () => world.sql("SELECT 1 FROM delivery_log WHERE tag = 'duebell.alerts'");
  const answer = (code, headers) => {
    world.onFetch = (request, proceed) => (code && request.url.includes("hooks.") ? status(code, headers) : proceed());
  };
  return { world, holdEvents, health, alerts, answer };
}

const ofAcme = (more) => () => ({ tenant: "acme", tag: "t", data: '{"a":1}', ...more });

describe("a lane that is one tenant's alone", () => {
  test("is told to the app as its hold begins, each day, and as it ends", async () => {
    const { world, holdEvents, health, alerts, answer } = await watched();
    answer(503);
    await world.insertMany(12, ofAcme({ backoff: "1m,4d" }));
    await world.ticks(3);
    for (const time of [HOUR, DAY + 20 * MINUTE, DAY + HOUR, 2 * DAY + 20 * MINUTE]) await world.tick(T0 + time);
    expect([await health(), await world.holds()]).toMatchObject(["ok", [{ tenant: "acme" }]]);
    answer();
    await world.tick(T0 + 2 * DAY + HOUR);
    await world.tick();

    const [{ held_since }] = holdEvents();
    const about = { lane: "webhook:hooks.example.com#WEBHOOK_SECRET@acme", error_code: "http_503", held_since };
    expect(holdEvents()).toMatchObject(
      ["held", "held", "held", "released"].map((type) => ({
        ...{ type: `destination.${type}`, ...about, tenant: "acme", tag: "t", data: { a: 1 } },
        destinations: [{ channel: "webhook", address: hook().url }],
      })),
    );
    expect([Date.parse(held_since) - T0 < MINUTE, new Set(holdEvents().map(({ key }) => key)).size]).toEqual([true, 4]);
    expect([await alerts(), await world.deadLetters()]).toEqual([[], []]);
  });

  test("starts its hold's age again after a day with nothing to send", async () => {
    const { world, holdEvents, answer } = await watched();
    answer(503);
    await world.insertMany(12, ofAcme());
    await world.ticks(2);
    await createClient(world.db).cancel({ tenant: "acme" });
    await world.insert(ofAcme({ next_fire_at: T0 + 4 * DAY })());
    await world.tick(T0 + 4 * DAY);
    await world.ticks(5);
    const since = [
      ...holdEvents()
        .slice(1)
        .map(({ held_since }) => Date.parse(held_since)),
      ...(await world.holds()).map((one) => one.held_since),
    ];
    expect(since.filter((time) => time < T0 + 4 * DAY)).toEqual([]);
    expect(await world.rows()).toHaveLength(1);
  });

  test.each([
    ["a resolveSecret that throws", { options: { resolveSecret: () => Promise.reject(new Error("bug")) } }, "A"],
    ["a missing WEBHOOK_SECRET", { settings: { WEBHOOK_SECRET: undefined } }, undefined],
  ])("is an incident all the same if it is held for %s", async (_, { options, settings }, secret) => {
    const heard = [];
    const world = await createWorld({
      settings,
      options: { ...options, onOutcome: (event) => void heard.push(event) },
    });
    await world.insert(ofAcme({ channels: [{ ...hook(), secret }] })());
    await world.ticks(3);
    expect([(await (await world.request("/health")).json()).status, heard]).toEqual(["degraded", []]);
  });

  test("stays held while no row waits, and a release by hand is told once something is delivered", async () => {
    const { world, holdEvents, answer } = await watched();
    answer(503);
    await world.insertMany(12, ofAcme());
    await world.tick();
    expect(await createClient(world.db).cancel({ tenant: "acme" })).toBe(12);
    await world.ticks(5);
    expect(await world.holds()).toHaveLength(1);
    await world.sql("DELETE FROM held_destinations");
    answer();
    await world.insert(ofAcme()());
    await world.ticks(2);
    expect(holdEvents().map(({ type }) => type)).toEqual(["destination.held", "destination.released"]);
  });

  test.each([[410], [404], [503], [429, { "retry-after": "600" }]])(
    "is no incident when it answers %i",
    async (code, headers) => {
      const { world, health, alerts, answer } = await watched({ MAX_WAIT: "30m" });
      answer(code, headers);
      await world.insertMany(12, ofAcme());
      const seen = new Set();
      for (let minute = 0; minute < 45; minute++) seen.add(await world.tick().then(health));
      expect([[...seen], await alerts(), (await world.deadLetters()).length]).toEqual([["ok"], [], 12]);
    },
  );

  test("a named Slack secret is one tenant's until a row of another names it", async () => {
    const { world, holdEvents, health, alerts } = await watched({ SLACK_BOT_TOKEN_REVOKED: "xoxb-revoked" });
    const channels = [{ ...slack(), token: "REVOKED" }];
    await world.insert({ tenant: "acme", channels });
    await world.ticks(3);
    expect([await health(), await alerts(), holdEvents()]).toMatchObject(["ok", [], [{ lane: "slack#REVOKED" }]]);
    await world.insert({ tenant: "globex", channels: [{ ...slack("C2"), token: "REVOKED" }] });
    await world.ticks(3);
    expect([await health(), (await alerts()).length]).toEqual(["degraded", 1]);
  });
});

test("a shared lane's hold is an incident, whoever's rows meet it, and makes no event", async () => {
  const { world, holdEvents, health } = await watched({ RESEND_API_KEY: "" });
  await world.insert({ tenant: "acme", channels: [{ type: "email", to: "ada@example.com" }] });
  await world.ticks(2);
  expect([await health(), holdEvents()]).toEqual(["degraded", []]);
});

test("a row's own backoff is not cut short by MAX_WAIT, and an outage that outlasts it is not called permanent", async () => {
  const { world, answer } = await watched();
  answer(503);
  await world.insertMany(12, () => ({ backoff: "1m,5m,30m,2h,5h,10h,24h" }));
  await world.ticks(3);
  await world.tick(T0 + 41 * HOUR);
  expect(await world.deadLetters()).toEqual([]);
  await world.tick(T0 + 42 * HOUR);
  expect(await world.deadLetters()).toMatchObject(Array(12).fill({ reason: "exhausted", error_code: "http_503" }));
});
