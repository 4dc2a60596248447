import { createExecutionContext } from "cloudflare:test";
import { drizzle } from "drizzle-orm/d1";
import { expect, test } from "vitest";
import { withPrefix } from "../../drizzle/prefix.ts";
import { createClient, createDrizzleStatements, createStatements } from "../../src/client/index.ts";
import { createWorker } from "../../src/package.ts";
import { createSchema } from "../../src/schema.ts";
import { createTestQueue } from "../../src/testing/index.ts";
import { appRows, createApp, db, MAIL, OPTIONS, UNTOUCHED } from "./app.ts";

const tablePrefix = "duebell_";

test("each way of writing takes the prefix, and leaves the app's table alone", async () => {
  const { duebell, queue } = await createApp({});
  const orm = drizzle(db);
  const mail = (id) => ({ ...MAIL, id, title: `${id} in notifications` });
  await duebell.client(queue.env).schedule(mail("a"));
  await db.batch(duebell.statements(queue.env).schedule(mail("b")));
  await createClient(db, { tablePrefix }).schedule(mail("c"));
  await db.batch(createStatements(db, { tablePrefix }).schedule(mail("d")));
  await orm.batch(createDrizzleStatements(orm, { tablePrefix }).schedule(mail("e")));
  const schema = createSchema({ tablePrefix });
  await orm.insert(schema.notifications).values({ ...mail("f"), next_fire_at: queue.now });
  await orm.batch(duebell.drizzleStatements(queue.env, orm).schedule(mail("g")));
  await orm.insert(duebell.schema.notifications).values({ ...mail("h"), next_fire_at: queue.now });
  await new (duebell.entrypoint())(createExecutionContext(), queue.env).schedule({
    ...mail("i"),
    next_fire_at: queue.now + 30_000,
  });
  await db
    .prepare(`INSERT INTO ${duebell.tables.notifications} (title, channels) VALUES (?, ?)`)
    .bind(mail("j").title, JSON.stringify(MAIL.channels))
    .run();
  await queue.advance("2m");

  expect(queue.emails.map(({ subject }) => subject).sort()).toEqual([..."abcdefghij"].map((id) => mail(id).title));
  expect(await orm.select().from(schema.deliveryLog)).toHaveLength(10);
  expect([await orm.select().from(schema.deadLetters), await orm.select().from(schema.heldDestinations)]).toEqual([
    [],
    [],
  ]);
  expect(await appRows()).toEqual(UNTOUCHED);
});

const WRITES = [
  ["schedule", { ...MAIL, id: "2" }],
  ["scheduleMany", [{ ...MAIL, id: "2" }]],
  ["replace", MAIL],
  ["reschedule", "1", 4e12],
  ["cancel", { id: "1" }],
  ["pause", { tag: "t" }],
  ["resume", { user_id: "u" }],
  ["suppress", { address: "ada@example.com" }],
  ["eraseUser", "u"],
  ["pauseTenant", "acme"],
];

test.each([undefined, "other_"])("with the prefix %s in place of the right one, everything fails", async (wrong) => {
  const { queue } = await createApp({});
  const [options, orm] = [{ tablePrefix: wrong }, drizzle(db)];
  for (const [method, ...args] of WRITES) {
    await expect(createClient(db, options)[method](...args)).rejects.toThrow("check that tablePrefix");
    await expect(db.batch(createStatements(db, options)[method](...args))).rejects.toThrow("no such table");
    await expect(orm.batch(createDrizzleStatements(orm, options)[method](...args))).rejects.toThrow("no such table");
  }
  const worker = createWorker({ ...OPTIONS, ...options });
  const tick = (env) => worker.scheduled({ scheduledTime: queue.now, cron: "* * * * *" }, env);
  await expect(queue.run(tick)).rejects.toThrow("check that tablePrefix");
  await expect(createTestQueue(worker, { DB: db })).rejects.toThrow("duebell's table is duebell_notifications");
  expect(await appRows()).toEqual(UNTOUCHED);
});

test("doctor finds every prefixed table", async () => {
  const { queue } = await createApp({});
  const answer = await queue.fetch("/_duebell/v1/diagnosis", {
    headers: { authorization: `Bearer ${queue.env.API_TOKEN}` },
  });
  expect((await answer.json()).checks[0]).toMatchObject({ name: "migrations", result: "ok" });
});

test("the Worker's own client knows its channels and its settings", async () => {
  const sms = { type: "sms", address: ({ to }) => to, send() {} };
  const { duebell, queue } = await createApp(
    {},
    { options: { channels: [sms] }, settings: { WEBHOOK_ALLOWED_HOSTS: "a.example" } },
  );
  await duebell.client(queue.env).schedule({ title: "Hi", channels: [{ type: "sms", to: "+15550100" }] });
  const elsewhere = { title: "Hi", channels: [{ type: "webhook", url: "https://b.example/" }] };
  expect(() => duebell.statements(queue.env).schedule(elsewhere)).toThrow("channels[0].url");
  await queue.run((env, ctx) => duebell.client(env, ctx).schedule(MAIL));
  expect(queue.emails).toHaveLength(1);
});

test("names in quoted text and in comments get no prefix", () => {
  expect(withPrefix("SELECT 'it''s notifications', my_notifications FROM `notifications` -- dead_letters", "x_")).toBe(
    "SELECT 'it''s notifications', my_notifications FROM `x_notifications` -- dead_letters",
  );
});

test.each([
  { tablePrefix: "a b" },
  { tablePrefix: "1_" },
  { tablePrefix: "x; DROP TABLE y; --" },
  { basePath: "https://example.com/x" },
  { basePath: "/a/../b" },
  { database: "DB" },
])("%j is refused by name", (options) => {
  expect(() => createWorker(options)).toThrow(Object.keys(options)[0]);
});
