import { expect, test } from "vitest";
import { chooseSettings } from "../../cli/dev/settings.ts";
import { renderArrivals } from "../../cli/inbox/page/arrivals.ts";
import { makeVapidKeys } from "../../cli/vapid-keys.ts";
import { cli } from "../operations/callers.ts";
import { DAY, HOUR, MINUTE, SECOND, T0 } from "../support/world.ts";
import { createPushWorld, push } from "./world.ts";

test("each of a user's devices can decrypt the push, and gets it once", async () => {
  const world = await createPushWorld();
  const devices = [await world.subscribe(), await world.subscribe("ada", "other.example.com")];
  world.devices.ada.push(devices[0]);
  await world.insert({
    id: "n",
    title: "Olá 👋",
    body: "Hi",
    data: { a: 1 },
    channels: [push("ada", { url: "/today" })],
  });
  await world.ticks(2);

  const occurrence_at = "2090-01-02T09:00:00.000Z";
  const payload = { id: "n", occurrence_at, title: "Olá 👋", body: "Hi", data: { a: 1 }, url: "/today" };
  expect(world.pushes.map((one) => one.payload)).toEqual([payload, payload]);
  expect(world.pushes.map(({ endpoint }) => endpoint).sort()).toEqual(devices.map(({ endpoint }) => endpoint).sort());
  expect(await world.deliveryLog()).toMatchObject([{ channel: "push", destination: "ada", outcome: "delivered" }]);
  expect(await world.rows()).toEqual([]);
});

test.each([
  [{}, { ttl: (28 * DAY) / SECOND, urgency: "normal" }],
  [
    { priority: "high", expires_after_ms: HOUR, next_fire_at: T0 - 10 * MINUTE },
    { ttl: 3000, urgency: "high" },
  ],
  [
    { priority: "low", expires_after_ms: 90 * DAY },
    { ttl: (28 * DAY) / SECOND, urgency: "low" },
  ],
])("a row with %j has the headers %j, and its key as the topic", async (row, headers) => {
  const world = await createPushWorld();
  await world.subscribe();
  await world.insert({ ...row, channels: [push()] });
  await world.tick();
  const [{ delivery_key }] = await world.deliveryLog();
  expect(world.pushes).toMatchObject([{ ...headers, topic: delivery_key.replace("msg_", "") }]);
});

test("3,993 bytes are sent whole, and one more fails with its size", async () => {
  const world = await createPushWorld();
  await world.subscribe();
  const empty = { id: "a", occurrence_at: new Date(T0), title: "Hello", body: "", data: null, url: null };
  const body = `é${"x".repeat(3993 - 2 - JSON.stringify(empty).length)}`;
  await world.insert({ id: "a", body, channels: [push()] }, { id: "b", body: `${body}x`, channels: [push()] });
  await world.tick();
  expect(world.pushes).toMatchObject([{ payload: { id: "a", body } }]);
  expect(await world.deadLetters()).toMatchObject([
    { id: "b", error_code: "invalid", last_error: expect.stringContaining("3994 bytes") },
  ]);
});

test.each([{ user: "" }, { user: 7 }, { url: 7 }, { to: "x" }])("a destination with %j is refused", async (fields) => {
  const world = await createPushWorld();
  const json = { title: "Hi", channels: [push("ada", fields)] };
  const response = await world.request("/v1/notifications", { method: "POST", json });
  expect(await response.json()).toMatchObject({ status: 400, field: "channels[0]" });
});

test.each([
  ["VAPID_PRIVATE_KEY", () => "", "VAPID_PRIVATE_KEY is not set"],
  ["VAPID_SUBJECT", () => "ops@example.com", "VAPID_SUBJECT must be a mailto:"],
  ["VAPID_PUBLIC_KEY", () => "abc", "VAPID_PUBLIC_KEY must be 65 bytes"],
  ["VAPID_PRIVATE_KEY", async () => (await makeVapidKeys()).VAPID_PRIVATE_KEY, "are not a pair"],
])("a bad %s holds pushes until it is mended, and doctor names it", async (name, makeBad, problem) => {
  const world = await createPushWorld();
  const good = world.env[name];
  world.env[name] = await makeBad();
  await world.subscribe();
  await world.insert({ channels: [push()] });
  await world.tick();
  expect([world.fetches, await world.holds(), await world.rows()]).toMatchObject([
    [],
    [{ lane: "push" }],
    [{ error_count: 0 }],
  ]);
  expect((await cli(world, ["doctor"])).out).toMatch(new RegExp(`push channel.*${problem}`));

  world.env[name] = good;
  await world.tick();
  expect(world.pushes).toHaveLength(1);
  const { out } = await cli(world, ["doctor"]);
  expect(out).toMatch(/push channel.*is set up/);
  expect(out).not.toContain(world.env.VAPID_PRIVATE_KEY);
});

test("the private key can come from Secrets Store", async () => {
  const world = await createPushWorld();
  const key = world.env.VAPID_PRIVATE_KEY;
  world.env.VAPID_PRIVATE_KEY = { get: async () => key };
  await world.subscribe();
  await world.insert({ channels: [push()] });
  await world.tick();
  expect(world.pushes).toHaveLength(1);
});

test("under duebell dev a push goes to the inbox, with no keys and no device", async () => {
  const { vars } = chooseSettings({}, [], { inboxUrl: "http://127.0.0.1:8025", workerUrl: "http://127.0.0.1:8787" });
  const world = await createPushWorld({ settings: { ...vars, VAPID_PRIVATE_KEY: "", OUTCOME_WEBHOOK_URL: "" } });
  const diverted = [];
  world.onFetch = async (request) => {
    diverted.push({ ...Object.fromEntries(new URL(request.url).searchParams), raw: await request.text(), at: 0 });
    return new Response(null, { status: 204 });
  };
  await world.insert({ title: "<i>Hi", channels: [push("ada", { url: "/today" })] });
  await world.tick();
  const page = String(await renderArrivals({ messages: [], emails: [], webhooks: [], diverted }));
  expect(page).toContain("<b>&lt;i&gt;Hi</b>");
  expect(page).toContain("Opens /today");
  expect(world.lookups).toEqual([]);
});
