// `prepare` answers `until`.

import { expect, test } from "vitest";
import { batched } from "../../src/runtime/batched.ts";
import { timeline } from "../console/helpers.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, T0 } from "../support/world.ts";

const MORNING = T0 + 8 * HOUR;

async function postponing(
  answer = () => (Date.now() < MORNING ? { until: new Date(MORNING) } : { title: "Fresh" }),
  settings,
) {
  const asked = [];
  const prepare = (notification) => asked.push(notification) && answer(notification);
  const world = await createWorld({ settings, options: { prepare } });
  return Object.assign(world, { asked });
}

test("the row waits on every destination, spends no attempt, and is prepared again then", async () => {
  const world = await postponing();
  await world.insert({ id: "a", channels: [hook(), email()], timezone: "Asia/Tokyo", priority: "low" });
  await world.ticks(3);
  await world.tick(MORNING - MINUTE);
  expect([world.fetches, await world.deliveryLog(), world.asked[0]]).toMatchObject([
    [],
    [],
    { timezone: "Asia/Tokyo", priority: "low" },
  ]);
  expect(await world.row("a")).toMatchObject({ error_count: 0, next_fire_at: T0 });
  expect(await world.stateOf("a")).toMatchObject({ state: "scheduled", next_attempt_at: MORNING });
  expect(await timeline(world, "a")).toMatch(
    /Postponed: your prepare hook asked for it to wait until 2090-01-02 17:00.*It is sent at the next tick/,
  );
  expect((await (await world.request("/health")).json()).status).toBe("ok");

  const before = world.asked.length;
  await world.tick(MORNING);
  expect(world.resend.emails).toMatchObject([{ subject: "Fresh" }]);
  expect([world.receiver.events.length, before <= 2, await world.rows()]).toEqual([1, true, []]);
});

test("300 rows all wait, with a hook that is batched", async () => {
  const prepare = batched((rows) => rows.map(() => ({ until: MORNING })));
  const world = await createWorld({ options: { prepare } });
  await world.insertMany(300, (n) => ({ channels: [n % 2 ? hook() : email()] }));
  await world.ticks(2);
  expect(world.fetches).toEqual([]);
  await world.tick(MORNING);
  expect([world.receiver.events.length, world.resend.emails.length]).toEqual([150, 150]);
});

test("a fallback counts from the end of the wait, which does not count towards MAX_WAIT", async () => {
  const world = await postponing(undefined, { MAX_WAIT: "1h" });
  await world.insert({ channels: [hook("status/429"), { ...email(), fallback: "5m" }] });
  await world.tick();
  await world.tick(MORNING);
  await world.ticks(3);
  expect([world.resend.emails, await world.deadLetters()]).toEqual([[], []]);
  await world.ticks(2);
  expect(world.resend.emails).toHaveLength(1);
});

test("a series' occurrences that pass meanwhile go as one, and the next is prepared afresh", async () => {
  const world = await postponing();
  await world.insert({ id: "s", recurrence: "every 3h" });
  for (let hour = 0; hour <= 9; hour++) await world.tick(T0 + hour * HOUR);
  expect(world.fetches.map(({ at }) => Math.floor((at - T0) / HOUR))).toEqual([8, 9]);
});

test("a time with no offset is in the row's zone, and the row's window still holds", async () => {
  const world = await postponing(() => ({ until: "2090-01-03T07:00" }));
  await world.insert({ id: "a", timezone: "Asia/Tokyo", send_window: "08:00-21:00" });
  await world.tick();
  expect((await world.stateOf("a")).next_attempt_at).toBe(Date.parse("2090-01-03T08:00+09:00"));
});

test.each([T0 - DAY, T0, null])(
  "with an until of %s it is sent at once, with the rest of the answer",
  async (until) => {
    const world = await postponing(() => ({ until, title: "Fresh" }));
    await world.insert({});
    await world.tick();
    expect(world.receiver.events).toMatchObject([{ body: { data: { title: "Fresh" } } }]);
  },
);

test.each([{}, { POLL_INTERVAL_MS: 1000 }])(
  "a hook that always names the next moment is asked once a minute, with %j",
  async (settings) => {
    const minutes = [];
    const answer = () => minutes.push(Math.floor((Date.now() - T0) / MINUTE)) && { until: Date.now() + 50 };
    const world = await postponing(answer, settings);
    await world.insert({});
    await world.ticks(3);
    expect([minutes.slice(0, 3), world.fetches]).toEqual([[0, 1, 2], []]);
  },
);

test("beyond its expiry, the row expires when it would have", async () => {
  const world = await postponing();
  await world.insert({ id: "a", expires_after_ms: HOUR });
  await world.tick();
  expect(await timeline(world, "a")).toMatch(/Postponed.*dead-lettered as expired/);
  await world.tick(T0 + HOUR + MINUTE);
  expect([await world.deadLetters(), world.fetches, world.asked.length]).toMatchObject([
    [{ reason: "expired" }],
    [],
    1,
  ]);
});

test("an edit has it prepared again at once", async () => {
  const world = await postponing(({ priority }) => (priority === "high" ? undefined : { until: MORNING }));
  await world.insert({});
  await world.tick();
  await world.sql("UPDATE notifications SET priority = 'high'");
  await world.tick();
  expect(world.receiver.events).toHaveLength(1);
});

test.each(["tomorrow", true, T0 / 1000, new Date(NaN)])(
  "the until %s fails the attempt, and says why",
  async (until) => {
    const world = await postponing(() => ({ until }));
    await world.insert({ id: "a" });
    await world.tick();
    expect([world.fetches, await world.row("a")]).toMatchObject([
      [],
      { error_count: 1, last_error: expect.stringContaining("until") },
    ]);
  },
);

test.each([
  ["is edited meanwhile", "5m", "UPDATE notifications SET title = 'Edited'"],
  ["has a fallback with no delay", "0s", "SELECT 1"],
])("a row that %s does not send its fallback too", async (_, fallback, edit) => {
  const world = await postponing();
  await world.insert({ channels: [hook(), { ...email(), fallback }] });
  await world.tick();
  await world.sql(edit);
  for (const at of [T0 + HOUR, T0 + HOUR + MINUTE, MORNING, MORNING + HOUR]) await world.tick(at);
  expect([world.receiver.events.length, world.resend.emails, await world.rows()]).toEqual([1, [], []]);
});

test("its follow-ups are made from the row as it is when it goes", async () => {
  const world = await postponing(({ priority }) => (priority === "high" ? undefined : { until: MORNING }));
  await world.insert({ channels: [email("old@example.com")], follow_ups: [{ after: "30m" }] });
  await world.tick();
  await world.sql(
    "UPDATE notifications SET priority = 'high', channels = ?",
    JSON.stringify([email("new@example.com")]),
  );
  for (const minutes of [1, 31]) await world.tick(T0 + minutes * MINUTE);
  expect([world.resend.emails.map(({ to }) => to), await world.rows()]).toEqual([
    ["new@example.com", "new@example.com"],
    [],
  ]);
});
