import { describe, expect, test } from "vitest";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";

const HOURLY = "0 * * * *";
const REPLAY = "UPDATE notifications SET next_fire_at = ?, error_count = 0 WHERE id IN (SELECT id FROM dead_letters)";

/** Makes Resend answer 500 until `mend` is called. */
function breakEmail(world) {
  world.onFetch = (request, proceed) => (request.url.includes("resend") ? status(500) : proceed());
  return { mend: () => (world.onFetch = (_, proceed) => proceed()) };
}

const owed = (deadLetter) => JSON.parse(deadLetter.channels);

describe("all delivered", () => {
  test("a one-shot reaches each channel once, and is deleted", async () => {
    const world = await createWorld();
    await world.insert({ id: "a", body: "Soon", channels: [slack(), email(), hook()], tag: "t", user_id: "u" });
    const summary = await world.tick();
    await world.tick();

    expect(summary).toMatchObject({ event: "tick.completed", claimed: 1, delivered: 3, failed: 0, truncated: false });
    expect(world.slack.messages).toMatchObject([{ channel: "C0123", text: "Hello\nSoon" }]);
    expect(world.resend.emails).toMatchObject([{ to: "ada@example.com", subject: "Hello", text: "Soon" }]);
    expect(world.receiver.requests).toHaveLength(1);
    expect(await world.rows()).toEqual([]);
    const record = { notification_id: "a", outcome: "delivered", occurrence_at: T0, tag: "t", user_id: "u" };
    expect(await world.deliveryLog()).toMatchObject([
      { ...record, channel: "email", destination: "ada@example.com", provider_id: world.resend.emails[0].id },
      { ...record, channel: "slack", provider_id: world.slack.messages[0].ts },
      { ...record, channel: "webhook", delivery_key: world.receiver.requests[0].id },
    ]);
    expect(await world.sql("SELECT * FROM duebell_open_requests")).toEqual([]);
  });

  test("a series advances and forgets its errors", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: HOURLY, error_count: 2, last_error: "old" });
    await world.tick();
    expect(await world.row("s")).toMatchObject({
      next_fire_at: T0 + HOUR,
      error_count: 0,
      last_error: null,
      occurrence_at: null,
      last_fired_at: T0,
    });
  });
});

describe("some delivered, some failed", () => {
  test("a one-shot is not retried, and stays as a dead letter for the failed destination alone", async () => {
    const world = await createWorld();
    const outage = breakEmail(world);
    await world.insert({ id: "a", channels: [slack(), email()] });
    await world.ticks(3);

    expect(await world.row("a")).toMatchObject({ next_fire_at: null, error_count: 0 });
    const [letter] = await world.deadLetters();
    expect(letter).toMatchObject({
      id: "a",
      notification_id: "a",
      reason: "partial",
      error_code: "http_500",
      dead_at: T0,
    });
    expect(owed(letter)).toEqual([email()]);
    expect(world.fetches).toHaveLength(2);

    outage.mend();
    await world.sql(REPLAY, world.time.now);
    await world.tick();
    expect([world.slack.messages.length, world.resend.emails.length]).toEqual([1, 1]);
    expect(await world.rows()).toEqual([]);
  });

  test("a series advances, and the failed destination becomes a dead letter under the same delivery key", async () => {
    const world = await createWorld();
    const outage = breakEmail(world);
    await world.insert({ id: "s", recurrence: HOURLY, channels: [slack(), email()], tag: "t" });
    await world.tick();

    expect(await world.row("s")).toMatchObject({
      next_fire_at: T0 + HOUR,
      error_count: 0,
      last_error: "partial: email",
    });
    const [letter] = await world.deadLetters();
    expect(letter).toMatchObject({ notification_id: "s", reason: "partial", occurrence_at: T0, tag: "t" });
    expect(owed(letter)).toEqual([email()]);

    outage.mend();
    await world.sql(REPLAY, world.time.now);
    await world.tick();
    expect(world.resend.emails).toMatchObject([{ idempotencyKey: world.events("delivery.failed")[0].delivery_key }]);
    expect(await world.rows()).toMatchObject([{ id: "s", next_fire_at: T0 + HOUR }]);
  });

  test("with on_partial = retry, a one-shot's failed destination alone goes through backoff", async () => {
    const world = await createWorld();
    const outage = breakEmail(world);
    await world.insert({ id: "a", channels: [slack(), email()], on_partial: "retry" });
    await world.ticks(2);
    expect(await world.row("a")).toMatchObject({ next_fire_at: T0 + 6 * MINUTE, error_count: 2, occurrence_at: T0 });

    outage.mend();
    await world.tick(T0 + 6 * MINUTE);
    expect([world.slack.messages.length, world.resend.emails.length]).toEqual([1, 1]);
    expect(await world.rows()).toEqual([]);
  });

  test("with on_partial = retry, a series advances and leaves a leftover in backoff", async () => {
    const world = await createWorld();
    const outage = breakEmail(world);
    await world.insert({ id: "s", recurrence: HOURLY, channels: [slack(), email()], on_partial: "retry" });
    await world.tick();
    expect(await world.rows()).toMatchObject([
      { id: "s", next_fire_at: T0 + HOUR, error_count: 0, last_error: "partial: email" },
      { parent_id: "s", recurrence: null, occurrence_at: T0, next_fire_at: T0 + MINUTE, error_count: 1 },
    ]);

    outage.mend();
    await world.tick();
    expect([world.slack.messages.length, world.resend.emails.length]).toEqual([1, 1]);
    expect(await world.rows()).toMatchObject([{ id: "s" }]);
  });

  test("the leftover of a series' last occurrence outlives the series", async () => {
    const world = await createWorld();
    const outage = breakEmail(world);
    await world.insert({ id: "s", recurrence: HOURLY, ends_at: T0, channels: [slack(), email()], on_partial: "retry" });
    await world.tick();
    expect(await world.rows()).toMatchObject([{ parent_id: "s" }]);
    outage.mend();
    await world.tick();
    expect(world.resend.emails).toHaveLength(1);
  });
});

