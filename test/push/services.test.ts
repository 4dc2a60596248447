import { expect, test } from "vitest";
import { hang, MINUTE, SECOND, status, T0 } from "../support/world.ts";
import { createPushWorld, push } from "./world.ts";

const BAD = "bad.example.com";
const FAILURES = [
  ["answers 503", ({ url }) => status(503, {}, `No route to ${url}`), "http_503"],
  ["answers 429", () => status(429, { "retry-after": "30" }), "rate_limited"],
  ["refuses the keys", () => status(403), "push_refused"],
  ["redirects", () => status(307, { location: "https://push.example.com/" }), "http_307"],
  ["drops the connection", ({ url }) => Promise.reject(new Error(`Lost ${url}`)), "network"],
  ["hangs", hang, "push_unanswered"],
];

test.each(FAILURES)(
  "a push is retried if its only service %s, and no endpoint is kept",
  async (_, answer, error_code) => {
    const world = await createPushWorld();
    const { endpoint } = await world.subscribe("ada", BAD);
    world.answers[BAD] = answer;
    await world.insert({ title: "Private", channels: [push()] });
    await world.tick();
    expect(await world.rows()).toMatchObject([{ error_code, error_count: 1 }]);
    delete world.answers[BAD];
    await world.ticks(2);
    expect([world.pushes.length, await world.rows()]).toEqual([1, []]);
    expect(JSON.stringify([world.logs, await world.deliveryLog()])).not.toContain(new URL(endpoint).pathname);
    expect(JSON.stringify(world.logs)).not.toContain("Private");
  },
);

test.each(FAILURES)("a device that has accepted gets no repeat if its user's other service %s", async (_, answer) => {
  const world = await createPushWorld();
  await world.subscribe("ada", BAD);
  await world.subscribe();
  world.answers[BAD] = answer;
  await world.insert({ channels: [push()] });
  await world.ticks(3);
  expect([world.pushes.length, await world.rows()]).toEqual([1, []]);
});

test.each(FAILURES)("200 pushes for a service that %s do not keep back those behind them", async (_, answer) => {
  const world = await createPushWorld();
  await world.subscribe("bad", BAD);
  await world.subscribe();
  world.answers[BAD] = answer;
  await world.insertMany(220, (at) => ({ next_fire_at: T0 - 220 + at, channels: [push(at < 200 ? "bad" : "ada")] }));
  await world.tick();
  expect(world.pushes).toHaveLength(20);
  // On the virtual clock: a request may hang for five seconds, and a new lane makes its first one alone.
  expect(world.pushes.at(-1).at - T0).toBeLessThan(6 * SECOND);
  expect(await world.holds()).toEqual([]);

  delete world.answers[BAD];
  await world.ticks(2);
  expect([world.pushes.length, await world.rows()]).toEqual([220, []]);
});

test("a service that starts to hang takes the connections once, and its other pushes spend no attempt", async () => {
  const world = await createPushWorld();
  await world.subscribe("bad", BAD);
  await world.subscribe();
  world.answers[BAD] = hang;
  await world.insertMany(400, (at) => ({ next_fire_at: T0 - 400 + at, channels: [push(at % 2 ? "bad" : "ada")] }));
  await world.tick();
  expect(world.pushes).toHaveLength(200);
  expect(world.fetches.filter(({ url }) => url.includes(BAD))).toHaveLength(6);
  expect((await world.rows()).filter(({ error_count }) => error_count === 0)).toHaveLength(194);
});

test("a 429's Retry-After delays that push, and a 413 is not retried", async () => {
  const world = await createPushWorld();
  await world.subscribe("bob", BAD);
  await world.subscribe();
  world.answers[BAD] = () => status(413);
  world.answers["push.example.com"] = () => status(429, { "retry-after": "600" });
  await world.insert({ id: "ada", channels: [push()] }, { id: "bob", channels: [push("bob")] });
  await world.tick();
  expect(await world.deadLetters()).toMatchObject([{ id: "bob", error_code: "http_413" }]);
  expect((await world.row("ada")).next_fire_at).toBeGreaterThanOrEqual(T0 + 10 * MINUTE);
});
