import { describe, expect, test } from "vitest";
import { createWorld, DAY, email, hang, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { anything, dieAfter, dieBefore, isJournalEntry, isPost, isSearch, loseAnswer, once } from "./mishaps.ts";

const REPLAY = "UPDATE notifications SET next_fire_at = ?, error_count = 0 WHERE id IN (SELECT id FROM dead_letters)";

const acceptThen = (answer) => async (proceed, _, request) => proceed().then(() => answer(request));
const slackError = (error) => () => Response.json({ ok: false, error });
const conflict = (name) => () => Response.json({ name, message: name, statusCode: 409 }, { status: 409 });
const methods = (world) => world.slack.calls.map(({ method }) => method);
const recipients = (world) => world.resend.emails.map(({ to }) => to).sort();
const warnings = (world) =>
  world.events("delivery.repeat_possible").map(({ notification_id, reason }) => `${notification_id}: ${reason}`);

describe("Slack", () => {
  async function postInDoubt(mishap, destination = slack(), settings = {}) {
    const world = await createWorld({ settings });
    await world.insert({ id: "a", channels: [destination] });
    once(world, "onFetch", anything, mishap);
    await world.tick();
    return world;
  }

  test("the normal path is one call, with the delivery key in its metadata", async () => {
    const world = await postInDoubt((proceed) => proceed());
    const [{ delivery_key }] = await world.deliveryLog();
    expect(methods(world)).toEqual(["chat.postMessage"]);
    expect(world.slack.messages).toMatchObject([{ metadata: { event_payload: { delivery_key } } }]);
  });

  test.each([
    ["a crash", dieAfter],
    ["a lost connection", loseAnswer],
    ["a timeout", acceptThen(hang)],
    ["a 5xx", acceptThen(() => status(503))],
    ["internal_error", acceptThen(slackError("internal_error"))],
    ["fatal_error", acceptThen(slackError("fatal_error"))],
    ["an unreadable answer", acceptThen(() => new Response("<html>"))],
  ])("a post that was accepted before %s is found in the history", async (_, mishap) => {
    const world = await postInDoubt(mishap);
    await world.ticks(2);
    expect(world.slack.messages).toHaveLength(1);
    expect(methods(world)).toEqual(["chat.postMessage", "conversations.history"]);
    expect((await world.deliveryLog()).at(-1)).toMatchObject({ provider_id: world.slack.messages[0].ts });
    expect(await world.rows()).toEqual([]);
  });

  test("a post that never arrived is made again", async () => {
    const world = await postInDoubt(dieBefore);
    await world.ticks(2);
    expect(methods(world)).toEqual(["conversations.history", "chat.postMessage"]);
    expect(warnings(world)).toEqual([]);
  });

  test("a 429 leaves no doubt, so nothing is searched", async () => {
    const world = await postInDoubt(() => status(429, { "retry-after": "30" }));
    await world.tick();
    expect(methods(world)).toEqual(["chat.postMessage"]);
  });

  test("a reply is found in its thread", async () => {
    const world = await postInDoubt(loseAnswer, { ...slack(), thread_ts: "1.000001" });
    await world.tick();
    expect(methods(world)).toEqual(["chat.postMessage", "conversations.replies"]);
    expect(await world.rows()).toEqual([]);
  });

  test.each([
    [undefined, "2.000002"],
    ["1.000001", "2.000002"],
    ["1.000001", undefined],
  ])("a post is found although its row was moved from thread %s to %s", async (from, to) => {
    const world = await postInDoubt(loseAnswer, { ...slack(), thread_ts: from });
    await world.sql("UPDATE notifications SET channels = ?", JSON.stringify([{ ...slack(), thread_ts: to }]));
    await world.tick();
    expect(world.slack.messages).toHaveLength(1);
    expect(await world.rows()).toEqual([]);
  });

  test("a search that fails is no licence to post", async () => {
    const world = await postInDoubt(loseAnswer);
    once(world, "onFetch", isSearch, () => status(500));
    await world.ticks(7);
    expect(world.fetches.filter(isPost)).toHaveLength(1);
    expect(await world.rows()).toEqual([]);
  });

  test("a replay searches too", async () => {
    const world = await postInDoubt(loseAnswer, slack(), { BACKOFF: "1m" });
    once(world, "onFetch", isSearch, () => status(500));
    await world.tick();
    expect(await world.deadLetters()).toMatchObject([{ reason: "exhausted" }]);
    await world.sql(REPLAY, T0 + 7 * DAY);
    await world.tick(T0 + 7 * DAY);
    expect(world.slack.messages).toHaveLength(1);
    expect(await world.rows()).toEqual([]);
  });

  test("without the history scope it posts again, and says so once", async () => {
    const world = await postInDoubt(loseAnswer);
    world.slack.scopes.delete("channels:history");
    await world.ticks(3);
    expect(world.slack.messages).toHaveLength(2);
    expect(warnings(world)).toEqual(["a: missing_scope"]);
    expect(await world.holds()).toEqual([]);
  });

  test.each([
    ["a channel given by name", slack("#general"), "channel_not_found"],
    ["an incoming webhook", { type: "slack", webhook: "OPS" }, "incoming_webhook"],
  ])("%s cannot be searched: it posts again, and says so", async (_, destination, reason) => {
    const settings = { SLACK_WEBHOOK_OPS: "https://hooks.slack.com/services/T0/B0/ops" };
    const world = await postInDoubt(loseAnswer, destination, settings);
    await world.tick();
    expect(world.slack.messages).toHaveLength(2);
    expect(warnings(world)).toEqual([`a: ${reason}`]);
  });
});

describe("e-mail", () => {
  async function mailInDoubt(mishap, ...ids) {
    const world = await createWorld();
    await world.insert(...ids.map((id) => ({ id, channels: [email(`${id}@example.com`)] })));
    once(world, "onFetch", anything, mishap);
    await world.tick();
    return world;
  }

  test.each([
    ["a crash", dieAfter],
    ["a timeout", acceptThen(hang)],
  ])("an e-mail that was accepted before %s is not sent again although the row was edited", async (_, mishap) => {
    const world = await mailInDoubt(mishap, "a");
    await world.sql("UPDATE notifications SET title = 'Edited'");
    await world.ticks(2);
    const [first, repeat] = world.resend.requests;
    expect(repeat).toMatchObject({ idempotencyKey: first.idempotencyKey, status: 409 });
    expect(await world.deliveryLog()).toContainEqual(
      expect.objectContaining({ outcome: "delivered", provider_id: null }),
    );
    expect(world.events("delivery.deduplicated")).toHaveLength(1);
    expect(world.resend.emails).toMatchObject([{ subject: "Hello" }]);
    expect(await world.rows()).toEqual([]);
  });

  test("an accepted batch is not sent again, although a neighbour was cancelled and another has come", async () => {
    const world = await mailInDoubt(dieAfter, "a", "b", "c");
    await world.sql("DELETE FROM notifications WHERE id = 'b'");
    await world.insert({ id: "d", channels: [email("d@example.com")] });
    await world.ticks(2);
    expect(recipients(world)).toEqual(["a@example.com", "b@example.com", "c@example.com", "d@example.com"]);
    expect(await world.rows()).toEqual([]);
  });

  test("a batch that was written down but never sent does not keep a cancelled neighbour", async () => {
    const world = await createWorld();
    await world.insert(...["a", "b"].map((id) => ({ id, channels: [email(`${id}@example.com`)] })));
    once(world, "onD1", isJournalEntry, (proceed) =>
      loseAnswer(() => proceed().then(() => world.sql("DELETE FROM notifications WHERE id = 'b'"))),
    );
    await world.tick();
    expect(recipients(world)).toEqual(["a@example.com"]);
  });

  test("a 429 freezes nothing, so an edit still counts", async () => {
    const world = await mailInDoubt(() => status(429, { "retry-after": "30" }), "a");
    await world.sql("UPDATE notifications SET title = 'Edited'");
    await world.tick();
    expect(world.resend.emails).toMatchObject([{ subject: "Edited" }]);
  });

  test("a repeat after 24 hours is logged even if the run that gives it a new key then dies", async () => {
    const world = await mailInDoubt(loseAnswer, "a");
    once(world, "onD1", isJournalEntry, dieAfter);
    await world.tick(T0 + DAY + MINUTE);
    await world.ticks(3);
    expect([world.resend.emails.length, warnings(world)]).toEqual([2, ["a: idempotency_key_expired"]]);
  });

  test("within 24 hours a repeat is collapsed", async () => {
    const world = await mailInDoubt(loseAnswer, "a");
    await world.tick(T0 + DAY - MINUTE);
    expect(world.resend.emails).toHaveLength(1);
    expect(await world.rows()).toEqual([]);
  });

  test("after 24 hours it goes out afresh, with a warning for every member of its batch", async () => {
    const world = await mailInDoubt(loseAnswer, "a", "b");
    await world.sql("UPDATE notifications SET paused = id = 'b', title = 'Edited'");
    await world.tick(T0 + DAY + MINUTE);
    await world.sql("UPDATE notifications SET paused = 0");
    await world.tick();
    expect(world.resend.emails.map(({ subject }) => subject)).toEqual(["Hello", "Hello", "Edited", "Edited"]);
    expect(warnings(world)).toEqual(["a: idempotency_key_expired", "b: idempotency_key_expired"]);
  });

  test.each(["concurrent_idempotent_requests", "resource_locked"])(
    "409 %s is waited out under the same key, and spends no attempt",
    async (name) => {
      const world = await mailInDoubt(loseAnswer, "a", "b");
      once(world, "onFetch", anything, conflict(name));
      expect(await world.tick()).toMatchObject({ delivered: 2, failed: 0 });
      expect(world.resend.requests[1]).toEqual(world.resend.requests[0]);
      expect(world.resend.emails).toHaveLength(2);
    },
  );

  test("a 409 for a request that is still running keeps its key", async () => {
    const world = await mailInDoubt(loseAnswer, "a");
    world.onFetch = conflict("concurrent_idempotent_requests");
    await world.tick();
    await world.sql("UPDATE notifications SET title = 'Edited'");
    world.onFetch = (_, proceed) => proceed();
    await world.tick();
    expect(world.resend.emails).toMatchObject([{ subject: "Hello" }]);
    expect(await world.rows()).toEqual([]);
  });

  test("409 invalid_idempotent_request is a dead letter, and is not tried under another key", async () => {
    const world = await mailInDoubt(conflict("invalid_idempotent_request"), "a", "b");
    await world.ticks(2);
    const letter = { reason: "permanent", error_code: "invalid_idempotent_request" };
    expect(await world.deadLetters()).toMatchObject([letter, letter]);
    expect(world.fetches).toHaveLength(1);
  });

  test("a repeat that is refused does not prove that the first try was", async () => {
    const world = await mailInDoubt(loseAnswer, "a", "b");
    world.onFetch = () => status(404);
    for (const minutes of [1, 10, 60, 120]) await world.tick(T0 + minutes * MINUTE);
    expect(await world.deadLetters()).toHaveLength(2);
    world.onFetch = (_, proceed) => proceed();
    await world.sql("UPDATE notifications SET title = 'Edited'");
    await world.sql(REPLAY, world.time.now);
    await world.tick();
    expect(recipients(world)).toEqual(["a@example.com", "b@example.com"]);
    expect(await world.rows()).toEqual([]);
  });
});

test("a webhook is repeated under the same id", async () => {
  const world = await createWorld();
  await world.insert({ channels: [hook()] });
  once(world, "onFetch", anything, dieAfter);
  await world.ticks(3);
  expect(world.receiver.requests).toHaveLength(2);
  expect(world.receiver.events).toHaveLength(1);
});

describe("D1", () => {
  test.each([
    "Network connection lost.",
    "Internal error in D1 DB storage caused object to be reset.",
    "D1 DB reset because its code was updated.",
    "Cannot resolve D1 DB due to transient issue on remote node.",
    "Can't read from request stream because client disconnected.",
  ])("every call may commit and then fail with: %s", async (message) => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "every 1h", channels: [slack(), email(), hook("status/410")] });
    // Calls overlap, so each is known by its statements: it fails once, and its retry succeeds.
    const failed = new Set();
    world.onD1 = async ({ statements }, proceed) => {
      const answer = await proceed();
      const call = JSON.stringify(statements);
      if (failed.delete(call)) return answer;
      failed.add(call);
      throw new Error(`D1_ERROR: ${message}`);
    };
    expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 2, failed: 1, dead_lettered: 1 });
    expect(world.fetches).toHaveLength(3);
    expect(await world.deliveryLog()).toHaveLength(3);
    expect(await world.rows()).toMatchObject([{ next_fire_at: T0 + 60 * MINUTE }, { parent_id: "s" }]);
    expect(await world.sql("SELECT delivered FROM duebell_totals")).toEqual([{ delivered: 2 }]);
  });

  test("sending stops when markers cannot be written", async () => {
    const world = await createWorld();
    await world.insertMany(50, () => ({}));
    world.onD1 = (_, proceed) => (world.fetches.length > 0 ? Promise.reject(new Error("D1_ERROR: down")) : proceed());
    await expect(world.tick()).rejects.toThrow("down");
    expect(world.fetches.length).toBeLessThanOrEqual(6);

    world.onD1 = (_, proceed) => proceed();
    await world.ticks(2);
    expect(world.receiver.events).toHaveLength(50);
  });
});