describe("all failed", () => {
  test.each([null, "0 9 * * *"])(
    "is retried after 1, 5 and 30 minutes under one key (recurrence %s)",
    async (recurrence) => {
      const world = await createWorld();
      await world.insert({ id: "a", recurrence, channels: [hook("status/404")] });
      for (const [at, next, error_count] of [
        [0, 1, 1],
        [1, 6, 2],
        [5, 6, 2],
        [6, 36, 3],
      ]) {
        await world.tick(T0 + at * MINUTE);
        expect(await world.row("a")).toMatchObject({
          next_fire_at: T0 + next * MINUTE,
          error_count,
          occurrence_at: T0,
        });
      }
      await world.tick(T0 + 36 * MINUTE);

      expect(await world.deadLetters()).toMatchObject([
        { notification_id: "a", reason: "exhausted", error_code: "http_404", last_error: "webhook: HTTP 404" },
      ]);
      const after = recurrence ? { next_fire_at: T0 + DAY, error_count: 0 } : { next_fire_at: null, error_count: 4 };
      expect(await world.row("a")).toMatchObject(after);
      expect(world.receiver.requests.map(({ id }) => id)).toEqual(Array(4).fill(world.receiver.requests[0].id));
    },
  );

  test.each([null, HOURLY])(
    "is a dead letter at once if every failure is permanent (recurrence %s)",
    async (recurrence) => {
      const world = await createWorld();
      await world.insert({ id: "a", recurrence, channels: [hook("status/410")] });
      expect(await world.tick()).toMatchObject({ dead_lettered: 1, failures_by_code: { http_410: 1 } });
      expect(await world.deadLetters()).toMatchObject([{ notification_id: "a", reason: "permanent" }]);
      expect((await world.row("a")).next_fire_at).toBe(recurrence ? T0 + HOUR : null);
    },
  );

  test("a retry leaves out the destination that failed permanently, which ends as the dead letter", async () => {
    const world = await createWorld();
    const outage = breakEmail(world);
    await world.insert({ channels: [hook("status/410"), email()] });
    await world.tick();
    outage.mend();
    await world.tick();
    expect([world.receiver.requests.length, world.resend.emails.length]).toEqual([1, 1]);
    expect((await world.deadLetters()).map(owed)).toEqual([[hook("status/410")]]);
  });

  test("a row's own backoff overrides BACKOFF", async () => {
    const world = await createWorld({ settings: { BACKOFF: "2m" } });
    const channels = [hook("status/404")];
    await world.insert({ id: "own", channels, backoff: "1h" }, { id: "usual", channels, backoff: null });
    await world.tick();
    expect((await world.rows()).map((row) => row.next_fire_at)).toEqual([T0 + HOUR, T0 + 2 * MINUTE]);
  });

  test("backoff counts from the tick's minute, and never ends within the tick", async () => {
    const world = await createWorld();
    world.onFetch = async (_, proceed) => world.time.sleep(4000).then(proceed);
    await world.insert({ id: "a", channels: [hook("status/404")] });
    await world.insertMany(150, () => ({ next_fire_at: T0 + 1 }));
    await world.tick(T0 + 58_000);
    expect(await world.row("a")).toMatchObject({ next_fire_at: T0 + MINUTE, error_count: 1 });
  });
});

