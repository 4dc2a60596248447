// Values as people and their programs really give them.

import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/client.ts";
import { signIn } from "../console/visitor.ts";
import { call, cli } from "../operations/callers.ts";
import { createWorld, DAY, email, hook, MINUTE, slack, T0 } from "../support/world.ts";

const HOOK = JSON.stringify([hook()]);

describe("a key that was bound as a number", () => {
  async function setUp() {
    const world = await createWorld();
    const insert =
      "INSERT INTO notifications (id, tag, user_id, title, channels, next_fire_at) VALUES (?, ?, ?, 'Hi', ?, ?)";
    await world.sql(insert, 7, 9, 42, HOOK, T0 + DAY);
    await world.sql(insert, 8, 9, 42, JSON.stringify([hook("status/410")]), T0);
    await world.sql(insert, "other", "09", "420", HOOK, T0 + DAY);
    await world.tick();
    expect(await world.row("7.0")).toMatchObject({ tag: "9.0", user_id: "42.0" });
    return { world, client: createClient(world.db) };
  }

  test.each([
    [{ id: "7" }, 1],
    [{ tag: "9" }, 2],
    [{ user_id: "42" }, 2],
    [{ user_id: "420.0" }, 1],
  ])("is paused and cancelled by %j", async (selector, count) => {
    const { client } = await setUp();
    expect([await client.pause(selector), await client.cancel(selector)]).toEqual([count, count]);
  });

  test("is read, edited and erased, and stays as it was stored", async () => {
    const { world, client } = await setUp();
    expect(await client.update("7", { title: "New" })).toMatchObject({ id: "7.0", title: "New" });
    const replacement = { id: "7", title: "Again", user_id: "42", channels: [hook()], next_fire_at: T0 + DAY };
    expect(await client.replace(replacement)).toMatchObject({ id: "7.0", title: "Again", created: false });
    expect((await client.list({ user_id: "42" })).notifications).toHaveLength(2);
    expect(await client.eraseUser("42")).toEqual({ notifications: 2, delivery_records: 1 });
    expect([await world.rows(), await world.deliveryLog()]).toMatchObject([[{ id: "other" }], []]);
  });

  test("is found by the CLI and the console", async () => {
    const { world } = await setUp();
    expect((await cli(world, ["show", "8"])).out).toContain("http_410");
    expect((await cli(world, ["show"], { "user-id": "42" })).out).toMatch(/7\.0.*8\.0.*failed/s);
    const visitor = await signIn(world);
    for (const text of ["7", "9", "42"]) expect((await visitor.search(text)).text).toContain("7.0");
    expect((await visitor.timeline("7")).text).toContain("Scheduled");
    expect((await cli(world, ["replay", "8"], { tag: "9" })).out).toBe("1 dead letter replayed.");
  });
});

describe("a stored value", () => {
  test.each([
    ["body", "x'6869'"],
    ["occurrence_at", "'tomorrow'"],
    ["occurrence_at", "1e18"],
    ["prepared", "x'6869'"],
  ])("such as %s = %s is refused by name", async (column, value) => {
    const world = await createWorld();
    await world.insert({});
    const insert = `INSERT OR IGNORE INTO notifications (title, channels, ${column}) VALUES ('Hi', '${HOOK}', ${value})`;
    for (const statement of [insert, `UPDATE notifications SET ${column} = ${value}`]) {
      await expect(world.sql(statement)).rejects.toThrow(new RegExp(`notifications\\.[\\w ]*${column}`));
    }
  });

  const COLUMNS =
    `title body data channels recurrence timezone start_wall ends_at send_window expires_after_ms priority on_partial
    backoff tag user_id occurrence_at parent_id error_count last_error last_fired_at created_at updated_at`.split(
      /\s+/,
    );

  test.each(["x'6869'", "'[text'", "1e18", "-1.5"])(
    "of %s in any column where format version 1 took it fails no tick",
    async (value) => {
      const world = await createWorld();
      const [{ sql: checks }] = await world.sql("SELECT sql FROM sqlite_master WHERE name = 'duebell_check_update'");
      const series = { recurrence: "every 1m", channels: [hook(), slack(), email(), hook("status/500")] };
      await world.insert(
        ...COLUMNS.flatMap((tag) => [
          { id: tag, recurrence: null },
          { id: `${tag} series`, ...series },
        ]),
        { id: "good" },
      );
      const replaceChecks = (sql) =>
        world.db.batch(["DROP TRIGGER duebell_check_update", sql].map((text) => world.db.prepare(text)));
      await replaceChecks(checks.replace(/nullif\(NEW[^)]+\)/g, "NULL"));
      try {
        for (const column of COLUMNS) {
          const statement = `UPDATE notifications SET ${column} = ${value} WHERE id IN (?1, ?1 || ' series')`;
          await world
            .sql(statement, column)
            .catch((error) => expect(error.message).toContain(`notifications.${column}`));
        }
      } finally {
        await replaceChecks(checks);
      }
      await world.ticks(2);
      expect(world.events("tick.completed")).toHaveLength(2);
      expect(await world.row("good")).toBeUndefined();
      expect(JSON.stringify(world.receiver.events.filter(({ body }) => body.data.id === "body"))).not.toContain(
        "104,105",
      );
      expect(await world.row("occurrence_at")).toMatchObject({
        last_error: expect.stringMatching(/^occurrence_at:/),
        occurrence_at: null,
      });
    },
  );
});

