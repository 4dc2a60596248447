// E-mail batches whose outcome is unknown, against each thing that Resend might do with the key of a failed request.

import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { tablesHolding } from "../support/database.ts";
import { createWorld, email, hook, MINUTE, SECOND, slack, status, T0 } from "../support/world.ts";
import { anything, loseAnswer, once } from "./mishaps.ts";

const KINDS = ["free", "for_that_body", "failed"];
const mailed = (world) =>
  world.resend.emails
    .flatMap(({ to, cc = [] }) => [to, cc].flat(2))
    .map((to) => to.split("@")[0])
    .sort();
const recorded = async (world) =>
  (
    await world.sql(
      "SELECT notification_id AS id FROM delivery_log WHERE outcome = 'delivered' AND channel = 'email' ORDER BY 1",
    )
  ).map(({ id }) => id);
const replay = (world, id) =>
  world.sql("UPDATE notifications SET next_fire_at = ?, error_count = 0 WHERE id = ?", world.time.now, id);

/** The first tick sends a, b and c in one batch, which gets a 500 or, if `accepted`, loses its answer. */
async function batchInDoubt({ kind = "free", accepted = false, b = {}, settings } = {}) {
  const world = await createWorld({ settings });
  const row = (id) => ({ id, title: `Title ${id}`, user_id: `user-${id}`, channels: [email(`${id}@example.com`)] });
  await world.insert(row("a"), { ...row("b"), ...b }, row("c"));
  world.resend.keyAfterFailure = kind;
  if (accepted) once(world, "onFetch", anything, loseAnswer);
  else world.resend.failsOn = () => true;
  await world.tick();
  world.resend.failsOn = () => false;
  return Object.assign(world, { client: createClient(world.db) });
}

const LEAVING = [
  ["cancelled", ({ client }) => client.cancel({ id: "b" }), []],
  ["paused", ({ client }) => client.pause({ id: "b" }), []],
  ["suppressed", ({ client }) => client.suppress({ address: "b@example.com" }), []],
  ["expired", ({ client }) => client.update("b", { expires_after_ms: SECOND }), []],
  ["rescheduled", ({ client }) => client.reschedule("b", T0 + 600 * MINUTE), []],
  ["readdressed", ({ client }) => client.update("b", { channels: [email("new@example.com")] }), ["new"]],
];

describe.each(LEAVING)("a member that is %s", (_, leave, others) => {
  test("after a 500 is not mailed, and the rest are, once", async () => {
    const world = await batchInDoubt();
    await leave(world);
    await world.ticks(2);
    expect(mailed(world)).toEqual(["a", "c", ...others]);
    expect(world.resend.requests.slice(1).filter(({ body }) => body.includes("b@example.com"))).toEqual([]);
  });

  test.each(KINDS)("after Resend accepted the batch costs nobody a second copy or a dead letter (%s)", async (kind) => {
    const world = await batchInDoubt({ kind, accepted: true });
    await leave(world);
    await world.ticks(2);
    expect(mailed(world)).toEqual(["a", "b", "c", ...others]);
    expect(await recorded(world)).toEqual(["a", ...others.map(() => "b"), "c"]);
    expect([await world.row("a"), await world.row("c")]).toEqual([undefined, undefined]);
  });

  test("is not mailed if Resend answers the key with its failure for good, and the rest are", async () => {
    const world = await batchInDoubt({ kind: "failed" });
    await leave(world);
    await world.ticks(12);
    expect(mailed(world)).toEqual(["a", "c", ...others]);
    expect(world.events("delivery.repeat_possible")[0]).toMatchObject({ reason: "idempotency_key_used_up" });
  });

  test("is not mailed if a 500 keeps the key for its body, and the rest are", async () => {
    const world = await batchInDoubt({ kind: "for_that_body" });
    await leave(world);
    await world.ticks(2);
    expect(mailed(world)).toEqual(["a", "c", ...others]);
    expect(world.events("delivery.repeat_possible")).toMatchObject(
      Array(2).fill({ reason: "idempotency_key_used_up" }),
    );
  });
});

