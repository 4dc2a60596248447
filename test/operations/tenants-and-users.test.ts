import { describe, expect, test } from "vitest";
import { createClient, createStatements } from "../../src/client/index.ts";
import { PLACEMENT } from "../support/database.ts";
import { listeningWorld, report } from "../support/feedback.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";

const clientOf = (world) => createClient(world.db, PLACEMENT);
const sent = (world) => world.receiver.events.map(({ body }) => body.data.id).sort();

describe("a tenant's standing pause", () => {
  test("covers later rows, series and items, leaves each row's own pause alone, and spares other tenants", async () => {
    const world = await listeningWorld();
    const client = clientOf(world);
    await world.insert({ id: "own", tenant: "42", paused: 1 }, { id: "series", tenant: "42", recurrence: "0 * * * *" });
    expect([await client.pauseTenant("42"), await client.pauseTenant("42")]).toEqual([true, false]);
    await world.insert(
      { id: "later", tenant: "42.0" },
      { id: "item", tenant: "42", digest: "d" },
      { id: "other", tenant: "43" },
    );
    await world.tick();
    await world.sql("UPDATE notifications SET title = 'Edited'");
    await world.tick(T0 + 2 * HOUR + MINUTE);
    expect(sent(world)).toEqual(["other"]);
    expect(await client.get("later")).toMatchObject({ state: "paused", paused: false });
    expect((await world.tick()).rows_written).toBeLessThan(12);
    await expect(client.send("later")).rejects.toThrow("its tenant is");

    expect([await client.resumeTenant("42"), await client.resumeTenant("42")]).toEqual([true, false]);
    await world.tick();
    expect(sent(world).map((id) => id.split(":")[0])).toEqual(["digest", "later", "other"]);
    expect(await world.rows()).toMatchObject([
      { id: "own", paused: 1 },
      { id: "series", next_fire_at: T0 + 3 * HOUR },
    ]);
    expect((await client.pausedTenants()).tenants).toEqual([]);
  });

  test("takes 2,500 waiting rows out of line, does not count the pause against MAX_WAIT, and sends each once", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: undefined } });
    await world.insertMany(2500, (n) => ({ tenant: "acme", channels: [email(`u${n}@example.com`)] }));
    await world.tick();
    await clientOf(world).pauseTenant("acme");
    world.env.RESEND_API_KEY = "re_test";
    await world.ticks(2);
    await world.tick(T0 + 3 * DAY);
    expect(world.resend.emails).toEqual([]);
    await clientOf(world).resumeTenant("acme");
    await world.ticks(2);
    expect([new Set(world.resend.emails.map(({ to }) => to)).size, world.resend.emails.length]).toEqual([2500, 2500]);
  });

  test.each(["pauseTenant", "resumeTenant"])("%s wins over a planner that has read the row already", async (name) => {
    const world = await createWorld();
    await world.insert({ id: "a", tenant: "acme" });
    if (name === "resumeTenant") await clientOf(world).pauseTenant("acme");
    let isDone = false;
    world.onD1 = async (made, proceed) => {
      if (!isDone && JSON.stringify(made).includes("as_read")) isDone = await clientOf(world)[name]("acme");
      return proceed();
    };
    await world.ticks(2);
    expect([isDone, sent(world)]).toEqual([true, name === "pauseTenant" ? [] : ["a"]]);
  });

  test("a retry keeps its time and its key, and the app still hears of outcomes", async () => {
    const world = await listeningWorld();
    world.onFetch = () => status(500);
    await world.insert({ id: "a", tenant: "acme", backoff: "1h" });
    await world.tick();
    world.onFetch = (_, proceed) => proceed();
    await world.sql(`INSERT INTO notifications (id, title, channels, tenant, tag, event)
      VALUES ('e', 't', '[{"type":"duebell.outcomes","to":"hook"}]', 'acme', 'duebell.outcomes', '{"type":"x"}')`);
    await world.db.batch(createStatements(world.db, PLACEMENT).pauseTenant("acme"));
    expect((await world.stateOf("e")).state).not.toBe("paused");
    await world.db.batch(createStatements(world.db, PLACEMENT).resumeTenant("acme"));
    await world.tick();
    expect(sent(world)).toEqual([]);
    await world.tick(T0 + HOUR);
    expect(world.receiver.events.map(({ id }) => id)).toEqual([(await world.deliveryLog())[0].delivery_key]);
  });

  test("a resuming that stops is shown, and can be finished", async () => {
    const world = await createWorld();
    await clientOf(world).pauseTenant("acme");
    await world.insertMany(1200, () => ({ tenant: "acme", channels: [email()] }));
    await world.tick();
    let steps = 0;
    world.onD1 = (_, proceed) => (++steps === 2 ? Promise.reject(new Error("out of disk")) : proceed());
    const client = createClient(world.env.NOTIFICATIONS_DB, PLACEMENT);
    await expect(client.resumeTenant("acme")).rejects.toMatchObject({ changed: 1000 });
    expect((await client.pausedTenants()).tenants).toMatchObject([{ tenant: "acme", resuming: true }]);
    await client.resumeTenant("acme");
    await world.tick();
    expect([world.resend.emails.length, (await client.pausedTenants()).tenants]).toEqual([1200, []]);
  });
});

