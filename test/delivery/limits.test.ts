import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { createWorker } from "../../src/worker.ts";
import { timeline } from "../console/helpers.ts";
import { PLACEMENT, tablesHolding } from "../support/database.ts";
import { listeningWorld } from "../support/feedback.ts";
import { DAY, email, HOUR, hook, MINUTE, status, T0 } from "../support/world.ts";

const WEEKLY = { topics: ["tips", "news"], most: 3, within: "7d" };
const tip = (more) => ({ topic: "tips", user_id: "u7", tenant: null, ...more });

async function limited(limit = {}, options = {}) {
  const world = await listeningWorld({ options: { limits: [{ ...WEEKLY, ...limit }], ...options } });
  return Object.assign(world, {
    client: createClient(world.db, PLACEMENT),
    sent: () => world.receiver.events.map(({ body }) => body.data.id).sort(),
    skipped: async () =>
      (await world.sql("SELECT notification_id FROM delivery_log WHERE error_code = 'limit' ORDER BY 1")).map(
        (record) => record.notification_id,
      ),
  });
}

test("of six that come due together, the three most urgent and oldest go, and the rest leave a record and an event", async () => {
  const world = await limited();
  await world.insertMany(6, (n) =>
    tip({ id: `${n}`, topic: n % 2 ? " News" : "tips", next_fire_at: T0 - n, priority: n === 0 ? "high" : "normal" }),
  );
  await world.tick();
  expect([world.sent(), await world.skipped(), await world.rows()]).toEqual([["0", "4", "5"], ["1", "2", "3"], []]);
  expect(world.told.filter(({ reason }) => reason === "limit")).toMatchObject(
    Array(3).fill({ type: "notification.skipped" }),
  );
});

test("the period slides, and a series goes on", async () => {
  const world = await limited();
  await world.insert(tip({ recurrence: "every 1d" }));
  for (let day = 0; day < 12; day++) await world.tick(T0 + day * DAY + day * MINUTE);
  expect(world.fetches.map(({ at }) => Math.floor((at - T0) / DAY))).toEqual([0, 1, 2, 7, 8, 9]);
});

test("a person is a tenant's user, or else the first address; other topics are free", async () => {
  const world = await limited({ most: 1 });
  const anonymous = (id, to) => tip({ id, user_id: null, channels: [email(to), hook()] });
  await world.insert(
    ...[tip({ id: "a", user_id: "7" }), tip({ id: "a2", user_id: "7.0", next_fire_at: T0 + 1 })],
    ...[tip({ id: "b", user_id: "7", tenant: "acme" }), tip({ id: "c" }), tip({ id: "d", topic: "receipts" })],
    ...[
      anonymous("e", "Ada <ADA@example.com>"),
      { ...anonymous("e2", ["ada@example.com", "x@example.com"]), next_fire_at: T0 + 1 },
    ],
    ...[anonymous("f", "bob@example.com"), tip({ id: "g", topic: null })],
  );
  await world.ticks(2);
  expect(await world.skipped()).toEqual(["a2", "e2"]);
});

test("every limit on a topic holds", async () => {
  const world = await limited({}, { limits: [WEEKLY, { topics: ["tips"], most: 1, within: "1d" }] });
  await world.insert(...[0, 1, 25, 50, 75].map((hours) => tip({ id: `${hours}`, next_fire_at: T0 + hours * HOUR })));
  for (const hours of [0, 1, 25, 50, 75]) await world.tick(T0 + hours * HOUR);
  expect(await world.skipped()).toEqual(["1", "75"]);
});

test("a retry keeps its place, and a replay for another destination needs none", async () => {
  const world = await limited({ most: 2 });
  await world.insert(
    tip({ id: "retried", channels: [hook("a")] }),
    tip({ id: "partial", channels: [hook("b"), email()] }),
  );
  world.onFetch = (request, proceed) => (request.url.includes("hooks") ? status(500) : proceed());
  await world.tick();
  await world.insert(tip({ id: "third" }));
  world.onFetch = (_, proceed) => proceed();
  await world.client.replay({ all: true });
  await world.ticks(2);
  expect([world.sent(), await world.skipped()]).toEqual([["partial", "retried"], ["third"]]);
});