test.each(["channels", "data"])("%s that an import has broken make a dead letter that names them", async (column) => {
  const world = await createWorld();
  await world.insert({ id: "a" }, {});
  await world.sql(`UPDATE notifications SET ${column} = ?, revision = 1 WHERE id = 'a'`, '[{"html":"two\nlines"}]');
  expect(await world.tick()).toMatchObject({ delivered: 1, dead_lettered: 1 });
  expect((await world.row("a")).last_error).toMatch(`${column}: is not`);
});

test("words are taken in any case and with spaces, and stored plainly", async () => {
  const world = await createWorld();
  const typed = {
    title: "Hi",
    priority: " High ",
    on_partial: "RETRY",
    channels: [{ type: " Email", to: "ada@example.com" }],
  };
  expect(await call(world, "/v1/notifications", typed)).toMatchObject({
    priority: "high",
    on_partial: "retry",
    channels: [email()],
  });
  expect(world.resend.emails).toHaveLength(1);
});

test.each(["0.1234567890123456789", "12345678.123456789012", "9007199254740993", "1e-400", "1.5"])(
  "%s in data reaches a webhook as it was written",
  async (number) => {
    const world = await createWorld();
    const bodies = [];
    world.onFetch = async (request, proceed) => bodies.push(await request.clone().text()) && proceed();
    await world.request("/v1/notifications", {
      method: "POST",
      body: `{"title":"Hi","channels":${HOOK},"data":[${number}]}`,
    });
    expect(bodies).toEqual([expect.stringContaining(`"data":[${number}]`)]);
  },
);

test("rules that never match are put off once they have had their time, and keep no other row out", async () => {
  const world = await createWorld({ settings: { TICK_LIMIT: 300 } });
  const recurrence = "FREQ=MINUTELY;BYSETPOS=2;BYHOUR=3";
  await world.insertMany(320, (index) => ({ recurrence, next_fire_at: T0 - (index + 1) * MINUTE }));
  await world.insert({ recurrence: "FREQ=DAILY;COUNT=365" }, { recurrence: null });
  const first = await world.tick();
  expect(first).toMatchObject({ delivered: 2, truncated: true });
  expect(first.dead_lettered).toBeLessThan(300);
  await world.tick();
  expect(await world.deadLetters()).toMatchObject(Array(320).fill({ reason: "invalid" }));
});

test("costly rules leave ordinary series their time", async () => {
  const world = await createWorld();
  const recurrence = `FREQ=YEARLY;BYMONTH=12;BYYEARDAY=${Array.from({ length: 100 }, (_, day) => day + 1)}`;
  await world.insertMany(500, (index) => ({ recurrence, next_fire_at: T0 - (index + 1) * MINUTE }));
  await world.insert({ id: "z", recurrence: "FREQ=DAILY" });
  expect(await world.tick()).toMatchObject({ delivered: 1 });
});
