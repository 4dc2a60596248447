// Trouble for some tenants, rows or lookups costs the others nothing.

import { expect, test } from "vitest";
import { batched } from "../../src/runtime/batched.ts";
import { createWorld, email, hang, hook, MINUTE, SECOND, SECRET, status, T0 } from "../support/world.ts";

const never = () => new Promise(() => {});
const tenants = (world, count, url, more) =>
  world.insertMany(count, (index) => ({ tenant: `t${index}`, channels: [url(index)], ...more }));

test("beside 300 tenants that hang, one that answers a single 503 is retried on its backoff", async () => {
  const world = await createWorld();
  let healthyCalls = 0;
  world.onFetch = (request, proceed) => {
    if (request.url.includes("hung")) return hang(request);
    return ++healthyCalls === 2 ? status(503) : proceed();
  };
  await world.insert({ tenant: "healthy" });
  await world.tick();
  await tenants(world, 300, (index) => hook("x", `hung${index}.example.com`));
  await world.insertMany(14, (index) => ({
    tenant: "healthy",
    next_fire_at: T0 + (index + 1) * MINUTE,
    expires_after_ms: 3 * MINUTE,
  }));
  await world.ticks(15);
  const healthy = (await world.deliveryLog()).filter(({ tenant }) => tenant === "healthy");
  const minutesLate = healthy.map(({ attempted_at, occurrence_at }) =>
    Math.floor((attempted_at - occurrence_at) / MINUTE),
  );
  expect([world.receiver.events.length, Math.max(...minutesLate)]).toEqual([15, 1]);
});

test("20 tenants on a host that is down for 45 minutes lose nothing, and one that works there is never stopped", async () => {
  const world = await createWorld();
  const isDown = (request) => request.url.endsWith("down") && world.time.now < T0 + 45 * MINUTE;
  world.onFetch = (request, proceed) => (isDown(request) ? status(503) : proceed());
  await tenants(world, 20, () => hook("down"));
  await world.insert({ id: "works", tenant: "other", next_fire_at: T0 + 20 * MINUTE });
  await world.ticks(21);
  expect(await world.row("works")).toBeUndefined();
  await world.ticks(35);
  expect([world.receiver.events.length, await world.rows(), await world.holds()]).toEqual([21, [], []]);
});

test.each([
  ["plain", (one) => one],
  ["batched", (one) => batched((many) => Promise.all(many.map(one)))],
])("12 e-mails behind 30 for which a %s prepare hangs go in the first tick", async (_, wrap) => {
  const world = await createWorld({
    options: { prepare: wrap(({ title }) => (title === "hangs" ? never() : undefined)) },
  });
  await world.insertMany(42, (index) => ({
    title: index < 30 ? "hangs" : "fine",
    channels: [email(`u${index}@example.com`)],
    next_fire_at: T0 - 42 + index,
  }));
  expect(await world.tick()).toMatchObject({ delivered: 12, failed: 30 });
});

test("a batched resolveSecret that hangs for one tenant holds no other", async () => {
  const resolveSecret = batched((wanted) =>
    wanted.some(({ tenant }) => tenant === "t0") ? never() : wanted.map(() => SECRET),
  );
  const world = await createWorld({ options: { resolveSecret } });
  await tenants(world, 10, () => ({ ...hook(), secret: "own" }));
  await world.tick();
  expect(world.receiver.events).toHaveLength(9);
  expect(await world.holds()).toMatchObject([
    { lane: expect.stringContaining("@t0"), error_code: "secret_lookup_failed" },
  ]);
});

test("a batched prepare that makes a query, and throws for one row in a hundred, is not asked about each", {
  timeout: 120_000,
}, async () => {
  const prepare = batched(async (rows, { env }) => {
    await env.NOTIFICATIONS_DB.prepare("SELECT 1").all();
    if (rows.some(({ title }) => title === "bad")) throw new Error("no");
  });
  const world = await createWorld({ options: { prepare } });
  await world.insertMany(10_000, (index) => ({
    title: index % 100 === 50 ? "bad" : "fine",
    channels: [email()],
    next_fire_at: T0 - 10 * SECOND + index,
  }));
  const { delivered, failed } = await world.tick();
  expect(delivered).toBeGreaterThan(9000);
  expect(failed).toBeLessThanOrEqual(100);
});