test("a copy that is suppressed or taken off, and an edit, count in the repeat", async () => {
  const cc = ["x@example.com", "y@example.com"];
  const world = await batchInDoubt({ b: { channels: [{ ...email("b@example.com"), cc }] } });
  await world.client.suppress({ address: "x@example.com" });
  await world.client.update("b", { title: "Edited", channels: [{ ...email("b@example.com"), cc: cc[0] }] });
  await world.tick();
  expect([mailed(world), world.resend.emails[1].subject]).toEqual([["a", "b", "c"], "Edited"]);
});

test("with nobody gone, the repeat is the same request, unsubscribe link and all", async () => {
  const settings = { PUBLIC_URL: "https://bell.example.com", UNSUBSCRIBE_SECRET: `whsec_${btoa("u".repeat(32))}` };
  const world = await batchInDoubt({ b: { topic: "news" }, settings });
  await world.tick();
  const [first, second] = world.resend.requests;
  expect([{ ...first, status: 200 }, mailed(world)]).toEqual([second, ["a", "b", "c"]]);
});

test("somebody who is suppressed while prepare runs is not mailed", async () => {
  const prepare = async () =>
    void (await world.sql("INSERT OR IGNORE INTO duebell_suppressions (address) VALUES ('b@example.com')"));
  const world = await createWorld({ options: { prepare } });
  await world.insert({ channels: [email("a@example.com")] }, { channels: [email("b@example.com")] });
  await world.tick();
  expect(mailed(world)).toEqual(["a"]);
});

