import { describe, expect, test } from "vitest";
import { createWorld, email, HOUR, hook, slack, status, T0 } from "../support/world.ts";

describe("a skip by prepare", () => {
  test.each([null, "every 1h"])("holds for a destination that is held (recurrence %s)", async (recurrence) => {
    const answers = [{ skip: "no need" }];
    const world = await createWorld({ settings: { RESEND_API_KEY: "" }, options: { prepare: () => answers.shift() } });
    await world.insert({ id: "a", recurrence, channels: [email(), hook(), slack()] });
    await world.tick();
    world.env.RESEND_API_KEY = "re_test";
    await world.ticks(3);
    expect(world.fetches).toEqual([]);
    expect(await world.rows()).toMatchObject(recurrence ? [{ next_fire_at: T0 + HOUR }] : []);
    expect(world.events("occurrence.skipped")).toHaveLength(1);
  });

  test("holds for a destination that is in line", async () => {
    const asked = [];
    const prepare = ({ id }) => ({ skip: id === "a" && asked.push(id) === 1 });
    const world = await createWorld({ options: { prepare } });
    await world.insertMany(70, () => ({ channels: [slack()], next_fire_at: T0 - 1 }));
    await world.insert({ id: "a", channels: [slack(), hook()] });
    await world.ticks(2);
    expect([asked, world.slack.messages.length, await world.rows()]).toEqual([["a"], 70, []]);
  });
});

describe("prepare for a batch of e-mails, with PLAN=free", () => {
  const look = (fetch) => fetch("https://api.example.com/cart");

  test.each([
    ["fetches", async (_, { fetch }) => void (await look(fetch))],
    ["fetches and changes the text", (_, { fetch }) => look(fetch).then(() => ({ title: "Fresh" }))],
    [
      "fetches three times",
      (_, { fetch }) =>
        look(fetch)
          .then(() => look(fetch))
          .then(() => look(fetch))
          .then(() => ({ title: "Fresh" })),
    ],
    ["queries a database", (_, { env }) => env.NOTIFICATIONS_DB.prepare("SELECT 'Fresh' AS title").first()],
  ])("stays within 50 calls and gets through the backlog if it %s", async (_, prepare) => {
    const world = await createWorld({ settings: { PLAN: "free" }, options: { prepare } });
    let calls;
    const counted = (proceed) => (++calls > 50 ? Promise.reject(new Error("Too many subrequests.")) : proceed());
    world.onD1 = (_, proceed) => counted(proceed);
    world.onFetch = ({ url }, proceed) => counted(url.includes("resend") ? proceed : () => status(200));
    await world.insertMany(100, (index) => ({ channels: [email(`${index}@example.com`)] }));
    for (let tick = 0; tick < 16; tick++) {
      calls = 0;
      expect(await world.tick()).toMatchObject({ event: "tick.completed", failed: 0 });
      expect(calls).toBeLessThanOrEqual(50);
    }
    expect([world.resend.emails.length, await world.rows()]).toEqual([100, []]);
  });
});

test("on the Paid plan, prepare does not break a batch up", async () => {
  const world = await createWorld({ options: { prepare: () => ({ title: "Fresh" }) } });
  await world.insertMany(300, (index) => ({ channels: [email(`${index}@example.com`)] }));
  const { delivered, d1_queries } = await world.tick();
  expect([delivered, world.fetches.length]).toEqual([300, 3]);
  expect(d1_queries).toBeLessThan(30);
});

test.each([
  [{ skipped: true }, '"skipped" is not a field'],
  [{ title: "Fresh", subject: "Fresh" }, '"subject" is not a field'],
  [{ skip: true, reason: "no need" }, '"reason" is not a field'],
  [false, "it must answer an object"],
  ["skip", "it must answer an object"],
  [[{ skip: true }], "it must answer an object"],
  [new Error("no"), "it must answer an object"],
])("an answer of %j fails the attempt, and says why", async (answer, message) => {
  const errors = [];
  const world = await createWorld({ options: { prepare: () => answer, onError: (error) => errors.push(error) } });
  await world.insert({ channels: [email()] });
  await world.tick();
  expect([world.fetches, errors.length]).toEqual([[], 1]);
  expect(await world.deliveryLog()).toMatchObject([
    { outcome: "failed", error_code: "prepare_failed", error: expect.stringContaining(message) },
  ]);
});