test.each([
  ["is suppressed", { channels: [email("eve@example.com")] }],
  ["is skipped by prepare", { title: "Stale" }],
  ["fails for good", { channels: [hook("status/410")] }],
  ["expires", { channels: [hook("status/500")], expires_after_ms: 1000 }],
  ["is postponed", { title: "Later" }],
  ["is paused while it waits", { channels: [hook("status/500")], tag: "paused" }],
  ["is cancelled while it waits", { channels: [hook("status/500")], tag: "cancelled" }],
])("an occurrence that %s gives its place back", async (_, fields) => {
  const world = await limited(
    { most: 1 },
    { prepare: ({ title }) => ({ skip: title === "Stale", until: title === "Later" ? T0 + DAY : null }) },
  );
  await world.client.suppress({ address: "eve@example.com" });
  await world.insert(tip(fields));
  await world.tick();
  await world.client.cancel({ tag: "cancelled" });
  await world.client.pause({ tag: "paused" });
  await world.tick();
  await world.insert(tip({ id: "next" }));
  await world.tick();
  expect(world.sent()).toEqual(["next"]);
});

test("messages that a reader has unsubscribed from take no place from one that is due with them", async () => {
  const world = await limited();
  await world.client.suppress({ address: "ada@example.com", topic: "tips" });
  const channels = [email(), { ...hook(), fallback: "5m" }];
  await world.insertMany(3, (n) => tip({ id: `tip-${n}`, channels, next_fire_at: T0 - 1 }));
  await world.insert(tip({ id: "news", title: "News", topic: "news", channels }));
  expect(await timeline(world, "tip-0")).toMatch(/suppressed/);
  await world.tick();
  expect([world.resend.emails.map(({ subject }) => subject), world.sent(), await world.rows()]).toEqual([
    ["News"],
    [],
    [],
  ]);
  expect(
    await world.sql("SELECT channel, error_code, error FROM delivery_log WHERE notification_id = 'tip-0' ORDER BY 1"),
  ).toMatchObject([
    { channel: "email", error_code: "suppressed", error: "left out: ada@example.com (manual, for tips)" },
    { channel: "webhook", error_code: "not_needed" },
  ]);
  expect(world.told.filter(({ reason }) => reason === "suppressed")).toMatchObject(
    Array(3).fill({ destinations: [{ error_code: "suppressed" }, { error_code: "not_needed" }] }),
  );
});

test("a message takes no place if its last fallback would stand in for one that is suppressed", async () => {
  const world = await limited({ most: 1 });
  await world.client.suppress({ address: "ada@example.com", reason: "bounced" });
  await world.client.suppress({ address: "work@example.com", topic: "tips" });
  const channels = [email(), { ...email("work@example.com"), fallback: "2m" }, { ...hook(), fallback: "5m" }];
  await world.insert(tip({ channels, next_fire_at: T0 - 1 }), tip({ title: "News", topic: "news", channels }));
  await world.tick();
  expect(world.resend.emails).toMatchObject([{ subject: "News", to: "work@example.com" }]);
});

test("a message whose address has bounced takes a place if its fallback can reach the reader", async () => {
  const world = await limited({ most: 1 });
  await world.client.suppress({ address: "ada@example.com", reason: "bounced" });
  await world.insert(
    tip({ id: "a", channels: [email(), { ...hook(), fallback: "5m" }], next_fire_at: T0 - 1 }),
    tip({ id: "b" }),
  );
  await world.tick();
  expect([world.sent(), await world.skipped()]).toEqual([["a"], ["b"]]);
});

test("a dead letter that reached nobody needs a place when it is replayed", async () => {
  const world = await limited({ most: 1 });
  world.onFetch = () => status(410);
  await world.insert(tip({ id: "dead" }));
  await world.tick();
  world.onFetch = (_, proceed) => proceed();
  await world.insert(tip({ id: "next" }));
  await world.tick();
  await world.client.replay({ all: true });
  await world.ticks(2);
  expect([world.sent(), await world.skipped()]).toEqual([["next"], ["dead"]]);
});

