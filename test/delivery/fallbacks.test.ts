import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { signIn } from "../console/visitor.ts";
import { cli } from "../operations/callers.ts";
import { anything, dieAfter, isPost, loseAnswer, once } from "../proof/mishaps.ts";
import { createWorld, email, HOUR, hang, hook, MINUTE, slack, status, T0 } from "../support/world.ts";

const backup = (after = "5m", to = undefined) => ({ ...email(to), fallback: after });
const minutesOf = (world, part) =>
  world.fetches.filter(({ url }) => url.includes(part)).map(({ at }) => Math.floor((at - T0) / MINUTE));

/** Slack's posts get `answer`, and everything else goes through. */
async function worldWith(answer, row = {}, settings = {}) {
  const world = await createWorld({ settings });
  world.onFetch = (request, proceed) => (answer && isPost(request) ? answer(request) : proceed());
  await world.insert({ id: "a", channels: [slack(), backup()], ...row });
  return world;
}

const notInChannel = () => Response.json({ ok: false, error: "not_in_channel" });

test("is not needed once another destination has accepted, and its record says so", async () => {
  const world = await worldWith();
  expect(await world.tick(T0 + HOUR)).toMatchObject({ claimed: 1, delivered: 1 });
  expect([world.resend.emails, await world.rows()]).toEqual([[], []]);
  expect(await world.deliveryLog()).toMatchObject([
    { channel: "email", outcome: "skipped", error_code: "not_needed", error: "slack accepted it" },
    { channel: "slack", outcome: "delivered" },
  ]);
  const { text } = await (await signIn(world)).timeline("a");
  expect(text).toMatch(/Delivered.*It is a fallback that was not used.*slack accepted it/);
});

test("goes in the same tick if the others fail for good, and their failure is still a dead letter", async () => {
  const world = await worldWith(notInChannel);
  expect(await world.tick()).toMatchObject({ claimed: 1, delivered: 1, failed: 1, deferred: 0, dead_lettered: 1 });
  expect(await world.deadLetters()).toMatchObject([
    { reason: "partial", error_code: "not_in_channel", channels: JSON.stringify([slack()]) },
  ]);
  expect((await cli(world, ["show", "a"])).out).toContain(
    "a fallback, used because slack (not_in_channel) could not be reached",
  );
});

test.each([
  ["a 500", () => status(500)],
  ["a timeout", hang],
])("goes on time between two retries of %s, and spends none of them", async (_, answer) => {
  const world = await worldWith(answer);
  await world.ticks(8);
  expect([minutesOf(world, "postMessage"), minutesOf(world, "resend")]).toEqual([[0, 1], [5]]);
  expect(await world.deadLetters()).toMatchObject([
    { reason: "partial", last_error: expect.stringMatching(/^slack: /) },
  ]);
});

test("leaves the others their retries under on_partial = retry", async () => {
  const world = await worldWith(() => status(500), { on_partial: "retry", backoff: "8m" });
  await world.ticks(10);
  expect([minutesOf(world, "postMessage"), minutesOf(world, "resend")]).toEqual([[0, 8], [5]]);
  expect(await world.deadLetters()).toMatchObject([{ reason: "exhausted" }]);
});

test("goes at once when the others' retries are used up", async () => {
  const world = await worldWith(() => status(500), { backoff: "1m", channels: [slack(), backup("1h")] });
  await world.ticks(2);
  expect(minutesOf(world, "resend")).toEqual([1]);
});

test("goes on time through a hold, is retried during it, and the held message follows later", async () => {
  const world = await worldWith(undefined, {}, { SLACK_BOT_TOKEN: "" });
  await world.insert({ id: "b", channels: [slack(), backup("10m", "bob@example.com")] });
  once(world, "onFetch", anything, () => status(500));
  await world.ticks(11);
  expect(minutesOf(world, "resend")).toEqual([5, 6, 10]);
  world.env.SLACK_BOT_TOKEN = "xoxb-test";
  await world.ticks(2);
  expect([world.slack.messages.length, world.resend.emails.length, await world.rows()]).toEqual([2, 2, []]);
});

test.each([
  ["its answer was lost", loseAnswer],
  ["the run died", dieAfter],
])("is not sent if the first post arrived although %s", async (_, mishap) => {
  const world = await worldWith(undefined, { channels: [slack(), backup("1m")] });
  once(world, "onFetch", isPost, mishap);
  await world.ticks(4);
  expect([world.slack.messages.length, world.resend.emails, await world.rows()]).toEqual([1, [], []]);
});

