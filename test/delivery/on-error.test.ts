import { expect, test } from "vitest";
import { failed } from "../../src/package.ts";
import { createWorld, email, hook, T0 } from "../support/world.ts";

const ERROR = new TypeError("it broke");
const fail = () => Promise.reject(ERROR);
const push = (more) => ({ type: "push", address: ({ device }) => device, ...more });
const DEVICE = [{ type: "push", device: "d1" }];

async function reporting(options, settings) {
  const told = [];
  const onError = async (error, { env, ...about }) => {
    await new Promise((resolve) => setTimeout(resolve, 500));
    told.push({ error, hasEnv: "NOTIFICATIONS_DB" in env, ...about });
    throw new Error("the tracker is down too");
  };
  return { told, world: await createWorld({ settings, options: { ...options, onError } }) };
}

test.each([
  ["prepare", { prepare: fail }, [hook()]],
  ["resolveSecret", { resolveSecret: fail }, [{ ...hook(), secret: "A" }]],
  ["onOutcome", { onOutcome: fail }, [hook()]],
  ["channel", { channels: [push({ send: fail })] }, DEVICE],
  ["transport", { email: { name: "own", send: fail } }, [email()]],
])("onError gets what %s threw, with its notification, before the tick ends", async (source, options, channels) => {
  const { world, told } = await reporting(options);
  await world.insert({ id: "a", tenant: "acme", channels });
  expect((await world.tick()).event).toBe("tick.completed");
  expect(told).toEqual([{ error: ERROR, hasEnv: true, source, notification_id: "a", tenant: "acme" }]);
  expect(told[0].error).toBe(ERROR);
});

test("it gets a job's, a request's and a tick's, but not a caller's mistakes", async () => {
  const { world, told } = await reporting({ jobs: [{ name: "j", schedule: "* * * * *", run: fail }] });
  await world.tick();
  await world.request("/v1/notifications", { method: "POST", json: {} });
  world.onD1 = fail;
  await world.request("/v1/notifications/a");
  await expect(world.tick()).rejects.toThrow(ERROR);
  expect(told).toMatchObject(
    ["job", "request", "tick"].map((source) => ({ source, error: ERROR, notification_id: null })),
  );
});

test("one that never answers keeps no tick", async () => {
  const world = await createWorld({ options: { prepare: fail, onError: () => new Promise(() => {}) } });
  await world.insert({});
  expect([(await world.tick()).event, world.time.now - T0 < 5000]).toEqual(["tick.completed", true]);
});

test("a custom channel is given the topic, the tenant and prepare's answer, and its event names the address", async () => {
  const [given, heard] = [[], []];
  const send = async (message) => given.push(message) && failed("permanent", "device_gone");
  const options = {
    channels: [push({ send })],
    prepare: ({ tenant }) => ({ html: tenant }),
    onOutcome: (one) => heard.push(one),
  };
  const world = await createWorld({ options });
  await world.insert({ tenant: "acme", topic: "news", channels: DEVICE });
  await world.tick();
  expect(given).toMatchObject([{ tenant: "acme", topic: "news", html: "acme" }]);
  expect(heard).toMatchObject([{ destinations: [{ channel: "push", address: "d1", error_code: "device_gone" }] }]);
});

test.each(["http://push.example.com/", "https://10.0.0.1/", "https://a:b@push.example.com/", "device"])(
  "a custom channel that names its URL has the guard, which refuses %s",
  async (device) => {
    const world = await createWorld({ options: { channels: [push({ url: ({ device }) => device, send: fail })] } });
    const channels = [{ type: "push", device }];
    expect((await world.request("/v1/notifications", { method: "POST", json: { title: "a", channels } })).status).toBe(
      400,
    );
    await world.insert({ channels });
    await world.tick();
    expect(await world.deadLetters()).toMatchObject([
      { reason: "invalid", last_error: expect.stringContaining("its URL") },
    ]);
  },
);

test("each delivery has a line with its labels, and however many and long they are, failures keep their room", async () => {
  const world = await createWorld();
  const labels = { tag: "é".repeat(255), tenant: "acme" };
  await world.insertMany(400, (index) => ({ id: `n${index}`.padEnd(255, "é"), ...labels }));
  await world.insert({ id: "late", priority: "low", channels: [hook("status/410")], ...labels });
  await world.tick();
  expect(world.events("delivery.succeeded")[0]).toMatchObject({ channel: "webhook", ...labels });
  expect(world.events("delivery.failed")).toMatchObject([{ notification_id: "late", ...labels }]);
  expect(new TextEncoder().encode(JSON.stringify(world.logs)).length).toBeLessThan(128_000);
});
