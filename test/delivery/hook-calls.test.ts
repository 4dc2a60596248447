// What users' code spends through its `env` counts against the run. The world refuses a D1 call past Cloudflare's limit.

import { env as bindings } from "cloudflare:workers";
import { drizzle } from "drizzle-orm/d1";
import { expect, test } from "vitest";
import { notifications } from "../../src/schema.ts";
import { createWorld, email, hook, SECRET } from "../support/world.ts";

const ask = async (env, times = 1) => {
  for (let call = 0; call < times; call++) await env.NOTIFICATIONS_DB.prepare("SELECT ?").bind(call).first();
};

/** Ticks until nothing is left, and demands that each completes. */
async function drain(world, mostTicks) {
  for (let ticks = 0; ticks < mostTicks && (await world.sql("SELECT 1 FROM notifications LIMIT 1")).length; ticks++) {
    expect(await world.tick()).toMatchObject({ event: "tick.completed", failed: 0 });
  }
  expect(await world.rows()).toEqual([]);
  expect(await world.holds()).toEqual([]);
}

test("1,000 customers' secrets, each from a query, are sent once in two ticks", async () => {
  const resolveSecret = (_, env) => env.NOTIFICATIONS_DB.prepare("SELECT ? AS secret").bind(SECRET).first("secret");
  const world = await createWorld({ options: { resolveSecret } });
  await world.insertMany(1000, (index) => ({
    channels: [{ ...hook("in", `c${index}.example.com`), secret: `c${index}` }],
  }));
  await drain(world, 2);
  expect(world.receiver.requests).toHaveLength(1000);
});

test("1,500 e-mails whose prepare makes a query are sent once", async () => {
  const world = await createWorld({ options: { prepare: (_, { env }) => ask(env).then(() => ({ body: "fresh" })) } });
  await world.insertMany(1500, () => ({ channels: [email()] }));
  await drain(world, 3);
  expect(world.resend.emails.filter(({ text }) => text === "fresh")).toHaveLength(1500);
});

test("answers of prepare that come one by one are stored in few calls", async () => {
  let asked = 0;
  const prepare = () => world.time.sleep(100 + ((++asked * 37) % 900)).then(() => ({ body: "fresh" }));
  const world = await createWorld({ options: { prepare } });
  await world.insertMany(2000, () => ({ channels: [email()] }));
  const { delivered, d1_queries } = await world.tick();
  expect(delivered).toBe(2000);
  expect(d1_queries).toBeLessThan(200);
});

const swallowing = (env) =>
  ask(env, 3).then(
    () => ({ body: "fresh" }),
    () => undefined,
  );
const wrapping = (env) =>
  drizzle(env.NOTIFICATIONS_DB)
    .select()
    .from(notifications)
    .limit(0)
    .then(() => ({ body: "fresh" }));
let kept;
const keeping = (env) => {
  kept ??= env.NOTIFICATIONS_DB;
  return ask({ NOTIFICATIONS_DB: kept }, 2).then(() => ({ body: "fresh" }));
};
const uneven = (env, id) => ask(env, id.endsWith("7") ? 20 : 0).then(() => ({ body: "fresh" }));

test.each([
  ["swallows errors", swallowing],
  ["uses drizzle, which wraps errors", wrapping],
  ["keeps the first binding that it was given", keeping],
  ["is now and then costly", uneven],
])("on the Free plan, a prepare that %s has every e-mail sent with its answer", async (_, answer) => {
  const world = await createWorld({
    settings: { PLAN: "free" },
    options: { prepare: ({ id }, { env }) => answer(env, id) },
  });
  await world.insertMany(60, () => ({ channels: [email()] }));
  await drain(world, 30);
  expect(world.resend.emails.map(({ text }) => text)).toEqual(Array(60).fill("fresh"));
});

test("a custom channel, onOutcome and a job are counted together", async () => {
  const [sent, told] = [[], []];
  const sms = {
    type: "sms",
    address: ({ to }) => to,
    send: ({ id }, { env }) => ask(env, 2).then(() => void sent.push(id)),
  };
  const onOutcome = ({ notification_id }, { env }) => ask(env).then(() => told.push(notification_id));
  const jobs = [{ name: "greedy", schedule: "every 1m", run: ({ env }) => ask(env, 60) }];
  const world = await createWorld({ settings: { PLAN: "free" }, options: { channels: [sms], onOutcome, jobs } });
  await world.insertMany(30, () => ({ channels: [{ type: "sms", to: "1" }] }));
  await drain(world, 20);
  expect([sent.length, new Set(told).size]).toEqual([30, 30]);
  expect(world.events("job.failed")[0].reason).toContain("no calls left");
});

test.each(["prepare", "a custom channel"])(
  "%s that is costly on six lanes at once gets each sent once",
  async (kind) => {
    const send = (_, { env, fetch }) => fetch(hook().url, { method: "POST" }).then(() => ask(env, 12));
    const sms = { type: "sms", address: ({ url }) => url, lane: ({ url }) => url, send };
    const options = kind === "prepare" ? { prepare: (_, { env }) => ask(env, 12) } : { channels: [sms] };
    const world = await createWorld({ settings: { PLAN: "free" }, options });
    world.onD1 = (_, proceed) => world.time.sleep(5).then(proceed);
    let sent = 0;
    world.onFetch = async () => new Response(String(++sent));
    const type = kind === "prepare" ? "webhook" : "sms";
    await world.insertMany(6, (index) => ({ channels: [{ ...hook("ok", `c${index}.example.com`), type }] }));
    await drain(world, 6);
    expect(sent).toBe(6);
  },
);

test("a hook that no run can afford fails its own row, and no other", async () => {
  const prepare = ({ id }, { env }) => ask(env, id === "greedy" ? 100 : 0);
  const world = await createWorld({ settings: { PLAN: "free", BACKOFF: "1m" }, options: { prepare } });
  await world.insert({ id: "greedy" }, { id: "modest" });
  await world.ticks(4);
  expect(await world.deadLetters()).toMatchObject([
    { id: "greedy", last_error: expect.stringMatching(/made \d+ calls/) },
  ]);
  expect(world.receiver.events).toHaveLength(1);
});

test("other bindings work as ever, and count as subrequests", async () => {
  const seen = [];
  const prepare = async (_, { env }) => {
    await env.STORE.put("key", "value");
    const stub = env.COUNTERS.get(env.COUNTERS.idFromName("one"));
    const [{ results }] = await env.OTHER_DB.batch([env.OTHER_DB.prepare("SELECT ? AS n").bind(1)]);
    const fetched = await (await env.SERVICE.fetch("https://service.example")).text();
    seen.push([
      await env.STORE.get("key"),
      await stub.add(1, 2),
      await env.SERVICE.add(2, 3),
      await env.SERVICE.name,
      fetched,
      results,
      structuredClone(env.JSON),
    ]);
  };
  const { STORE, COUNTERS, SERVICE, MIGRATED_DB: OTHER_DB } = bindings;
  const settings = { PLAN: "free", STORE, COUNTERS, SERVICE, OTHER_DB, JSON: { list: [1] } };
  const world = await createWorld({ settings, options: { prepare: (...args) => world.time.track(prepare(...args)) } });
  await world.insertMany(20, () => ({}));
  expect(await world.tick()).toMatchObject({ event: "tick.completed", failed: 0, truncated: true });
  expect(seen[0]).toEqual(["value", 3, 5, "helper", "fetched", [{ n: 1 }], { list: [1] }]);
  expect(seen.length * 7).toBeLessThan(50);
});
