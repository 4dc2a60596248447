import { expect, test } from "vitest";
import { hook, status } from "../support/world.ts";
import { calendarWorld, refusalOf, reminder, utc } from "./calendar-world.ts";

const follow_ups = [{ after: "30m" }, { after: "1h", title: "Call her", channels: [hook("ok", "carer.example.com")] }];
const SERIES = { recurrence: "FREQ=DAILY;COUNT=2", next_fire_at: "2090-01-02T12:00", timezone: "Europe/Berlin" };
const ONE_SHOT = { ...SERIES, recurrence: null };
const SECOND_DAY = ["01-03T11:00", "01-03T11:30", "01-03T12:00"];

async function worldWith(fields, time = "01-02T11:10") {
  const world = await calendarWorld();
  await world.client.schedule(reminder({ follow_ups, body: "10 mg", data: { pill: 1 }, tag: "pills", ...fields }));
  await world.goTo(time);
  return world;
}

test("each goes after its occurrence, with the row's own fields where it gives none", async () => {
  const world = await worldWith(SERIES);
  expect(await world.client.get("s+2@2090-01-02T11:00:00.000Z")).toMatchObject({
    title: "Call her",
    body: "10 mg",
    data: { pill: 1 },
    tag: "pills",
    follows: "s",
    follows_occurrence: "2090-01-02T12:00",
    recurrence: null,
    follow_ups: null,
  });
  await world.goTo("01-05T00:00");
  expect(world.sent().slice(0, 3)).toEqual(["01-02T11:00 Take it", "01-02T11:30 Take it", "01-02T12:00 Call her"]);
  expect([world.sentAt().slice(3), world.fetches[2].url, await world.rows()]).toEqual([
    SECOND_DAY,
    "https://carer.example.com/ok",
    [],
  ]);
});

test.each([410, 500])("they go once, although the first message fails with %i and is replayed", async (code) => {
  const world = await worldWith({ ...ONE_SHOT, backoff: "5m", follow_ups: follow_ups.slice(1) }, "01-02T10:00");
  world.onFetch = (request, proceed) => (request.url.includes("carer") ? proceed() : status(code));
  await world.goTo("01-02T13:00");
  world.onFetch = (_, proceed) => proceed();
  await world.client.replay({ all: true });
  await world.goTo("01-03T00:00");
  expect(world.receiver.events.map(({ body }) => body.data.title)).toEqual(["Call her", "Take it"]);
});

test("they count from the opening of the window, or from the time that the occurrence was moved to", async () => {
  const world = await worldWith({ ...SERIES, send_window: "14:00-20:00" }, "01-02T10:00");
  await world.client.move("s", "2090-01-03T12:00", "2090-01-03T16:00");
  await world.goTo("01-05T00:00");
  expect(world.sentAt().map((time) => time.slice(6))).toEqual(["13:00", "13:30", "14:00", "15:00", "15:30", "16:00"]);
});

const STOPS = {
  "acknowledging the latest": ({ client }) => client.acknowledge("s"),
  "acknowledging it twice": async ({ client }) => [await client.acknowledge("s"), await client.acknowledge("s")],
  "acknowledging it by name": ({ client }) => client.acknowledge("s", "2090-01-02T12:00"),
  "acknowledging its instant": ({ client }) => client.acknowledge("s", new Date(utc("01-02T11:00"))),
  "acknowledging a follow-up": ({ client }) => client.acknowledge("s+1@2090-01-02T11:00:00.000Z"),
  "acknowledging in a batch": ({ db, statements }) => db.batch(statements.acknowledge("s")),
  "acknowledging by name in a batch": ({ db, statements }) => db.batch(statements.acknowledge("s", "2090-01-02T12:00")),
  "acknowledging with no body": (world) => world.request("/v1/notifications/s/acknowledge", { method: "POST" }),
  "skipping it": ({ client }) => client.skip("s", "2090-01-02T12:00"),
  "skipping the user's day": ({ client }) =>
    client.skip({ user_id: "ada" }, { from: "2090-01-02", until: "2090-01-02" }),
};

