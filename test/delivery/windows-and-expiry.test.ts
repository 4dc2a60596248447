import { describe, expect, test } from "vitest";
import { createWorld, DAY, HOUR, MINUTE, slack, status, T0 } from "../support/world.ts";
import { iso, timestamps } from "./times.ts";

describe("a send window", () => {
  test("makes a row wait, in its own zone, under the same occurrence", async () => {
    const world = await createWorld();
    await world.insert({ id: "a", send_window: "22:00-06:00", timezone: "Asia/Tokyo" });
    await world.tick();
    expect(await world.row("a")).toMatchObject({ next_fire_at: T0, error_count: 0 });
    expect(await world.stateOf("a")).toMatchObject({ state: "outside_window", next_attempt_at: T0 + 4 * HOUR });
    await world.tick(T0 + 4 * HOUR);
    expect(timestamps(world)).toEqual([iso(T0)]);
  });

  test("goes by the scheduled time, so that a closing tick that starts late still counts", async () => {
    const world = await createWorld();
    await world.insert({ send_window: "08:00-09:00" });
    world.time.jumpTo(T0 + 70_000);
    expect(await world.tick(T0)).toMatchObject({ delivered: 1 });
  });

  test("that is closed does not count towards the 24 hours of deferral", async () => {
    const world = await createWorld();
    world.onFetch = () => status(429, { "retry-after": "600" });
    await world.insert({ send_window: "mon 09:00-09:05" });
    for (const at of [T0, T0 + 10 * MINUTE, T0 + 7 * DAY]) await world.tick(at);
    expect(world.fetches).toHaveLength(2);
    expect(await world.deadLetters()).toEqual([]);
  });
});

describe("expiry", () => {
  test("dead-letters a late occurrence unsent", async () => {
    const world = await createWorld();
    await world.insert({ id: "late", expires_after_ms: MINUTE - 1 }, { id: "just in time", expires_after_ms: MINUTE });
    await world.tick(T0 + MINUTE);
    expect(await world.deadLetters()).toMatchObject([{ id: "late", reason: "expired" }]);
    expect(world.fetches).toHaveLength(1);
  });

  test("applies to a row that is waiting its turn within a tick", async () => {
    const world = await createWorld();
    await world.insertMany(5, () => ({ channels: [slack()], expires_after_ms: 2500 }));
    await world.ticks(2);
    expect(world.slack.messages).toHaveLength(3);
    expect(await world.deadLetters()).toMatchObject([{ reason: "expired" }, { reason: "expired" }]);
  });

  test("after an outage, lets a series send its latest occurrence if that is still in time", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "0 9 * * *", expires_after_ms: HOUR });
    await world.tick(T0 + 3 * DAY + 10 * MINUTE);
    expect(await world.deadLetters()).toMatchObject([{ notification_id: "s", reason: "expired", occurrence_at: T0 }]);
    expect(timestamps(world)).toEqual([iso(T0 + 3 * DAY)]);
  });
});
