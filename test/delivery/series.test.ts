import { describe, expect, test } from "vitest";
import { createWorld, DAY, HOUR, MINUTE, T0 } from "../support/world.ts";
import { iso, timestamps } from "./times.ts";

describe("a series", () => {
  test.each([
    ["30 9 * * mon-fri", "UTC", T0 + 30 * MINUTE, T0 + DAY + 30 * MINUTE],
    ["0 18 * * *", "asia/tokyo", T0, T0 + DAY],
    ["every 2 hours", "UTC", T0, T0 + 2 * HOUR],
    ["RRULE:FREQ=WEEKLY;BYDAY=TU;", "UTC", T0 + DAY, T0 + 8 * DAY],
  ])("%s in %s first fires at or after its start", async (recurrence, timezone, first, second) => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence, timezone });
    await world.tick();
    if (first > T0) await world.tick(first);
    expect(timestamps(world)).toEqual([iso(first)]);
    expect((await world.row("s")).next_fire_at).toBe(second);
  });

  test("whose first occurrence has passed fires in the tick that finds it, and is counted once", async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: 1 } });
    await world.insert({ recurrence: "0 9 * * *", next_fire_at: T0 - HOUR });
    expect(await world.tick()).toMatchObject({ claimed: 1, delivered: 1 });
    expect(timestamps(world)).toEqual([iso(T0)]);
  });

  test("is not shifted by lateness, and collapses what an outage passed, saying so", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "every 15m" });
    await world.tick(T0 + 7 * MINUTE);
    expect(world.events("occurrences.collapsed")).toEqual([]);
    await world.tick(T0 + 3 * HOUR + MINUTE);
    expect(timestamps(world)).toEqual([iso(T0), iso(T0 + 15 * MINUTE)]);
    expect((await world.row("s")).next_fire_at).toBe(T0 + 3 * HOUR + 15 * MINUTE);
    expect(world.events("occurrences.collapsed")).toMatchObject([
      { notification_id: "s", occurrence_at: iso(T0 + 15 * MINUTE) },
    ]);
  });

  test.each([
    [{ recurrence: "every 1m", ends_at: T0 + 2 * MINUTE }],
    [{ recurrence: "FREQ=MINUTELY;COUNT=3" }],
    [{ recurrence: "FREQ=MINUTELY;UNTIL=20900102T090200Z" }],
  ])("is deleted once it has finished: %j", async (columns) => {
    const world = await createWorld();
    await world.insert(columns);
    await world.ticks(3);
    expect(timestamps(world)).toEqual([0, 1, 2].map((minute) => iso(T0 + minute * MINUTE)));
    expect(await world.rows()).toEqual([]);
  });

  test.each([null, "0 10 * * *"])("that ends before it fires leaves a record (recurrence %s)", async (recurrence) => {
    const world = await createWorld();
    await world.insert({ recurrence, ends_at: T0 - 1 });
    await world.tick();
    expect(await world.rows()).toEqual([]);
    expect(await world.deliveryLog()).toMatchObject([{ outcome: "skipped", error_code: "ended" }]);
  });

  test("that starts at a local time which DST skips keeps that time afterwards", async () => {
    const world = await createWorld();
    const start = { next_fire_at: Date.parse("2024-03-10T07:30:00Z"), start_wall: Date.parse("2024-03-10T02:30:00Z") };
    await world.insert({ id: "s", recurrence: "FREQ=DAILY", timezone: "America/New_York", ...start });
    await world.tick();
    expect(iso((await world.row("s")).next_fire_at)).toBe("2090-01-03T07:30:00.000Z");
  });
});