test.each(Object.entries(STOPS))("%s stops those of one occurrence", async (how, stop) => {
  for (const [fields, later] of [
    [SERIES, SECOND_DAY],
    [ONE_SHOT, []],
  ]) {
    const world = await worldWith(fields);
    await stop(world);
    await world.goTo("01-05T00:00");
    expect(world.sentAt()).toEqual(["01-02T11:00", ...later]);
    const code = how.startsWith("skip") ? "skipped" : "acknowledged";
    expect((await world.notSent()).sort()).toEqual([`01-02T11:30 cancelled ${code}`, `01-02T12:00 cancelled ${code}`]);
  }
});

test("an occurrence that is acknowledged early is not sent", async () => {
  const series = await worldWith(SERIES, "01-02T10:00");
  expect(await series.client.acknowledge("s")).toBe(0);
  expect(await series.client.acknowledge("s", "2090-01-02T12:00")).toBe(1);
  expect(await refusalOf(() => series.client.acknowledge("s", "2090-01-03T13:00"))).toContain("is not an occurrence");
  await series.goTo("01-05T00:00");
  expect(series.sentAt()).toEqual(SECOND_DAY);

  const once = await worldWith(ONE_SHOT, "01-02T10:00");
  expect(await once.client.acknowledge("s")).toBe(1);
  await once.goTo("01-05T00:00");
  expect([once.sentAt(), await once.rows()]).toEqual([[], []]);
});

test("acknowledging stops the retries of the first message", async () => {
  const world = await worldWith({ ...SERIES, backoff: "20m" }, "01-02T10:00");
  world.onFetch = () => status(500);
  await world.goTo("01-02T11:10");
  world.onFetch = (_, proceed) => proceed();
  expect(await world.client.acknowledge("s")).toBe(3);
  await world.goTo("01-05T00:00");
  expect(world.sentAt()).toEqual(["01-02T11:00", ...SECOND_DAY]);
});

test("acknowledging the latest leaves those of an earlier occurrence", async () => {
  const hourly = { recurrence: "FREQ=HOURLY;COUNT=2", follow_ups: [{ after: "90m" }] };
  const world = await worldWith({ ...SERIES, ...hourly }, "01-02T12:10");
  expect([await world.client.acknowledge("s"), await world.client.acknowledge("s")]).toEqual([1, 0]);
  await world.goTo("01-05T00:00");
  expect(world.sentAt()).toEqual(["01-02T11:00", "01-02T12:00", "01-02T12:30"]);
});

test.each([
  ["cancelling", SERIES, ({ client }) => client.cancel({ id: "s" })],
  ["cancelling a one-shot that has gone", ONE_SHOT, ({ client }) => client.cancel({ id: "s" })],
  ["deleting in SQL", SERIES, ({ sql }) => sql("DELETE FROM notifications WHERE id = 's'")],
  ["pausing", ONE_SHOT, ({ client }) => client.pause({ id: "s" })],
  ["pausing in SQL", SERIES, ({ sql }) => sql("UPDATE notifications SET paused = 1 WHERE id = 's'")],
  [
    "skipping in SQL",
    SERIES,
    ({ sql }) =>
      sql(`UPDATE notifications SET exceptions = '[{"skip": "2090-01-01", "until": "2090-01-09"}]' WHERE id = 's'`),
  ],
  ["erasing", SERIES, ({ client }) => client.eraseUser("ada")],
])("%s covers them", async (_, fields, act) => {
  const world = await worldWith(fields);
  await act(world);
  await world.goTo("01-05T00:00");
  expect(world.sentAt()).toEqual(["01-02T11:00"]);
});

