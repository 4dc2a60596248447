import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { unsubscribeLink } from "../../src/testing/providers/resend/events.ts";
import { visit } from "../console/visitor.ts";
import { PLACEMENT } from "../support/database.ts";
import { FEEDBACK, report } from "../support/feedback.ts";
import { createWorld, DAY, email, hook, T0 } from "../support/world.ts";

test("a reader who unsubscribes from one tenant's offers still gets another's, and a bounce stops both", async () => {
  const world = await createWorld({ settings: FEEDBACK });
  const offers = async () => {
    await world.insert(
      ...["acme", "globex"].map((tenant) => ({ title: tenant, tenant, topic: "offers", channels: [email()] })),
    );
    await world.tick();
    return world.resend.emails.map(({ subject }) => subject);
  };
  await offers();
  await visit(world).post(new URL(unsubscribeLink(world.resend.emails[0])).pathname, {});
  expect(await offers()).toEqual(["acme", "globex", "globex"]);
  await report(world, world.resend.emails[1], "bounced");
  expect(await offers()).toHaveLength(3);
  expect(await world.sql("SELECT tenant, topic FROM duebell_suppressions ORDER BY 1")).toEqual([
    { tenant: "", topic: "" },
    { tenant: "acme", topic: "offers" },
  ]);
  expect(await createClient(world.db).unsuppress({ address: "ada@example.com", topic: "offers" })).toBe(false);
});

test("one call pauses, resumes or cancels a tenant's rows, and leaves its outcome events", async () => {
  const world = await createWorld({ options: { onOutcome: () => Promise.reject(new Error("later")) } });
  await world.insert(
    { tenant: "acme" },
    ...["acme", "acme", "globex"].map((tenant) => ({ tenant, next_fire_at: T0 + DAY })),
  );
  await world.tick();
  const call = async (method, json) => (await world.request("/v1/notifications?tenant=acme", { method, json })).json();
  expect([
    await call("PATCH", { paused: true }),
    await world.sql("SELECT 1 FROM notifications WHERE paused"),
  ]).toMatchObject([{ matched: 2 }, { length: 2 }]);
  expect([await call("PATCH", { paused: false }), await call("DELETE")]).toEqual([{ matched: 2 }, { deleted: 2 }]);
  expect((await world.rows()).map(({ tag, tenant }) => tag ?? tenant)).toEqual(["duebell.outcomes", "globex"]);
});

describe("deliveries", () => {
  test.each(["tenant", "user_id"])("pages by %s, newest first, at a cost that does not grow", async (field) => {
    const world = await createWorld({ options: { onOutcome() {} } });
    for (const tick of [0, 1, 2]) {
      await world.insertMany(200, (index) => ({ id: `${tick}-${index}`, [field]: index % 2 ? "42" : "42.0" }));
      await world.tick();
    }
    const [seen, reads] = [[], []];
    world.onD1 = async (_, proceed) => {
      const results = await proceed();
      reads.push([results].flat().reduce((sum, { meta }) => sum + meta.rows_read, 0));
      return results;
    };
    const client = createClient(world.env.NOTIFICATIONS_DB, PLACEMENT);
    for (let cursor; cursor !== null; ) {
      const page = await client.deliveries({ [field]: "42", limit: 25, cursor });
      seen.push(...page.deliveries.map(({ notification_id }) => notification_id));
      cursor = page.next_cursor;
    }
    expect([new Set(seen).size, seen.map((id) => id[0]).join("")]).toEqual([
      600,
      ["2", "1", "0"].map((one) => one.repeat(200)).join(""),
    ]);
    expect(Math.max(...reads)).toBeLessThan(field === "tenant" ? 300 : 700);
  });

  test.each([[{}], [{ tenant: undefined }], [{ tenant: "a", cursor: "zz" }]])("refuses %j", async (query) => {
    const { db } = await createWorld();
    await expect(createClient(db).deliveries(query)).rejects.toMatchObject({ name: "InvalidInput" });
  });
});

describe("payload: data", () => {
  const channels = [{ ...hook(), payload: "data" }];

  test("makes the stored text the whole body", async () => {
    const world = await createWorld();
    const data = '{ "id": 12345678901234567890,\n"name": "\\u00e9é" }';
    const bodies = [];
    world.onFetch = async (request, proceed) => bodies.push(await request.clone().text()) && proceed();
    await world.insert({ data, channels });
    expect([(await world.tick()).delivered, bodies]).toEqual([1, [data]]);
  });

  test.each([[{}], [{ data: {}, digest: "d" }]])("is invalid on a row with %j", async (fields) => {
    const world = await createWorld();
    await expect(createClient(world.db).schedule({ title: "a", channels, ...fields })).rejects.toMatchObject({
      field: "channels[0].payload",
    });
    await world.insert({ channels, ...fields });
    await world.tick();
    expect([await world.deadLetters(), world.fetches]).toMatchObject([[{ reason: "invalid" }], []]);
  });
});

test("scheduling a delivered id again says that nothing will be sent, unless it has a new destination or time", async () => {
  const world = await createWorld();
  const client = createClient(world.db);
  const row = (id, more) => ({ id, title: "Hello", channels: [email("ADA@example.com")], next_fire_at: T0, ...more });
  await client.scheduleMany(["a", "b", "c", "d"].map((id) => row(id)));
  await world.tick();
  expect(await client.schedule(row("a"))).toMatchObject({ created: false, already_delivered: true });
  const receipts = await client.scheduleMany([
    row("b"),
    row("c", { channels: [email(), hook()] }),
    row("d", { next_fire_at: T0 + 1 }),
  ]);
  expect(receipts.map(({ created }) => created)).toEqual([false, true, true]);
  expect((await world.tick()).delivered).toBe(2);
});

test("a client that knows only a custom channel's type tells its addresses apart", async () => {
  const push = { type: "push", parse: (entry) => entry, address: ({ token }) => token, send: () => {} };
  const world = await createWorld({ options: { channels: [push] }, settings: { KEEP_SENT_DAYS: "1" } });
  const client = createClient(world.db, { customTypes: ["push"] });
  const row = (id, ...tokens) => ({
    id,
    title: "Hi",
    next_fire_at: T0,
    channels: tokens.map((token) => ({ type: "push", token })),
  });
  await client.scheduleMany([row("p", "a", "b"), row("q", "a")]);
  await world.tick();
  expect((await client.scheduleMany([row("p", "z"), row("q", "a")])).map(({ created }) => created)).toEqual([
    true,
    false,
  ]);
  expect((await client.resend("p", { destination: "b" })).channels).toEqual([{ type: "push", token: "b" }]);
});
