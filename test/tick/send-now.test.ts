import { expect, test } from "vitest";
import { createWorld, email, hook, MINUTE, T0 } from "../support/world.ts";

const start = (world, ids) => world.start((env) => world.worker.sendNow(ids, env)).done;

test("sends those of the rows that are due, and no others", async () => {
  const world = await createWorld();
  await world.insert({ id: "due" }, { id: "42.0" }, { id: "later", next_fire_at: T0 + MINUTE }, { id: "other" });
  await world.time.until(start(world, ["due", "42", "later", "unknown"]));
  expect((await world.rows()).map(({ id }) => id)).toEqual(["later", "other"]);
  expect(world.receiver.events).toHaveLength(2);
});

test("calls that want the same paced lane at once all get their rows sent", async () => {
  const world = await createWorld();
  world.onFetch = (_, proceed) => world.time.sleep(300).then(proceed);
  await world.insertMany(6, (n) => ({ id: `n${n}`, channels: [email(`${n}@example.com`)] }));
  await world.time.until(
    Promise.all([0, 0, 100, 290, 310, 600].map((ms, n) => world.time.sleep(ms).then(() => start(world, [`n${n}`])))),
  );
  expect([world.resend.emails.length, await world.rows()]).toEqual([6, []]);
});

test("sends a fallback that is needed at once", async () => {
  const world = await createWorld();
  await world.insert({ id: "a", channels: [hook("status/410"), { ...email(), fallback: "5m" }] });
  await world.time.until(start(world, ["a"]));
  expect(world.resend.emails).toHaveLength(1);
});

test("never rejects", async () => {
  const world = await createWorld();
  await world.insert({ id: "a" });
  for (const env of [undefined, { SCHEDULER_ENABLED: "true" }, { ...world.env, TICK_LIMIT: "many" }]) {
    await expect(world.time.until(world.worker.sendNow(["a"], env))).resolves.toBeUndefined();
  }
  expect(world.events("drain.failed")).toHaveLength(3);
});