describe("an erased member", () => {
  test("leaves no text, and the rest go under the same key", async () => {
    const world = await batchInDoubt();
    await world.client.eraseUser("user-b");
    expect(await tablesHolding(world, /user-b|Title b|b@example/)).toEqual([]);
    await world.tick();
    expect(mailed(world)).toEqual(["a", "c"]);
    expect(new Set(world.resend.requests.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  });

  test.each([
    [{ accepted: true }, ["a", "b", "c"]],
    [{ kind: "for_that_body" }, ["a", "c"]],
  ])("with %j leaves the rest delivered once, with no dead letter and no fallback", async (how, expected) => {
    const world = await batchInDoubt(how);
    await world.client.update("a", { channels: [email("a@example.com"), { ...hook(), fallback: "10m" }] });
    await world.client.eraseUser("user-b");
    await world.ticks(12);
    expect([mailed(world), await recorded(world)]).toEqual([expected, ["a", "c"]]);
    expect([await world.rows(), world.receiver.requests]).toEqual([[], []]);
  });
});

test("a member that was paused while its accepted batch was settled is not mailed again when it is resumed", async () => {
  const world = await batchInDoubt({ accepted: true });
  await world.client.pause({ id: "b" });
  await world.tick();
  await world.client.resume({ id: "b" });
  await world.ticks(2);
  expect([mailed(world), await recorded(world), await world.rows()]).toEqual([["a", "b", "c"], ["a", "b", "c"], []]);
});

test("a member that is resumed while its accepted batch is being repeated waits for the answer", async () => {
  const world = await batchInDoubt({ accepted: true });
  await world.client.pause({ id: "b" });
  // The lane answers this one first, and can then have two requests in flight.
  await world.insert({ priority: "high", channels: [email("urgent@example.com")] });
  const isBatch = ({ url }) => url.endsWith("/batch");
  once(world, "onFetch", isBatch, async (proceed) => {
    await world.client.resume({ id: "b" });
    return world.time.sleep(5 * SECOND).then(proceed);
  });
  await world.ticks(2);
  expect([mailed(world), await world.rows()]).toEqual([["a", "b", "c", "urgent"], []]);
});

test.each([true, false])(
  "a mail that is cancelled while its outcome is unknown leaves no text (accepted: %s)",
  async (accepted) => {
    const world = await batchInDoubt({ accepted });
    expect(await tablesHolding(world, /Title b/)).toEqual(["notifications"]);
    await world.client.cancel({ id: "b" });
    expect(await tablesHolding(world, /Title b/)).toEqual([]);
  },
);

test("replaying one dead member sends that one alone", async () => {
  const world = await batchInDoubt();
  await world.sql("UPDATE notifications SET next_fire_at = NULL");
  await world.client.cancel({ id: "b" });
  await replay(world, "a");
  await world.tick();
  expect(mailed(world)).toEqual(["a"]);
  await replay(world, "c");
  await world.tick();
  expect([mailed(world), await world.rows()]).toEqual([["a", "c"], []]);
});

describe.each(KINDS)("an e-mail that Resend always fails (%s)", (kind) => {
  test.each([
    [0, {}],
    [11, { BACKOFF: "1m" }],
  ])("at place %i, with %j, costs its neighbours only time", async (place, settings) => {
    const world = await createWorld({ settings });
    const size = kind === "free" ? 100 : 14;
    const name = (index) => (index === place ? "poison" : `n${index}`);
    await world.insertMany(size, (index) => ({
      id: name(index),
      next_fire_at: T0 - 100 + index,
      channels: [email(`${name(index)}@example.com`), ...(index === 3 ? [hook(), slack()] : [])],
    }));
    Object.assign(world.resend, {
      keyAfterFailure: kind,
      failsOn: (emails) => emails.some(({ to }) => to.startsWith("poison")),
    });
    world.onFetch = (_, proceed) => world.time.sleep(300).then(proceed);
    await world.ticks(kind === "free" ? 5 : 12);
    expect(mailed(world)).toEqual([...new Set(mailed(world))]);
    expect(mailed(world)).toHaveLength(size - 1);
    expect(await world.rows()).toMatchObject([{ id: "poison" }]);
  });
});

describe.each([
  [{ kind: "free" }, ["a", "c"]],
  [{ kind: "free", accepted: true }, ["a", "b", "c"]],
  [{ kind: "for_that_body" }, ["a", "c"]],
  [{ kind: "failed" }, ["a", "c"]],
])("with %j and a member cancelled", (how, expected) => {
  test.each([
    ["killed before", (_, invocation) => invocation.kill()],
    ["killed after", (proceed, invocation) => proceed().then(invocation.kill)],
    ["cut off from the answer to", loseAnswer],
    ["given a 500 or an error for", (_, __, call) => (call.url ? status(500) : loseAnswer(() => undefined))],
  ])("the next tick may be %s any one call", async (_, mishap) => {
    for (let struck = 0; ; struck++) {
      const world = await batchInDoubt(how);
      await world.client.cancel({ id: "b" });
      let calls = 0;
      const strike = (call, proceed, invocation) =>
        calls++ === struck ? mishap(proceed, invocation, call) : proceed();
      Object.assign(world, { onD1: strike, onFetch: strike });
      await world.tick();
      const isPastLastCall = calls <= struck;
      calls = Infinity;
      for (let ticks = 0; ticks < 15 && (await world.rows()).length > 0; ticks++) await world.tick();
      expect([mailed(world), await recorded(world), await world.rows()], `call ${struck}`).toEqual([
        expected,
        ["a", "c"],
        [],
      ]);
      if (isPastLastCall) return expect(struck).toBeGreaterThan(5);
    }
  });
});

test("an urgent e-mail ahead of a batch that is in doubt and has lost a member is sent, and the batch is settled", async () => {
  const world = await batchInDoubt({ accepted: true });
  await world.client.cancel({ id: "b" });
  await world.insert({ id: "d", priority: "high", next_fire_at: T0 + MINUTE, channels: [email("d@example.com")] });
  await world.tick();
  expect(mailed(world)).toEqual(["a", "b", "c", "d"]);
  expect(await world.rows()).toEqual([]);
});

test("seconds in which Resend fails every larger request do not make an accepted batch go again", async () => {
  const world = await createWorld();
  await world.insertMany(20, (index) => ({ channels: [email(`${index}@example.com`)] }));
  once(world, "onFetch", anything, loseAnswer);
  await world.tick();
  world.onFetch = async (request, proceed) => {
    const isLarge = [await request.clone().json()].flat().length > 1;
    return isLarge && world.time.now < T0 + MINUTE + 5 * SECOND ? status(504) : proceed();
  };
  await world.ticks(4);
  expect([mailed(world).length, await world.rows()]).toEqual([20, []]);
});
