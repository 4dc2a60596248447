import { describe, expect, test } from "vitest";
import { createWorld, email, HOUR, slack, T0 } from "../support/world.ts";
import { call, cli } from "./callers.ts";
import { bury, cost } from "./dead-rows.ts";
import { failing, ids } from "./helpers.ts";

const working = (_, proceed) => proceed();

describe("dead letters", () => {
  test("a replay sends only what is still owed, and a dry run sends nothing", async () => {
    const world = await createWorld();
    world.onFetch = failing("resend", 500);
    await world.insert({ id: "a", channels: [slack(), email()] }, { id: "later", next_fire_at: T0 + HOUR });
    await world.tick();
    world.onFetch = working;
    expect((await call(world, "/v1/dead-letters")).dead_letters).toMatchObject([
      { id: "a", reason: "partial", channels: [email()], occurrence_at: new Date(T0).toISOString() },
    ]);

    const replay = (json) => call(world, "/v1/dead-letters/replay", { ids: ["a", "later"], ...json });
    expect(await replay({ dry_run: true })).toMatchObject({ matched: 1, replayed: 0, dry_run: true });
    expect(await world.deadLetters()).toHaveLength(1);
    expect(await replay()).toMatchObject({ matched: 1, replayed: 1, remaining: 0 });
    await world.tick();
    expect([world.slack.messages.length, world.resend.emails.length]).toEqual([1, 1]);
    expect(await world.rows()).toMatchObject([{ id: "later", next_fire_at: T0 + HOUR }]);
  });

  test("pages give each once, newest first, and filters combine", async () => {
    const world = await createWorld();
    await bury(world, 30, { prefix: "é'" });
    await bury(world, 4, { prefix: "x", code: "network", tag: "t", deadAt: T0 });
    const seen = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await call(world, `/v1/dead-letters?limit=4${cursor && `&cursor=${cursor}`}`);
      seen.push(...page.dead_letters);
      cursor = page.next_cursor;
    }
    expect(ids(seen)).toEqual(ids(await world.sql("SELECT id FROM dead_letters ORDER BY dead_at DESC, id DESC")));

    const count = async (query) => (await call(world, `/v1/dead-letters?${query}`)).dead_letters.length;
    expect(await count("tag=t&error_code=network")).toBe(4);
    expect(await count("tag=t&error_code=timeout")).toBe(0);
    expect(await count(`since=${T0}`)).toBe(4);
    expect(await count("until=2090-01-02T09:00:00Z")).toBe(30);
    expect((await call(world, "/v1/dead-letters/causes")).causes).toMatchObject([
      { error_code: "timeout", count: 30, cure: expect.stringContaining("CHANNEL_TIMEOUT_MS") },
      { error_code: "network", count: 4 },
    ]);
  });

  test("a request that is empty, misspelt or malformed names its field and changes nothing", async () => {
    const world = await createWorld();
    await bury(world, 3);
    const refused = [
      [{}, "ids"],
      [{ ids: [] }, "ids"],
      [{ all: false, dry_run: false }, "ids"],
      [{ tag: "" }, "tag"],
      [{ tag: null }, "tag"],
      [{ all: true, dryrun: true }, "dryrun"],
      [{ all: true, dry_run: "true" }, "dry_run"],
      [{ reason: "boredom" }, "reason"],
      [{ since: 1798794000 }, "since"],
    ];
    for (const verb of ["replay", "discard"]) {
      for (const [json, field] of refused) {
        expect(await call(world, `/v1/dead-letters/${verb}`, json)).toMatchObject({ http: 400, field });
      }
      expect(await call(world, `/v1/dead-letters/${verb}?dry_run=true`, { all: true })).toMatchObject({ http: 400 });
    }
    for (const query of ["limit=0", "limit=1.5", "limit=x", "limit=201", "cursor=zz", "cursor=7b7d", "errorcode=x"]) {
      expect(await call(world, `/v1/dead-letters?${query}`)).toMatchObject({ http: 400, field: query.split("=")[0] });
    }
    expect(await world.deadLetters()).toHaveLength(3);
  });

  test("100,000 of them cost an idle tick nothing, page cheaply, and replay in bounded steps", {
    timeout: 240_000,
  }, async () => {
    const world = await createWorld();
    await bury(world, 100_000);
    await bury(world, 5, { prefix: "other", code: "network" });
    await world.ticks(21);
    const plain = await world.tick();
    world.env.ALERT_CHANNELS = JSON.stringify([slack()]);
    for (const alerting of [await world.tick(), await world.tick()]) {
      expect(alerting.rows_read).toBeLessThan(100);
      expect(alerting.d1_queries).toBeLessThanOrEqual(plain.d1_queries + 2);
    }
    expect(world.slack.messages).toEqual([]);

    const { next_cursor } = await call(world, `/v1/dead-letters?limit=10&until=${T0 - 10_000}`);
    expect((await cost(world, () => call(world, `/v1/dead-letters?limit=10&cursor=${next_cursor}`))).read).toBeLessThan(
      100,
    );
    expect((await cost(world, () => call(world, "/v1/dead-letters?notification_id=d5"))).read).toBeLessThan(100);
    expect((await cost(world, () => call(world, "/v1/dead-letters?tag=none"))).read).toBeLessThan(100);
    const one = await cost(world, () => call(world, "/v1/dead-letters/replay", { ids: ["other1"] }));
    expect(one.read).toBeLessThan(100);

    const first = await cost(world, () => call(world, "/v1/dead-letters/replay", { error_code: "timeout" }));
    expect(first.result).toMatchObject({ matched: 100_000, replayed: 25_000, remaining: 75_000 });
    expect(first.calls).toBe(29);
    expect(await cli(world, ["replay"], { "error-code": "timeout" })).toMatchObject({
      code: 0,
      out: "75000 dead letters replayed.",
    });
    expect(await world.deadLetters()).toHaveLength(4);
  });
});