test.each([
  [[{ after: "soon" }], "follow_ups[0].after"],
  [[{ after: "0m" }], "follow_ups[0].after"],
  [[{ after: "5m", titel: "x" }], "follow_ups[0].titel"],
  [[{ after: "5m", channels: [] }], "follow_ups[0].channels"],
  [Array(6).fill({ after: "5m" }), "follow_ups"],
  [{ after: "5m" }, "follow_ups"],
])("the follow-ups %j are refused by the client, and by SQL make a dead letter", async (bad, field) => {
  const world = await calendarWorld();
  await expect(world.client.schedule(reminder({ follow_ups: bad }))).rejects.toMatchObject({ field });
  await world.insert({ follow_ups: bad, recurrence: "every 1h" });
  await world.tick();
  expect(await world.deadLetters()).toMatchObject([{ reason: "invalid", last_error: expect.stringContaining(field) }]);
});

test("a follow-up's destinations are checked like any other, and an item of a digest has none", async () => {
  const { client } = await calendarWorld();
  await expect(
    client.schedule(reminder({ follow_ups: [{ after: "5m", channels: [{ type: "email", to: "nobody" }] }] })),
  ).rejects.toMatchObject({ field: "follow_ups[0].channels[0].to" });
  await expect(client.schedule(reminder({ follow_ups, digest: "d" }))).rejects.toMatchObject({ field: "digest" });
});

test("they stay behind their message if its window is changed, or a new zone puts it in the past", async () => {
  const windowed = await worldWith({ ...ONE_SHOT, send_window: "14:00-20:00" });
  await windowed.client.update("s", { send_window: "16:00-20:00" });
  await windowed.goTo("01-03T00:00");
  expect(windowed.sentAt()).toEqual(["01-02T15:00", "01-02T15:30", "01-02T16:00"]);

  const flown = await worldWith(SERIES, "01-02T10:00");
  await flown.client.setTimezone("s", "Asia/Tokyo");
  await flown.goTo("01-02T12:00");
  expect(flown.sentAt()).toEqual(["01-02T10:01", "01-02T10:31", "01-02T11:01"]);
});

test("they move with a message that prepare postpones", async () => {
  const world = await calendarWorld(undefined, { prepare: () => ({ until: utc("01-02T18:00") }) });
  await world.client.schedule(reminder({ follow_ups }));
  await world.goTo("01-03T00:00");
  expect(world.sentAt()).toEqual(["01-02T18:00", "01-02T18:30", "01-02T19:00"]);
});

test.each([
  ["the client", "every 6h", ({ client }, name) => client.acknowledge("s", name)],
  ["the client", "every 12h", ({ client }, name) => client.acknowledge("s", name)],
  ["a statement", "every 12h", ({ db, statements }, name) => db.batch(statements.acknowledge("s", name))],
])("by %s, a name from before a new zone stops no other occurrence of %s", async (_, recurrence, acknowledge) => {
  const world = await worldWith({ ...SERIES, recurrence });
  await world.client.setTimezone("s", "America/New_York");
  const [next] = await world.client.upcoming("s");
  await acknowledge(world, "2090-01-02T12:00");
  await world.goTo(Number(next.at));
  expect(world.fetches.map(({ at }) => Math.floor(at / 60_000) * 60_000)).toEqual([
    utc("01-02T11:00"),
    Number(next.at),
  ]);
});

test.each([
  ["its name", "2090-01-02T12:00"],
  ["the instant at which it was sent", "2090-01-02T10:00Z"],
  ["the instant that its rule gives it", "2090-01-02T11:00Z"],
])("a moved occurrence is acknowledged by %s", async (_, occurrence) => {
  const world = await worldWith(SERIES, "01-02T09:30");
  await world.client.move("s", "2090-01-02T12:00", "2090-01-02T11:00");
  await world.goTo("01-02T10:10");
  expect(await world.client.acknowledge("s", occurrence)).toBe(2);
  await world.goTo("01-05T00:00");
  expect(world.sentAt()).toEqual(["01-02T10:00", ...SECOND_DAY]);
});
