import { env } from "cloudflare:workers";
import { is } from "drizzle-orm";
import { getTableConfig, SQLiteTable } from "drizzle-orm/sqlite-core";
import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import * as schema from "../../drizzle/schema.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, SECRET, slack, status, T0 } from "../support/world.ts";

describe("wrangler.toml", () => {
  const config = parse(env.WRANGLER_TOML);

  test("gives the schedule to one environment, and every other declares no crons", () => {
    expect(config).toMatchObject({ triggers: { crons: ["* * * * *"] }, vars: { SCHEDULER_ENABLED: "true" } });
    const others = Object.values(config.env);
    expect(others).not.toEqual([]);
    for (const other of others) {
      expect(other.triggers.crons).toEqual([]);
      expect(other.vars?.SCHEDULER_ENABLED).not.toBe("true");
    }
  });

  test("switches Workers Logs on", () => {
    expect(config.observability.enabled).toBe(true);
  });
});

describe("the migrations", () => {
  const statements = env.MIGRATIONS.flatMap(({ queries }) => queries).map((query) => query.replace(/--.*/g, "").trim());

  test("write triggers as the remote splitter needs them", () => {
    const triggers = statements.filter((statement) => /create trigger/i.test(statement));
    expect(triggers.length).toBeGreaterThan(5);
    for (const trigger of triggers) {
      expect(trigger.match(/\b(begin|end|case)\b/gi)).toEqual(["BEGIN", "END"]);
      expect(trigger).toMatch(/\nBEGIN\n[\s\S]*\nEND;?$/);
    }
    expect(env.MIGRATION_TEXT.match(/\r|^--.*(['"`;]|\b(begin|end|case)\b)/gim)).toBeNull();
  });

  test("build the tables of the drizzle schema, each WITHOUT ROWID", async () => {
    const world = await createWorld();
    for (const table of Object.values(schema).filter((value) => is(value, SQLiteTable))) {
      const { name, columns } = getTableConfig(table);
      const built = await world.sql(`PRAGMA table_xinfo(${name})`);
      expect(built.map((column) => column.name).sort()).toEqual(columns.map((column) => column.name).sort());
      await expect(world.sql(`SELECT rowid FROM ${name}`)).rejects.toThrow(/no such column/);
    }
  });
});

describe("settings", () => {
  test.each([undefined, "false", "yes"])(
    "with SCHEDULER_ENABLED = %s a tick says why and touches nothing",
    async (value) => {
      const world = await createWorld({ settings: { SCHEDULER_ENABLED: value } });
      await world.insert({});
      world.onD1 = () => expect.unreachable();
      expect(await world.tick()).toMatchObject({
        event: "tick.skipped",
        level: "info",
        reason: "disabled",
        cron: "* * * * *",
      });
      expect(world.fetches).toEqual([]);
    },
  );

  test.each([
    ["PLAN", "gold"],
    ["TICK_LIMIT", "many"],
    ["TICK_BUDGET_MS", "50s"],
    ["CHANNEL_TIMEOUT_MS", "0"],
    ["NOTIFICATIONS_DB", undefined],
  ])("%s = %s, which every send needs, fails the tick, by name", async (name, value) => {
    const world = await createWorld();
    world.env[name] = value;
    await expect(world.tick()).rejects.toThrow(`${name}: `);
    expect(world.logs).toMatchObject([{ event: "tick.failed", level: "error", reason: expect.stringContaining(name) }]);
  });

  test("may be written in TOML's own types", async () => {
    const world = await createWorld({ settings: { SCHEDULER_ENABLED: true, TICK_LIMIT: 2, PLAN: " Free " } });
    await world.insertMany(3, () => ({}));
    expect(await world.tick()).toMatchObject({ delivered: 2 });
  });
});

describe("logs", () => {
  test("a tick's summary has the contract's fields", async () => {
    const world = await createWorld();
    await world.insert({ next_fire_at: T0 - HOUR, channels: [hook(), hook("status/410")] });
    const counts = Object.fromEntries(
      ["duration_ms", "d1_queries", "rows_read", "rows_written"].map((name) => [name, expect.any(Number)]),
    );
    expect(await world.tick()).toMatchObject({
      ...{ event: "tick.completed", level: "info", tick: "2090-01-02T09:00:00.000Z", cron: "* * * * *" },
      ...{ claimed: 1, dead_lettered: 1, delivered: 1, failed: 1, deferred: 0, failures_by_code: { http_410: 1 } },
      ...{ truncated: false, oldest_due_ms: HOUR, ...counts },
    });
    const line = {
      notification_id: "n1",
      channel: "webhook",
      error_code: "http_410",
      delivery_key: expect.stringMatching(/^msg_/),
    };
    expect([...world.events("delivery.failed"), ...world.events("notification.dead_lettered")]).toMatchObject([
      line,
      line,
    ]);
  });

  test("hold no secret, text or address, and are capped", async () => {
    const world = await createWorld();
    world.onFetch = () => status(404, {}, "private answer");
    const channels = [hook("private-path"), email("private@example.com"), slack(), email("private")];
    await world.insertMany(300, (index) => ({
      id: String(index).padStart(255, "鐘"),
      title: "private",
      body: "private",
      channels,
    }));
    const summary = await world.tick();
    const text = JSON.stringify(world.logs);
    for (const hidden of ["private", SECRET, "xoxb", "re_test"]) expect(text).not.toContain(hidden);
    expect(new TextEncoder().encode(text).length).toBeLessThan(128 * 1024);
    expect(summary.lines_suppressed).toBeGreaterThan(800);
  });
});

describe("query plans", () => {
  test("an idle tick reads the same few rows however many are waiting", async () => {
    const world = await createWorld();
    await world.tick();
    const reads = [];
    for (const rows of [100, 5000]) {
      await world.insertMany(rows, (index) => ({
        next_fire_at: T0 + DAY,
        priority: ["high", "normal", "low"][index % 3],
      }));
      reads.push((await world.tick()).rows_read);
    }
    expect(reads[1]).toBe(reads[0]);
    expect(reads[0]).toBeLessThan(100);
  });

  test("no statement of a busy tick scans a table that grows", async () => {
    const world = await createWorld();
    const statements = new Map();
    world.onD1 = (call, proceed) => {
      for (const { sql, params } of call.statements) statements.set(sql, params);
      return proceed();
    };
    const channels = [hook(), email(), slack(), hook("status/404"), { ...hook("held"), secret: "NONE" }];
    await world.insertMany(3, () => ({ channels, recurrence: "every 1m", ends_at: T0 + MINUTE }));
    await world.insert({ recurrence: "every 1m", ends_at: T0 }, { recurrence: null, ends_at: null });
    await world.ticks(2);

    const steps = [];
    for (const [sql, params] of statements) {
      steps.push(...(await world.sql(`EXPLAIN QUERY PLAN ${sql}`, ...params)).map(({ detail }) => detail));
    }
    expect(steps).toContainEqual(
      expect.stringMatching(/notifications USING INDEX duebell_due \(is_item=\? AND rank=\? AND next_fire_at/),
    );
    expect(
      steps.filter((step) =>
        /^SCAN (notifications|own|other|send|known|duebell_(deliveries|lanes|sends))\b(?! VIRTUAL| USING (COVERING )?INDEX duebell_(line|lanes_to_serve|lanes_within|sends_without_row)\b)|AUTOMATIC/.test(
          step,
        ),
      ),
    ).toEqual([]);
  });
});