test("is sent once, whichever call a tick dies after", async () => {
  for (let fatal = 1, calls = 1; fatal <= calls; fatal++) {
    const world = await worldWith(notInChannel);
    const answer = world.onFetch;
    let made = 0;
    const counted = (proceed, invocation) => (++made === fatal ? dieAfter(proceed, invocation) : proceed());
    world.onD1 = (_, proceed, invocation) => counted(proceed, invocation);
    world.onFetch = (request, proceed, invocation) => counted(() => answer(request, proceed), invocation);
    await world.ticks(3);
    expect([world.resend.emails.length, await world.deadLetters()], `call ${fatal}`).toMatchObject([
      1,
      [{ reason: "partial" }],
    ]);
    calls = Math.min(made, 14);
  }
});

test("of several, the quicker is tried first", async () => {
  const world = await worldWith(notInChannel, {
    channels: [slack(), backup("20m"), { ...hook("status/500"), fallback: "5m" }],
  });
  await world.ticks(21);
  expect([minutesOf(world, "hooks.")[0], minutesOf(world, "resend")]).toEqual([0, [20]]);
});

test("counts from the opening of the window", async () => {
  const world = await worldWith(() => status(500), { send_window: "09:03-10:00" });
  await world.ticks(9);
  expect(minutesOf(world, "resend")).toEqual([8]);
});

test("a series uses it anew for each occurrence, and a replay does not send one that was not needed", async () => {
  const world = await worldWith(undefined, {
    recurrence: "every 1m",
    channels: [slack(), hook("status/410"), backup()],
  });
  await world.tick();
  expect(await world.deadLetters()).toMatchObject([{ channels: JSON.stringify([hook("status/410")]) }]);
  await cli(world, ["replay"], { all: true });
  world.slack.brokenChannels.set("C0123", "is_archived");
  await world.tick();
  expect(minutesOf(world, "resend")).toEqual([1]);
});

describe.each([
  ["an open lane", {}],
  ["a held lane", { RESEND_API_KEY: "" }],
])("in place of a suppressed address on %s", (_, settings) => {
  test.each([
    ["bounced", 1],
    ["unsubscribed", 0],
    ["complained", 0],
    ["manual", 0],
  ])("that is %s, it is sent %i times", async (reason, times) => {
    const world = await createWorld({ settings });
    await world.insert({ channels: [email("other@example.com")] });
    await world.tick();
    await createClient(world.db).suppress({ address: "ada@example.com", reason });
    await world.insert({ id: "a", channels: [email(), { ...slack(), fallback: "2m" }] });
    await world.ticks(3);
    expect(world.slack.messages).toHaveLength(times);
    expect(await world.deadLetters()).toEqual([]);
    const records = await world.sql("SELECT error FROM delivery_log WHERE channel = 'slack'");
    expect(records).toMatchObject([
      { error: expect.stringContaining(times ? "a fallback, used" : `ada@example.com (${reason})`) },
    ]);
  });
});

test("works for a digest, and for a channel of your own", async () => {
  const sent = [];
  const pager = {
    type: "pager",
    address: ({ team }) => team,
    send: async ({ destination, items }) => void sent.push([destination, items?.length]),
  };
  const world = await createWorld({ options: { channels: [pager] } });
  const channels = [hook("status/410"), { type: "pager", team: "ops", fallback: "5m" }];
  await world.insert({ digest: "k", channels }, { digest: "k", channels });
  await world.tick();
  await world.insert({ channels: [{ type: "pager", team: "ops", fallback: "its own field" }] });
  await world.tick();
  expect(sent).toEqual([[{ type: "pager", team: "ops" }, 2]]);
  expect((await world.deadLetters()).filter(({ reason }) => reason === "invalid")).toMatchObject([
    { last_error: expect.stringContaining("channels[0].fallback") },
  ]);
});

test("bad values are refused by name", async () => {
  const world = await createWorld();
  const schedule = (...channels) => createClient(world.db).schedule({ title: "Hello", channels });
  await expect(world.insert({ channels: [backup(" 5m")] })).rejects.toThrow(
    "notifications.channels: every destination has a fallback",
  );
  await expect(schedule(backup())).rejects.toThrow("channels: every destination has a fallback");
  for (const value of ["soon", "5", 300, true])
    await expect(schedule(slack(), backup(value))).rejects.toThrow("channels[1].fallback: ");
  await schedule({ ...slack(), fallback: null }, backup(" 5 Minutes "));
});

test("a delivery to a destination that the row no longer has does not make it needless", async () => {
  const world = await worldWith(undefined, { channels: [slack()] });
  await world.tick();
  await world.insert({ id: "a", channels: [hook("status/410"), backup()] });
  await world.tick();
  expect(world.resend.emails).toHaveLength(1);
});
