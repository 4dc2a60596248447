import { expect, test } from "vitest";
import { batched } from "../../src/runtime/batched.ts";
import { timeline } from "../console/helpers.ts";
import { DAY, email, MINUTE, SECOND, status, T0 } from "../support/world.ts";
import { createPushWorld, push } from "./world.ts";

const never = () => new Promise(() => {});

test("a series reaches the devices that its user has at each occurrence", async () => {
  const world = await createPushWorld();
  await world.insert({ recurrence: "0 9 * * *", channels: [push()] });
  await world.tick();
  expect(await world.deliveryLog()).toMatchObject([{ outcome: "skipped", error_code: "no_device" }]);
  await world.subscribe();
  await world.tick(T0 + DAY);
  expect([world.pushes.length, await world.deadLetters()]).toEqual([1, []]);
});

test("a batched hook is asked about many users at a time, and a push makes no D1 call of its own", async () => {
  const world = await createPushWorld();
  for (let user = 0; user < 300; user++) await world.subscribe(`u${user}`);
  await world.insertMany(300, (user) => ({ channels: [push(`u${user}`)] }));
  const tick = world.startTick();
  await world.time.until(tick.done);
  expect(new Set(world.pushes.map(({ endpoint }) => endpoint)).size).toBe(300);
  expect(world.lookups.length + tick.d1Calls).toBeLessThan(60);
});

test("a plain hook works, even if it takes longer than a claim lasts", async () => {
  const subscriptions = (user) => world.time.sleep(3 * SECOND).then(() => world.devices[user]);
  const world = await createPushWorld({ hooks: { subscriptions } });
  await world.subscribe();
  await world.insert({ channels: [push()] });
  await world.tick();
  expect(world.pushes).toHaveLength(1);
});

test("a hook that throws for one user fails that push alone, and onError is told", async () => {
  const errors = [];
  const subscriptions = batched((users) => {
    if (users.includes("bad")) throw new Error("no such column");
    return users.map((user) => world.devices[user]);
  });
  const world = await createPushWorld({
    hooks: { subscriptions },
    options: { onError: (error) => errors.push(error) },
  });
  await world.subscribe();
  await world.insert({ id: "bad", channels: [push("bad")] }, { channels: [push()] });
  await world.tick();
  expect(world.pushes).toHaveLength(1);
  expect(await world.rows()).toMatchObject([{ id: "bad", error_code: "channel_failed", next_fire_at: T0 + MINUTE }]);
  expect(errors).toContainEqual(new Error("no such column"));
});

test("the console's forecast of a push looks up no device", async () => {
  const world = await createPushWorld();
  await world.insert({ id: "n", channels: [push()] });
  expect(await timeline(world, "n")).toContain("ada");
  expect(world.lookups).toEqual([]);
});

test.each([404, 410])("a %i calls onGone, and the other device still gets the push", async (code) => {
  const world = await createPushWorld();
  const { endpoint } = await world.subscribe("ada", "old.example.com");
  await world.subscribe();
  world.answers["old.example.com"] = () => status(code);
  await world.insert({ channels: [push()] });
  await world.tick();
  expect([world.gone, world.pushes.length, await world.rows()]).toEqual([[{ endpoint, user: "ada" }], 1, []]);
});

test.each([
  ["throws", () => Promise.reject(new Error("locked"))],
  ["hangs", never],
])("if the last device is gone the fallback goes, even if onGone %s", async (_, onGone) => {
  const errors = [];
  const world = await createPushWorld({ hooks: { onGone }, options: { onError: (error) => errors.push(error) } });
  await world.subscribe();
  world.answers["push.example.com"] = () => status(410);
  await world.insert({ channels: [push(), { ...email(), fallback: "5m" }] });
  await world.tick();
  expect([world.resend.emails.length, errors.length, await world.rows()]).toEqual([1, 1, []]);
});

test.each([
  { endpoint: "http://push.example.com/1" },
  { endpoint: "https://localhost/1" },
  { endpoint: "https://127.0.0.1/1" },
  { endpoint: "https://user:password@push.example.com/1" },
  { endpoint: undefined },
  { keys: { p256dh: "abc", auth: "abc" } },
  { keys: undefined },
])("a subscription with %j gets no request, and stops no other", async (fields) => {
  const world = await createPushWorld();
  const bad = Object.assign(await world.subscribe("bob"), fields);
  const { endpoint } = await world.subscribe();
  world.devices.ada.unshift(bad);
  await world.insert({ id: "bob", channels: [push("bob")] }, { channels: [push()] });
  await world.tick();
  expect(world.fetches).toMatchObject([{ url: endpoint }]);
  expect(await world.deadLetters()).toMatchObject([{ id: "bob", error_code: "invalid_subscription" }]);
});

test("WEBHOOK_ALLOWED_HOSTS applies to endpoints", async () => {
  const world = await createPushWorld({ settings: { WEBHOOK_ALLOWED_HOSTS: "push.example.com" } });
  await world.subscribe("ada", "other.example.com");
  const { endpoint } = await world.subscribe();
  await world.insert({ channels: [push()] });
  await world.tick();
  expect(world.fetches).toMatchObject([{ url: endpoint }]);
});
