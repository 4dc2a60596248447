import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { PLACEMENT } from "../support/database.ts";
import { createWorld, DAY, T0 } from "../support/world.ts";

const MANY = 2000;

/** Five rows have the `rare` labels, and they and thousands more have the `common` ones. */
async function crowded(rare, common) {
  const world = await createWorld();
  const row = (index) => ({ id: `n${index}`, next_fire_at: T0 + DAY, ...common, ...(index % 400 === 7 && rare) });
  await world.insertMany(MANY, row);
  let reads = 0;
  world.onD1 = async (_, proceed) => {
    const results = await proceed();
    for (const { meta } of [results].flat()) reads += meta.rows_read;
    return results;
  };
  async function cheaply(work) {
    reads = 0;
    const result = await work();
    expect(reads).toBeLessThan(350);
    return result;
  }
  return { world, cheaply, client: createClient(world.env.NOTIFICATIONS_DB, PLACEMENT) };
}

test.each([
  [{ user_id: "ada" }, { tenant: "acme" }],
  [{ tag: "booking" }, { tenant: "acme" }],
  [{ tenant: "acme" }, { tag: "newsletter" }],
  [{ user_id: "ada" }, { tag: "newsletter" }],
  [{ tag: "booking" }, { user_id: "robot" }],
  [{ tag: "booking" }, { user_id: "robot", tenant: "acme" }],
  [{ user_id: "7" }, { tenant: "42" }],
])("%j with %j reads by the narrower label", async (rare, common) => {
  const { world, client, cheaply } = await crowded(rare, common);
  const labels = { ...rare, ...common };
  const first = await cheaply(() => client.list({ ...labels, limit: 3 }));
  const second = await cheaply(() => client.list({ ...labels, limit: 3, cursor: first.next_cursor }));
  expect([...first.notifications, ...second.notifications].map(({ id }) => id)).toEqual([
    "n1207",
    "n1607",
    "n407",
    "n7",
    "n807",
  ]);
  expect(second.next_cursor).toBeNull();
  expect(await cheaply(() => client.pause(labels))).toBe(5);
  expect(await cheaply(() => client.resume(labels))).toBe(5);
  expect(await cheaply(() => client.pause({ id: "n8", ...common }))).toBe(1);

  await world.sql("UPDATE notifications SET next_fire_at = NULL");
  const dead = await cheaply(() => world.request(`/v1/dead-letters?${new URLSearchParams(labels)}`));
  expect((await dead.json()).dead_letters).toHaveLength(5);
  expect(await cheaply(() => client.cancel(labels))).toBe(5);
  expect(await world.sql("SELECT count(*) AS n FROM notifications")).toEqual([{ n: MANY - 5 }]);
});

test("a page of two common labels costs no more than the page", async () => {
  const labels = { tenant: "acme", tag: "newsletter" };
  const { client, cheaply } = await crowded({}, labels);
  expect((await cheaply(() => client.list({ ...labels, limit: 5 }))).notifications).toHaveLength(5);
});

test("several labels select just the rows that have them all, in either spelling of a number", async () => {
  const world = await createWorld();
  const rows = Array.from({ length: 300 }, (_, index) => ({
    id: `n${(index * 7919) % 1000}`,
    tenant: ["42", "42.0", "43"][index % 3],
    tag: `t${index % 4}`,
    user_id: `u${index % 5}`,
  }));
  await world.insert(...rows);
  const client = createClient(world.db);
  for (const labels of [{ tag: "t1" }, { user_id: "u2" }, { tag: "t3", user_id: "u0" }, { tag: "none" }]) {
    const matches = rows.filter(
      (row) => row.tenant !== "43" && Object.entries(labels).every(([name, key]) => row[name] === key),
    );
    const { notifications } = await client.list({ tenant: "42", ...labels, limit: 100 });
    expect(notifications.map(({ id }) => id)).toEqual(matches.map(({ id }) => id).sort());
  }
});
