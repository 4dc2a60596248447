import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { cli } from "../operations/callers.ts";
import { tablesHolding } from "../support/database.ts";
import { listeningWorld } from "../support/feedback.ts";
import { createWorld, email, HOUR, MINUTE, SECOND, status, T0 } from "../support/world.ts";

const code = (more) => ({
  ...{ id: "code", title: "Your code is 314159", channels: [email()], backoff: "1m" },
  ...{ expires_after_ms: 150 * SECOND, on_expiry: "discard", ...more },
});
const lastRecord = async (world) =>
  (await world.deliveryLog()).findLast(({ notification_id }) => notification_id === "code");

test.each([
  ["is late", {}, T0 + HOUR],
  ["waits for a retry", { backoff: "1h" }, T0],
  ["became a dead letter in time", {}, T0],
  ["is invalid", { channels: [email("nobody")] }, T0],
  ["waits for its window", { send_window: "12:00-13:00" }, T0],
])("a row to discard that %s leaves a record and no text once it has expired", async (_, more, firstTick) => {
  const world = await createWorld();
  world.onFetch = () => status(500);
  await world.insert(code(more), code({ ...more, id: "other", title: "Other", on_expiry: "dead_letter" }));
  await world.tick(firstTick);
  await world.ticks(3);
  expect(await tablesHolding(world, /314159/)).toEqual([]);
  expect(await lastRecord(world)).toMatchObject({ outcome: "skipped", error_code: "expired" });
  expect(await world.deadLetters()).toMatchObject([{ id: "other" }]);
});

test("the same behind a hold, and the app is told", async () => {
  const world = await listeningWorld({ settings: { RESEND_API_KEY: "" } });
  await world.insert(code());
  await world.ticks(4);
  expect(await tablesHolding(world, /314159/)).toEqual([]);
  expect(world.told).toMatchObject([
    { type: "notification.skipped", reason: "expired", destinations: [{ error_code: "expired" }] },
  ]);
});

test("a replay does not exempt it", async () => {
  const world = await createWorld();
  world.resend.rejectedAddresses.add("ada@example.com");
  await world.insert(code());
  await world.tick();
  world.resend.rejectedAddresses.clear();
  await cli(world, ["replay"], { all: true });
  await world.tick(T0 + HOUR);
  expect([world.resend.emails, await world.rows()]).toEqual([[], []]);
});

test("a series drops the occurrence and goes on", async () => {
  const world = await createWorld();
  await world.insert(code({ recurrence: "every 1h" }));
  await world.tick(T0 + 30 * MINUTE);
  expect(await world.rows()).toMatchObject([{ id: "code", next_fire_at: T0 + HOUR }]);
  expect(await lastRecord(world)).toMatchObject({ outcome: "skipped", error_code: "expired" });
});

test("any other value is refused", async () => {
  const world = await createWorld();
  await expect(world.insert(code({ on_expiry: "drop" }))).rejects.toThrow("on_expiry: give dead_letter or discard");
  await expect(createClient(world.db).schedule(code({ on_expiry: "drop" }))).rejects.toThrow("on_expiry: must be");
});
