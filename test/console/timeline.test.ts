import { describe, expect, test } from "vitest";
import { listeningWorld, report } from "../support/feedback.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { fail, GONE, timeline } from "./helpers.ts";
import { signIn } from "./visitor.ts";

describe("the timeline", () => {
  test.each([
    [{}, 0, /Due.*It is sent at the next tick/],
    [{}, 1, /Delivered.*1 destination accepted it.*Nothing more is sent.*Key msg_/],
    [{ next_fire_at: T0 + 5 * HOUR }, 1, /Scheduled.*It is sent in 5 hours, at 2090-01-02 14:00:00 UTC/],
    [{ next_fire_at: T0 - HOUR }, 0, /Overdue.*came due 60 minutes ago/],
    [{ paused: 1 }, 1, /Paused.*Nothing, until it is resumed/],
    [{ recurrence: "30 11 * * *" }, 0, /Scheduled.*at 2090-01-02 11:30:00 UTC/],
    [{ recurrence: "0 25 * * *" }, 0, /Will not be sent.*recurrence: .*dead-lettered as invalid/],
    [{ send_window: "12:00-13:00" }, 0, /Waiting for its window.*12:00:00 UTC, when its window opens/],
    [{ send_window: "12:00-13:00" }, 1, /Waiting for its window.*12:00-13:00 \(UTC\).*12:00:00 UTC/],
    [{ send_window: "12:00-13:00", expires_after_ms: HOUR }, 1, /Will not be sent.*as expired in 61 minutes/],
    [{ ends_at: T0 - 1 }, 0, /Ended.*A tick deletes it, unsent/],
    [{ ends_at: T0 - 1 }, 1, /Skipped.*after the end of its series/],
    [
      { channels: [hook("status/500")] },
      2,
      /In backoff.*2 attempts failed, with http_500.*09:06:00 UTC.*To be retried/,
    ],
    [{ channels: [slack(), ...GONE] }, 1, /Dead letter.*Reached some.*Cure: .*C0123Delivered.*410Not delivered/],
  ])("explains %j after %i ticks", async (row, ticks, explanation) => {
    const world = await createWorld();
    await world.insert({ id: "a", ...row });
    await world.ticks(ticks);
    await world.setSqlClock();
    expect(await timeline(world, "a")).toMatch(explanation);
  });

  test.each([
    [
      { expires_after_ms: HOUR },
      /once the lane email works again. If it still waits at 2090-01-02 10:01:00 UTC, it is dead-lettered as expired/,
    ],
    [{ send_window: "09:00-09:30" }, /works again, within its window. If it still waits at 2090-02-1/],
  ])("explains a held row with %j", async (row, explanation) => {
    const world = await createWorld({ settings: { RESEND_API_KEY: undefined } });
    await world.insert({ id: "a", channels: [email()], ...row });
    await world.tick();
    expect(await timeline(world, "a")).toMatch(explanation);
  });

  test("explains a paused row that has expired, and a resumed series", async () => {
    const world = await createWorld();
    await world.insert({ id: "code", paused: 1, expires_after_ms: MINUTE });
    await world.insert({ id: "s", paused: 1, recurrence: "0 9 * * *" });
    await world.tick(T0 + HOUR);
    await world.sql("UPDATE notifications SET paused = 0 WHERE id = 's'");
    expect(await timeline(world, "code")).toMatch(/Paused.*resume it now.*dead-lettered as expired/);
    expect(await timeline(world, "s")).toMatch(/Resumed.*It is sent in 23 hours, at 2090-01-03 09:00:00 UTC/);
  });

  test("lists a series' next occurrences in its own zone, also before its start", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "0 8 * * mon", timezone: "Asia/Tokyo", next_fire_at: T0 + 3 * DAY });
    expect(await timeline(world, "s")).toMatch(
      /Asia\/TokyoUTCChange Mon 2090-01-09 08:00:002090-01-08 23:00:00 UTCSkip… Move… Mon 2090-01-16 08:00:00/,
    );
  });

  test("explains a send in flight, and one whose run has died", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    const sending = Promise.withResolvers();
    world.onFetch = (_request, _proceed, invocation) => {
      invocation.kill();
      sending.resolve();
      return status(204);
    };
    world.startTick();
    await world.time.until(sending.promise);
    expect(await timeline(world, "a")).toContain("In flight");
    world.time.jumpTo(T0 + 5 * MINUTE);
    await world.setSqlClock();
    expect(await timeline(world, "a")).toMatch(/Interrupted.*same delivery key/);
  });

  test.each([
    [{ channels: [email("gone@example.com")] }, /Will not be sent: every recipient is suppressed/],
    [
      { channels: [email("gone@example.com"), slack()] },
      /but not to every destination.*Skipped as suppressed.*Sent in 5 hours/,
    ],
    [{ channels: [email("ada@example,com")] }, /Will not be sent.*dead-lettered as invalid/],
    [{ channels: [{ ...hook(), secret: "UNSET" }] }, /It is sent once the lane \S+ works again/],
    [
      { channels: [email("bounced@example.com"), { ...slack(), fallback: "1h" }] },
      /Skipped as suppressed.*A fallback.*Sent in 5 hours/,
    ],
    [{ digest: "desk" }, /It goes with early.*It is sent in 2 hours/],
  ])("foretells %j by the engine's rules", async (row, explanation) => {
    const world = await createWorld();
    await world.sql(
      "INSERT INTO duebell_suppressions (address, reason) VALUES ('gone@example.com', 'manual'), ('bounced@example.com', 'bounced')",
    );
    await world.insert(
      { id: "a", next_fire_at: T0 + 5 * HOUR, ...row },
      { id: "early", digest: "desk", next_fire_at: T0 + 2 * HOUR },
    );
    expect(await timeline(world, "a")).toMatch(explanation);
  });

  test("foretells a repeat, and a list says the same time as a timeline", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    await world.tick();
    await world.insert({ id: "a" }, { id: "w", tag: "late", send_window: "sat 09:00-10:00" });
    expect(await timeline(world, "a")).toContain("Will not be sent: its destinations have already accepted");
    expect(await timeline(world, "w")).toContain("It is sent in 5 days");
    expect((await (await signIn(world)).search("late")).text).toContain("in 5 days");
  });

  test("a finished series whose last mail bounced says so, and shows its past in its own zone", async () => {
    const world = await listeningWorld();
    await world.insert({
      id: "s",
      channels: [email()],
      recurrence: "every 1m",
      timezone: "Asia/Tokyo",
      ends_at: T0 + MINUTE,
    });
    await world.ticks(3);
    await report(world, world.resend.emails.at(-1), "bounced");
    expect(await timeline(world, "s")).toMatch(/^sBounced.*due Mon 2090-01-02 18:00:00 Asia\/Tokyo/);
  });

  test("a delivered digest and its items lead to each other", async () => {
    const world = await createWorld();
    await world.insert({ id: "one", digest: "desk" }, { id: "two", digest: "desk" });
    await world.ticks(2);
    const digest = await (await (await signIn(world)).timeline("one")).follow("id=digest");
    expect(digest.text).toMatch(/Delivered.*Items.*oneDelivered.*twoDelivered/);
  });

  test("explains a throttled send", async () => {
    const world = await createWorld();
    fail(world, "slack", () => status(429, { "retry-after": "600" }));
    await world.insert({ id: "a", channels: [slack()] });
    await world.tick();
    expect(await timeline(world, "a")).toMatch(/Deferred.*asked the queue to slow down.*It is sent in 10 minutes/);
  });

  test("leads from a series to a leftover, which shows its own occurrence and can be replayed", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "* * * * *", channels: [slack(), ...GONE] });
    await world.ticks(2);
    const series = await (await signIn(world)).timeline("s");
    expect(series.text).toMatch(/Scheduled.*partial: webhook.*Leftovers/);
    const leftover = await series.follow("id=s%40");
    expect(leftover.text.match(/due 2090\S+ \S+/g)).toEqual(Array(2).fill("due 2090-01-02 09:01:00"));
    const replayed = await (await leftover.follow("replay")).submit("replay");
    expect(replayed.text).toMatch(/Replayed.*at the next tick/);

    await world.sql("DELETE FROM notifications WHERE id = 's'");
    expect(await timeline(world, "s")).toMatch(/Ended, with leftovers.*Cancelled.*Its series was deleted/);
  });

  test("pages through a long series without losing a record", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "* * * * *", channels: [hook("a"), hook("b"), hook("c")] });
    await world.ticks(20);
    const first = await (await signIn(world)).timeline("s");
    const keys = (first.text + (await first.follow("before=")).text).match(/msg_\w+/g);
    expect(keys.sort()).toEqual(world.receiver.events.map(({ id }) => id).sort());
  });
});

test("a notification whose fallback was used, and whose main destination accepted it later, is simply delivered", async () => {
  const world = await createWorld({ settings: { RESEND_API_KEY: undefined } });
  await world.insert({ id: "a", channels: [email(), { ...slack(), fallback: "1m" }] });
  await world.ticks(2);
  world.env.RESEND_API_KEY = "re_test";
  await world.ticks(2);
  const text = await timeline(world, "a");
  expect(text).toMatch(/2 destinations accepted it .*Its row is gone/);
  expect(text).not.toContain("suppressed");
});
