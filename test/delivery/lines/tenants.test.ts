import { describe, expect, test } from "vitest";
import { createWorld, email, HOUR, hook, MINUTE, SECOND, slack, status, T0 } from "../../support/world.ts";
import { withLatency } from "../traffic.ts";
import { texts } from "./helpers.ts";

const mail = (tenant, index) => ({ title: tenant, tenant, channels: [email(`${index}@example.com`)] });
const posts = (tenant, count, more) =>
  Array.from({ length: count }, (_, index) => ({
    ...{ title: `${tenant}${index}`, tenant, channels: [slack()], next_fire_at: T0 - 100 + index, priority: "normal" },
    ...more,
  }));

describe("on a lane", () => {
  test("rows go by priority, then tenants take turns, and a tenant's rows go by age", async () => {
    const world = await createWorld();
    await world.insert(...posts("a", 4), ...posts("b", 2), ...posts(null, 2), ...posts("z", 2, { priority: "high" }));
    await world.insert(...posts("c", 1, { priority: "low" }));
    await world.tick();
    expect(texts(world).join(" ")).toBe("z0 z1 null0 a0 b0 null1 a1 b1 a2 a3 c0");
  });

  test("the turns go on from tick to tick", async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: 2 } });
    await world.insert(...["a", "b", "c", "d", "e"].flatMap((tenant) => posts(tenant, 2)));
    await world.ticks(5);
    expect(texts(world).join(" ")).toBe("a0 b0 c0 d0 e0 a1 b1 c1 d1 e1");
  });

  test("one tenant's e-mail behind another's 30,000 is among the first thousand once it has been planned", {
    timeout: 120_000,
  }, async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: 1000 } });
    await world.insertMany(30_000, (index) => ({ ...mail("large", index), next_fire_at: T0 - MINUTE }));
    await world.insert(mail("small", 0));
    await world.ticks(2);
    expect(world.resend.emails.map(({ subject }) => subject)).toContain("small");
  });

  test("2,000 tenants' e-mails fill batches, at no more than twice the reads of one tenant's", async () => {
    const ticks = [];
    for (const tenantOf of [() => "one", (index) => `tenant${index}`]) {
      const world = await createWorld();
      await world.insertMany(2000, (index) => mail(tenantOf(index), index));
      ticks.push({ ...(await world.tick()), requests: world.fetches.length });
    }
    const [one, many] = ticks;
    expect([many.delivered, many.requests]).toEqual([2000, 20]);
    expect(many.rows_read).toBeLessThanOrEqual(2 * one.rows_read);
  });

  test("no low row goes while TICK_LIMIT keeps a normal one back", async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: 400 } });
    const priorityOf = (index) => (index < 300 ? "low" : "normal");
    await world.insertMany(1300, (index) => ({
      ...mail(null, index),
      title: priorityOf(index),
      priority: priorityOf(index),
    }));
    await world.ticks(4);
    expect(world.resend.emails.map(({ subject }) => subject)).toEqual([
      ...Array(1000).fill("normal"),
      ...Array(300).fill("low"),
    ]);
  });

  test("rows stop when their window closes, in the middle of a tick", async () => {
    const world = await createWorld();
    await world.insert(...posts("a", 40, { send_window: "08:00-09:00" }));
    await world.tick(T0 + 40 * SECOND);
    expect(world.fetches.length).toBeGreaterThan(15);
    expect(world.fetches.at(-1).at).toBeLessThan(T0 + MINUTE);
    await world.tick();
    expect(await world.sql("SELECT DISTINCT state FROM duebell_status")).toEqual([{ state: "outside_window" }]);
  });
});

describe("a tenant's webhooks", () => {
  test.each([
    ["failed", () => status(503)],
    ["answered 429", () => status(429, { "retry-after": "3600" })],
  ])("that have %s for hours keep no other tenant of the host waiting", async (_, answer) => {
    const world = await createWorld();
    world.onFetch = (request, proceed) => (request.url.endsWith("broken") ? answer() : proceed());
    await world.insertMany(20, () => ({ tenant: "a", channels: [hook("broken")] }));
    await world.ticks(3);
    await world.tick(T0 + 3 * HOUR);
    for (const tenant of ["b", null, "c"]) {
      await world.insert({ tenant });
      expect(await world.tick()).toMatchObject({ delivered: 1 });
    }
  });

  test("keep to the host's limit on connections together with the others'", async () => {
    const world = await createWorld();
    const peak = withLatency(world, 100);
    await world.insertMany(60, (index) => ({ tenant: `t${index}`, channels: [hook("x", "hung.example.com")] }));
    await world.insertMany(20, () => ({}));
    await world.tick();
    expect(peak.hung).toBeLessThanOrEqual(5);
    expect(world.receiver.events).toHaveLength(20);
  });
});

test("a tenant is inherited by leftovers and events, is in the views, and keeps its items to itself", async () => {
  const events = [];
  const world = await createWorld({ options: { onOutcome: (event) => void events.push(event) } });
  await world.insert({ id: "s", tenant: "a", recurrence: "every 1h", channels: [hook("status/410")] });
  await world.insert(...["a", "a", "b", null].map((tenant) => ({ tenant, digest: "news", channels: [email()] })));
  await world.tick();
  expect(world.resend.emails).toHaveLength(3);
  expect(await world.deadLetters()).toMatchObject([{ notification_id: "s", tenant: "a" }]);
  expect(await world.sql("SELECT DISTINCT tenant FROM duebell_status")).toEqual([{ tenant: "a" }]);
  expect(await world.sql("SELECT DISTINCT tenant FROM delivery_log WHERE channel = 'email' ORDER BY 1")).toEqual(
    [null, "a", "b"].map((tenant) => ({ tenant })),
  );
  expect(new Set(events.map(({ tenant }) => tenant))).toEqual(new Set(["a", "b", null]));
});