test("stats count each occurrence once, whatever its destinations, digest or resends", async () => {
  const world = await listeningWorld({ settings: { KEEP_SENT_DAYS: 1 } });
  const client = clientOf(world);
  await client.suppress({ address: "no@example.com" });
  const rows = [
    { id: "both", channels: [email(), slack(), { ...hook(), fallback: "1h" }] },
    { id: "bounces", channels: [email("gone@example.com")] },
    { id: "skipped", channels: [email("no@example.com")] },
    { id: "dead", channels: [hook("status/410"), email("no@example.com")] },
    { id: "later", next_fire_at: T0 + DAY },
    { id: "cancelled", next_fire_at: T0 + DAY },
    { id: "item1", digest: "d" },
    { id: "item2", digest: "d" },
    { id: "dead-item", digest: "d", channels: [hook("status/410")] },
  ];
  await world.insert(...rows.map((row) => ({ tag: "t", tenant: "acme", topic: "news", ...row })), { tag: "t" });
  await world.tick();
  await client.cancel({ id: "cancelled" });
  await client.resend("both");
  await report(
    world,
    world.resend.emails.find(({ to }) => to === "gone@example.com"),
    "bounced",
  );
  await world.tick();
  const expected = { pending: 1, dead: 2, delivered: 4, skipped: 1, cancelled: 1, bounced: 1 };
  expect([await client.stats({ tenant: "acme" }), await client.stats({ tenant: "acme", tag: "t" })]).toEqual([
    expected,
    expected,
  ]);
  expect(await client.stats({ tag: "t" })).toEqual({ ...expected, delivered: 5 });
  await expect(client.stats({})).rejects.toThrow("give a tag or a tenant");

  const { deliveries } = await client.deliveries({ tenant: "acme" });
  expect(new Set(deliveries.map(({ topic }) => topic))).toEqual(new Set(["news"]));
  expect(
    deliveries
      .filter(({ notification_id }) => ["bounces", "cancelled"].includes(notification_id))
      .map(({ title }) => title)
      .sort(),
  ).toEqual(["Hello", "Hello", null]);
});

test("a user is exported and erased within one tenant, or in all", async () => {
  const world = await createWorld({ settings: { KEEP_SENT_DAYS: 1 } });
  const client = clientOf(world);
  for (const tenant of ["acme", "globex"]) {
    const theirs = { user_id: "7", tenant, channels: [email(`ada@${tenant}.example`)] };
    await world.insert(
      { id: `${tenant}-sent`, ...theirs, data: { n: 1 } },
      { id: `${tenant}-later`, ...theirs, next_fire_at: T0 + DAY },
    );
  }
  await world.insert({ user_id: "8", tenant: "acme" });
  await world.tick();
  for (const tenant of ["acme", "globex"]) await client.suppress({ address: `ada@${tenant}.example`, topic: "news" });

  const exported = await client.exportUser("7", { tenant: "acme" });
  expect(exported).toMatchObject({
    notifications: [{ id: "acme-later" }],
    deliveries: [{ notification_id: "acme-sent" }],
    sent: [{ id: "acme-sent", data: { n: 1 }, sent_at: expect.any(Date) }],
    suppressions: [{ address: "ada@acme.example" }],
  });
  expect(JSON.stringify(exported)).not.toContain("globex");

  expect(await client.eraseUser("7", { tenant: "acme" })).toEqual({ notifications: 1, delivery_records: 1 });
  const left = JSON.stringify(await client.exportUser("7"));
  expect([left.includes("acme"), left.match(/globex-\w+/g)]).toEqual([
    false,
    ["globex-later", "globex-sent", "globex-sent"],
  ]);
  await expect(client.eraseUser("7", { tenant: undefined })).rejects.toThrow("is undefined");
});

test("an export has the suppressions of recipients in cc and bcc", async () => {
  const world = await createWorld({ settings: { KEEP_SENT_DAYS: 1 } });
  const client = clientOf(world);
  await world.insert(
    { user_id: "7", channels: [{ ...email(), cc: "Cy <Cy@example.com>" }] },
    { user_id: "7", channels: [{ ...email(), bcc: ["di@example.com"] }], next_fire_at: T0 + DAY },
  );
  await world.tick();
  for (const name of ["cy", "di", "eve"]) await client.suppress({ address: `${name}@example.com` });
  const { suppressions } = await client.exportUser("7");
  expect(suppressions.map(({ address }) => address).sort()).toEqual(["cy@example.com", "di@example.com"]);
});