test("the period counts from the delivery, however long that has waited", async () => {
  const world = await limited({ most: 1, within: "1h" });
  await world.insert(tip({ id: "late", backoff: "2h" }));
  world.onFetch = () => status(500);
  await world.tick();
  world.onFetch = (_, proceed) => proceed();
  for (const minutes of [90, 120, 170, 181]) {
    await world.insert(tip({ id: `at ${minutes}` }));
    await world.tick(T0 + minutes * MINUTE);
  }
  expect(world.sent()).toEqual(["at 181", "late"]);
});

test("a digest counts once", async () => {
  const world = await limited({ most: 2 });
  await world.insertMany(5, () => tip({ digest: "daily" }));
  await world.tick();
  await world.insert(tip({ id: "a" }), tip({ id: "b", next_fire_at: T0 + 1 }));
  await world.tick();
  expect([world.receiver.events.length, await world.skipped()]).toEqual([2, ["b"]]);
});

test("a run that takes the last place between another's read and its write wins", async () => {
  const world = await limited({ most: 1 });
  await world.insert(tip({ id: "a" }));
  let rival;
  world.onD1 = async (call, proceed) => {
    if (!rival && JSON.stringify(call).includes("INTO duebell_places")) {
      await world.insert(tip({ id: "b" }));
      rival = world.start((env) => world.worker.sendNow(["b"], env)).done;
      await rival;
    }
    return proceed();
  };
  await world.ticks(2);
  expect([world.sent(), await world.skipped()]).toEqual([["b"], ["a"]]);
});

test("places are exported, erased and pruned", async () => {
  const world = await limited();
  await world.insert(tip({ id: "a" }), tip({ id: "b", user_id: "u8" }));
  await world.tick();
  expect((await world.client.exportUser("u7")).counted).toEqual([
    { notification_id: "a", occurrence_at: new Date(T0), tenant: null, topic: "tips", accepted_at: expect.any(Date) },
  ]);
  await world.client.eraseUser("u7");
  expect(await tablesHolding(world, /u7/)).toEqual([]);
  await world.tick(T0 + 6 * DAY);
  expect(await tablesHolding(world, /u8/)).toContain("duebell_places");
  await world.tick(T0 + 8 * DAY);
  expect(await tablesHolding(world, /u8/)).not.toContain("duebell_places");
});

test("the console says that a row will be over its limit, and that it was", async () => {
  const world = await limited({ most: 1 });
  await world.insert(
    tip({ id: "a" }),
    tip({ id: "soon", next_fire_at: T0 + HOUR }),
    tip({ id: "later", next_fire_at: T0 + 8 * DAY }),
  );
  await world.tick();
  expect(await timeline(world, "soon")).toContain("Will not be sent: its recipient has reached the limit");
  expect(await timeline(world, "later")).toContain("It is sent in");
  await world.tick(T0 + HOUR);
  expect(await timeline(world, "soon")).toContain("had reached the limit for this topic");
});

test.each([
  [{ topics: [] }, "limits[0].topics"],
  [{ topics: "tips" }, "limits[0].topics"],
  [{ most: 0 }, "limits[0].most"],
  [{ within: "a week" }, "limits[0].within"],
  [{ per: "7d" }, "limits[0].per"],
])("the limit %j fails the deploy", (bad, field) => {
  expect(() => createWorker({ limits: [{ ...WEEKLY, ...bad }] })).toThrow(field);
});

test("a row that is resumed needs a place again, if another has taken one meanwhile", async () => {
  const world = await limited({ most: 1 });
  world.onFetch = () => status(500);
  await world.insert(tip({ id: "paused" }));
  await world.tick();
  world.onFetch = (_, proceed) => proceed();
  await world.client.pause({ id: "paused" });
  await world.insert(tip({ id: "next" }));
  await world.tick();
  await world.client.resume({ id: "paused" });
  await world.ticks(2);
  expect([world.sent(), await world.skipped()]).toEqual([["next"], ["paused"]]);
});

test("one a day lets a daily series through, although its provider takes a moment", async () => {
  const world = await limited(
    { most: 1, within: "1d" },
    { prepare: () => new Promise((done) => setTimeout(done, 300)) },
  );
  await world.insert(tip({ recurrence: "0 9 * * *" }));
  for (let day = 0; day < 4; day++) await world.tick(T0 + day * DAY);
  expect(world.sent()).toHaveLength(4);
});
