// What goes on beside a line does not change who is next in it.

import { expect, test } from "vitest";
import { createWorld, email, hook, MINUTE, SECOND, slack, T0 } from "../../support/world.ts";
import { sendNow, withLatency } from "../traffic.ts";
import { texts } from "./helpers.ts";

const mail = (title, more) => ({ title, channels: [email()], ...more });
const subjects = (world) => world.resend.emails.map(({ subject }) => subject);

test("tenants take turns in one Slack conversation while another is busy", async () => {
  const world = await createWorld();
  for (const tenant of "abcz")
    await world.insertMany(60, () => ({ title: tenant, tenant, channels: [slack(tenant === "z" ? "C2" : "C1")] }));
  await world.tick();
  expect(texts(world).join("").replaceAll("z", "")).toMatch(/^(abc){15}/);
});

test("high rows do not send the turns of normal ones back to the first tenant", async () => {
  const world = await createWorld({ settings: { TICK_LIMIT: 3 } });
  for (const tenant of "abcde") await world.insertMany(5, () => mail(tenant, { tenant }));
  for (let tick = 0; tick < 4; tick++) {
    await world.insert(mail("H", { priority: "high" }));
    await world.tick();
  }
  expect(subjects(world).join("")).toBe("HabHcdHeaHbc");
});

test.each(["hung", "slow"])(
  "300 tenants on a %s host do not keep a host waiting that has answered before",
  async (kind) => {
    const world = await createWorld();
    await world.insert({});
    await world.tick();
    withLatency(world, 2 * SECOND);
    const channels = [hook("in", `${kind}.example.com`)];
    await world.insertMany(300, (n) => ({ tenant: `t${n}`, channels, next_fire_at: T0 - SECOND }));
    await world.insert({ id: "other" });
    await world.tick();
    expect(await world.row("other")).toBeUndefined();
  },
);

test("held lanes with high rows, whose probes are near, do not keep an open lane waiting", async () => {
  const world = await createWorld();
  await world.insert({});
  await world.insertMany(2250, (n) => ({ priority: "high", channels: [hook("status/503", `${n % 450}.example.com`)] }));
  await world.tick(T0 + 40 * SECOND);
  await world.insert({ id: "open", next_fire_at: T0 + MINUTE });
  await world.tick(T0 + MINUTE + 40 * SECOND);
  expect(await world.holds()).toHaveLength(450);
  expect(await world.row("open")).toBeUndefined();
});

test("rows that are outside their window do not use up TICK_LIMIT before a new series", async () => {
  const world = await createWorld({ settings: { TICK_LIMIT: 100 } });
  await world.insertMany(500, () => mail("news", { send_window: "12:00-13:00", next_fire_at: T0 - SECOND }));
  await world.insert({ title: "series", recurrence: "every 1h", channels: [slack()] });
  await world.tick();
  expect(texts(world)).toEqual(["series"]);
});

test.each(["in line already", "new"])("sendNow of a row that is %s first sends those ahead of it", async (kind) => {
  const world = await createWorld({ settings: { TICK_LIMIT: 1 } });
  const insertOwn = () => world.insert(mail("own", { id: "own", priority: "low" }));
  await world.insertMany(3, () => mail("high", { priority: "high" }));
  if (kind !== "new") await insertOwn();
  await world.tick();
  if (kind === "new") await insertOwn();
  world.env.TICK_LIMIT = 10;
  await world.time.until(sendNow(world, "own"));
  expect(subjects(world)).toEqual(["high", "high", "high", "own"]);
});

test("a sendNow that dies keeps its lane for no more than 30 seconds", async () => {
  const world = await createWorld();
  await world.insert(mail("first", { id: "first" }), mail("code", { id: "code" }));
  world.onFetch = (_, proceed, invocation) => {
    world.onFetch = (_, next) => next();
    invocation.kill();
    return proceed();
  };
  await world.time.until(sendNow(world, "first"));
  world.time.jumpTo(T0 + 31 * SECOND);
  await world.time.until(sendNow(world, "code"));
  expect(subjects(world)).toEqual(["first", "code"]);
});

test.each(["id", "tenant"])("half an emoji in %s is refused, since no claim could name the row", async (column) => {
  const world = await createWorld();
  const insert = (text) =>
    world.sql(`INSERT INTO notifications (${column}, title, channels) VALUES (?, 'Hi', '[{}]')`, text);
  await expect(insert("a\ud83d")).rejects.toThrow("give whole characters");
  await insert("😀\ufffdڪ");
  expect(await world.rows()).toHaveLength(1);
});
