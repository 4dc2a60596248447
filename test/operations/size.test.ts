import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { signIn } from "../console/visitor.ts";
import { PLACEMENT } from "../support/database.ts";
import { createWorld, DAY, T0 } from "../support/world.ts";
import { bury, cost } from "./dead-rows.ts";

async function crowded(count, labels = { tenant: "42", tag: "t" }, settings = {}) {
  const world = await createWorld({ settings });
  await world.insertMany(count, () => ({ ...labels, next_fire_at: T0 + DAY }));
  await world.insert({ id: "other", tenant: "other", next_fire_at: T0 + DAY });
  const paused = async () => (await world.sql("SELECT total(paused) AS n FROM notifications"))[0].n;
  return { world, paused, client: createClient(world.env.NOTIFICATIONS_DB, PLACEMENT) };
}

describe("cancelling, pausing and resuming go in steps", () => {
  test.each([[{ tag: "t" }], [{ tenant: "42" }], [{ tenant: "42", tag: "t" }]])("by %j", async (selector) => {
    const { world, client, paused } = await crowded(4500);
    const pausing = await cost(world, () => client.pause(selector));
    expect([pausing.result, pausing.calls, await paused()]).toEqual([4500, 5, 4500]);
    // What a step reads does not grow with what is left.
    expect(pausing.read / 4500).toBeLessThan(selector.tag && selector.tenant ? 70 : 30);
    expect([await client.resume(selector), await paused()]).toEqual([4500, 0]);
    expect([await client.cancel(selector), await world.rows()]).toMatchObject([4500, [{ id: "other" }]]);
  });

  test("a step that a series' leftovers have made smaller is not taken for the last", async () => {
    const { world, client } = await crowded(1500);
    await world.insert({ id: "a", tag: "t", recurrence: "@daily" });
    await world.insert({ id: "a@1", tag: "t", parent_id: "a" });
    await client.cancel({ tag: "t" });
    expect(await world.rows()).toHaveLength(1);
  });

  test("one that stops says how far it got, and the same call does the rest", async () => {
    const { world, client, paused } = await crowded(3500);
    let steps = 0;
    world.onD1 = (made, proceed) =>
      JSON.stringify(made).includes("SET paused") && ++steps % 3 === 0
        ? Promise.reject(new Error("out of disk"))
        : proceed();
    await expect(client.pause({ tag: "t" })).rejects.toMatchObject({ name: "Interrupted", changed: 2000 });
    expect([await client.pause({ tag: "t" }), await paused()]).toEqual([3500, 3500]);

    steps = 0;
    const response = await world.request("/v1/notifications?tag=t", { method: "PATCH", json: { paused: false } });
    expect(await response.json()).toMatchObject({
      status: 500,
      changed: 2000,
      detail: expect.stringContaining("2000 rows"),
    });
    expect(await world.sql("SELECT changed FROM duebell_actions")).toEqual([{ changed: 2000 }]);
    expect(world.events("request.failed")[0].reason).toContain("out of disk");
  });
});

test("the page of dead letters reads as much of 30,000 as of 3,000, and leads to the causes of older ones", async () => {
  const world = await createWorld();
  const visitor = await signIn(world);
  const reads = async () => {
    const paths = ["", "?tenant=acme", "?error_code=network", `?after_at=${T0 - 1100}`];
    const counts = [];
    for (const path of paths) counts.push((await cost(world, () => visitor.open(`/console/dead-letters${path}`))).read);
    return counts;
  };
  await bury(world, 1, { prefix: "old", code: "network", deadAt: T0 - DAY });
  await bury(world, 3000);
  await world.sql("UPDATE notifications SET tenant = 'acme'");
  const first = await visitor.open("/console/dead-letters");
  expect(first.text).toMatch(/counts at most 2,000 of the latest dead letters.*2,000\+ timeout/);
  expect((await first.follow("causes=1")).text).toMatch(/1,000\+ timeout.*1\+ network/);
  expect((await first.follow("replay?reason")).text).toContain("Replay 3,000 dead letters?");

  await bury(world, 27_000, { prefix: "more" });
  await world.sql("UPDATE notifications SET tenant = 'acme'");
  expect(Math.max(...(await reads()))).toBeLessThan(15_000);
});

test("plain SQL on a tenant's records, and stats, read only what they are about", async () => {
  const { world, client } = await crowded(0);
  await world.sql(`WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT 5000)
    INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, tag, tenant, outcome, attempted_at)
    SELECT n, n, '', 'delivered', 'g' || (n % 100), 't' || (n % 100), 'delivered', n FROM numbers`);
  const { meta, results } = await world.db.prepare("SELECT * FROM delivery_log WHERE tenant = ?").bind("t7").all();
  expect([results.length, meta.rows_read < 110]).toEqual([50, true]);
  for (const query of [{ tag: "g7" }, { tenant: "t7" }, { tag: "g7", tenant: "t7" }]) {
    const { result, read } = await cost(world, () => client.stats(query));
    expect([result.delivered, read < 300]).toEqual([50, true]);
  }
});