describe("deferral", () => {
  const throttle = (seconds) => (request, proceed) =>
    request.url.endsWith("/busy") ? status(429, { "retry-after": String(seconds) }) : proceed();

  test("spends no attempt, repeats nothing, and puts off the rule", async () => {
    const world = await createWorld();
    world.onFetch = throttle(120);
    await world.insert({ id: "a", channels: [hook("busy"), hook("status/404"), slack()] });
    expect(await world.tick()).toMatchObject({ delivered: 1, failed: 1, deferred: 1, dead_lettered: 0 });
    expect(await world.row("a")).toMatchObject({ next_fire_at: T0, error_count: 0 });
    expect(await world.stateOf("a")).toMatchObject({ state: "retrying", next_attempt_at: T0 + 2 * MINUTE });

    world.onFetch = (_, proceed) => proceed();
    await world.ticks(2);
    expect(world.fetches).toHaveLength(4);
    expect((await world.deadLetters()).map(owed)).toEqual([[hook("status/404")]]);
  });

  test("is capped at an hour, and becomes a failure after 24", async () => {
    const world = await createWorld();
    world.onFetch = throttle(999_999);
    await world.insert({ id: "a", channels: [hook("busy")] });
    await world.tick();
    expect((await world.stateOf("a")).next_attempt_at).toBe(T0 + HOUR);
    await world.tick(T0 + 23 * HOUR);
    expect(await world.deadLetters()).toEqual([]);
    await world.tick(T0 + DAY);
    expect(await world.deadLetters()).toMatchObject([{ reason: "exhausted", error_code: "rate_limited" }]);
  });

  test("does not hold a series that has reached somebody past its next occurrence", async () => {
    const world = await createWorld();
    world.onFetch = throttle(1800);
    await world.insert({ id: "s", recurrence: "every 10m", channels: [hook("busy"), slack()] });
    await world.tick();
    await world.tick(T0 + 10 * MINUTE);
    expect(world.slack.messages).toHaveLength(2);
    expect(await world.rows()).toMatchObject([{ id: "s" }, { parent_id: "s", occurrence_at: T0 }]);
    expect(await world.stateOf((await world.rows())[1].id)).toMatchObject({ next_attempt_at: T0 + 30 * MINUTE });

    world.onFetch = (_, proceed) => proceed();
    await world.tick(T0 + 30 * MINUTE);
    expect(world.receiver.events.map(({ body }) => body.timestamp)).toContain(new Date(T0).toISOString());
  });
});

describe("invalid rows", () => {
  test.each([
    [{ recurrence: "61 * * * *" }, "recurrence"],
    [{ timezone: "Mars/Olympus" }, "timezone"],
    [{ send_window: "soon" }, "send_window"],
    [{ backoff: "often" }, "backoff"],
    [{ channels: [email("nobody")] }, "channels[0].to"],
    [{ channels: [{ type: "pigeon" }] }, "channels[0].type"],
    [{ channels: [7, null, "x", []] }, "channels[0]"],
    [{ channels: [{ ...hook(), secrets: "ACME" }] }, "channels[0].secrets"],
    [{ channels: [{ type: "webhook", url: "http://hooks.example.com" }], recurrence: HOURLY }, "channels[0].url"],
  ])("%j is dead-lettered with its cause, and stops no other", async (columns, field) => {
    const world = await createWorld();
    await world.insert({ id: "bad", ...columns });
    await world.insert({ id: "good" });
    await world.tick();
    const [letter] = await world.deadLetters();
    expect(letter).toMatchObject({ id: "bad", reason: "invalid", last_error: expect.stringContaining(`${field}: `) });
    expect(owed(letter)).toEqual(columns.channels ?? [hook()]);
    expect(world.fetches).toHaveLength(1);
  });

  test("one bad address does not keep the row from its other destinations, and can be mended", async () => {
    const world = await createWorld();
    await world.insert({ id: "a", channels: [slack(), email("nobody")] });
    await world.tick();
    expect(await world.deadLetters()).toMatchObject([{ reason: "invalid" }]);

    await world.sql("UPDATE notifications SET channels = ?", JSON.stringify([email(), slack()]));
    expect((await world.deadLetters()).map(owed)).toEqual([[email()]]);
    await world.sql(REPLAY, world.time.now);
    await world.tick();
    expect([world.slack.messages.length, world.resend.emails.length]).toEqual([1, 1]);
  });
});
