import { describe, expect, test } from "vitest";
import runbook from "../../docs/runbook.md?raw";
import { operationsDescriptions } from "../../src/api/operations.ts";
import { FINDINGS } from "../../src/monitoring/health/finding.ts";
import { cureFor } from "../../src/notification/cures.ts";
import logSource from "../../src/runtime/log.ts?raw";
import { missingSchema } from "../../src/store/monitoring/missing-schema.ts";
import { createWorld, email, HOUR, hang, hook, SECRET, slack, status, T0 } from "../support/world.ts";
import { call, cli } from "./callers.ts";
import { bury, cost } from "./dead-rows.ts";

const failing = (part, code) => (request, proceed) => (request.url.includes(part) ? status(code) : proceed());
const working = (_, proceed) => proceed();
const ids = (rows) => rows.map(({ id }) => id);

test("every route but /health needs the token, and all are in the OpenAPI document", async () => {
  const world = await createWorld();
  const { paths } = await call(world, "/openapi.json");
  for (const { method, path } of operationsDescriptions) {
    const response = await world.request(path, { method: method.toUpperCase(), headers: { authorization: "" } });
    expect([path, response.status]).toEqual([path, path === "/health" ? 503 : 401]);
    expect(paths[path.replace(/:(\w+)/, "{$1}")]).toHaveProperty(method);
  }
});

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
    expect(first.calls).toBe(27);
    expect(await cli(world, ["replay"], { "error-code": "timeout" })).toMatchObject({
      code: 0,
      out: "75000 dead letters replayed.",
    });
    expect(await world.deadLetters()).toHaveLength(4);
  });
});

describe("runs by hand", () => {
  test("a tick sends what is due, or names the run that is in its way", async () => {
    const world = await createWorld();
    await world.insert({});
    expect(await call(world, "/v1/ticks", {})).toMatchObject({ http: 200, cron: null, delivered: 1 });

    await world.insert({});
    world.onFetch = hang;
    const running = world.startTick();
    await world.time.until(world.time.sleep(1000));
    const [{ run_id }] = await world.sql("SELECT run_id FROM duebell_leases WHERE name = 'tick'");
    expect(await call(world, "/v1/ticks", {})).toMatchObject({
      http: 409,
      holder: { run_id, acquired_at: new Date(T0).toISOString() },
    });
    expect(await cli(world, ["tick"])).toMatchObject({ code: 5, err: expect.stringContaining(run_id) });
    await world.time.until(running.done);

    world.env.PLAN = "gold";
    expect(await call(world, "/v1/ticks", {})).toMatchObject({ http: 500, detail: expect.stringContaining("PLAN") });
    world.env.SCHEDULER_ENABLED = "false";
    expect(await call(world, "/v1/ticks", {})).toMatchObject({ http: 409, reason: "disabled" });
  });

  test("a job runs whatever its schedule says, one run at a time", async () => {
    let run = ({ count }) => count({ pages: 3 });
    const world = await createWorld({
      options: { jobs: [{ name: "sync", schedule: "0 0 1 1 *", run: (context) => run(context) }] },
    });
    expect(await call(world, "/v1/jobs/sync/runs", {})).toMatchObject({
      http: 200,
      outcome: "ok",
      counters: { pages: 3 },
    });
    expect(await call(world, "/v1/jobs/nope/runs", {})).toMatchObject({ http: 404 });

    run = () => world.time.sleep(5000).then(() => ({ outcome: "failed", detail: "no luck" }));
    const first = cli(world, ["run", "sync"]);
    await world.time.until(world.time.sleep(1000));
    expect(await call(world, "/v1/jobs/sync/runs", {})).toMatchObject({
      http: 409,
      holder: { run_id: expect.any(String) },
    });
    expect(await first).toMatchObject({ code: 1, out: expect.stringContaining("no luck") });
  });
});

describe("the CLI", () => {
  test("follows a notification from send to dead letter to delivery", async () => {
    const world = await createWorld();
    const id = "a/b c?";
    world.onFetch = failing("hooks", 410);
    const flags = { id, webhook: [hook().url], data: '{"n":12345678901234567890}' };
    expect((await cli(world, ["send", "Hi\u001b[2J\u009b\nthere"], { ...flags, at: String(T0) })).out).toBe(
      `Queued ${id} for 2090-01-02T09:00:00Z.`,
    );
    expect((await cli(world, ["send", "Again"], flags)).out).toContain("exists already");

    const listed = await cli(world, ["dead"]);
    expect(listed.out.split("\n")).toEqual([
      "ID      DEAD AT               REASON     ERROR     TITLE",
      "a/b c?  2090-01-02T09:00:00Z  permanent  http_410  Hi [2J  there",
    ]);
    const json = (await cli(world, ["dead"], { json: true })).out;
    expect(json).not.toMatch(/[^\n -~]/);
    expect(JSON.parse(json).dead_letters[0].title).toBe("Hi\u001b[2J\u009b\nthere");
    expect((await cli(world, ["dead"], { causes: true })).out).toContain("gone for good");
    expect((await cli(world, ["show", id])).out).toContain("never: it is a dead letter");

    let sent;
    world.onFetch = async (request) => {
      sent = await request.text();
      return status(204);
    };
    expect((await cli(world, ["replay", id], { "dry-run": true })).out).toBe("Would replay 1 dead letter.");
    expect(await cli(world, ["replay", id, "typo"])).toMatchObject({
      code: 1,
      out: expect.stringMatching(/1 dead letter replayed.\n1 of the ids/),
    });
    world.time.jumpTo(T0 + 1000);
    expect((await cli(world, ["tick"])).out).toMatch(/delivered +1/);
    expect(sent).toContain("12345678901234567890");

    const page = JSON.parse((await cli(world, ["show", id], { json: true, limit: "1" })).out);
    expect(page).toMatchObject({ notification: null, deliveries: [{ outcome: "delivered" }] });
    const next = JSON.parse((await cli(world, ["show", id], { json: true, cursor: page.next_cursor })).out);
    expect(next).toMatchObject({ deliveries: [{ outcome: "failed", error_code: "http_410" }], next_cursor: null });
    expect(await cli(world, ["show", "typo"])).toMatchObject({ code: 1, out: "" });
  });

  test("previews in local time, and passes on the Worker's refusal", async () => {
    const world = await createWorld();
    const { out } = await cli(world, ["preview", "0 9 * * fri"], { timezone: "Asia/Tokyo", count: "1" });
    expect(out).toMatch(/2090-01-06T00:00:00Z +Friday,? 6 January 2090.* 09:00$/);
    const refused = await cli(world, ["preview", "whenever"], { json: true });
    expect([refused.code, JSON.parse(refused.out).field]).toEqual([1, "recurrence"]);
  });

  test("exits with a code that tells what is wrong", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: "" } });
    const exit = async (...args) => (await cli(world, ...args)).code;
    expect(await exit(["status"])).toBe(1);
    await world.tick();
    expect(await exit(["status"])).toBe(0);
    expect(await exit(["status"], {}, { DUEBELL_TOKEN: undefined })).toBe(0);
    for (const command of ["status", "dead"]) expect(await exit([command], { token: "wrong" })).toBe(3);
    await world.insert({ channels: [email()] });
    await world.tick();
    expect(await cli(world, ["status"])).toMatchObject({
      code: 4,
      out: expect.stringMatching(/email +missing_credential/),
    });

    await bury(world, 1);
    const misuses = [
      [["nonsense"]],
      [["show"]],
      [["replay"]],
      [["discard"], { all: true, limit: "0" }],
      [["send", "Hi"]],
      [["send", "Hi"], { slack: ["C1"], data: "{" }],
      [["status"], { url: "bell.example.com" }],
      [["status"], { token: "a\nb" }],
    ];
    for (const misuse of misuses) expect(await exit(...misuse)).toBe(2);
    expect(await world.deadLetters()).toHaveLength(1);
  });

  test("doctor names what is wrong, and shows no credential", async () => {
    const world = await createWorld();
    await world.tick();
    const healthy = await cli(world, ["doctor"]);
    expect(healthy).toMatchObject({ code: 0, out: expect.stringMatching(/unset +HEARTBEAT_URL/) });
    for (const secret of [SECRET, "xoxb-test", "re_test", world.env.API_TOKEN])
      expect(healthy.out).not.toContain(secret);

    Object.assign(world.env, { ALERT_CHANNELS: '[{"type":"slak"}]', WEBHOOK_SECRET: "not*base64" });
    world.time.jumpTo(T0 + HOUR);
    const [{ sql }] = await world.sql("SELECT sql FROM sqlite_master WHERE name = 'duebell_replayed'");
    await world.sql("DROP TRIGGER duebell_replayed");
    const { code, out } = await cli(world, ["doctor"]).finally(() => world.sql(sql));
    expect(code).toBe(1);
    expect(out.split("\n").slice(0, 4)).toEqual([
      expect.stringMatching(/^FAILED +migrations +the database lacks duebell_replayed;/),
      expect.stringMatching(/^FAILED +settings +ALERT_CHANNELS\[0\]\.type/),
      expect.stringMatching(/^FAILED +cron +No tick has started for 60 minutes/),
      expect.stringMatching(/^FAILED +credentials +WEBHOOK_SECRET must be/),
    ]);
  });

  test("doctor looks for everything that the migrations make", async () => {
    const world = await createWorld();
    const made = await world.sql(
      "SELECT name FROM sqlite_master WHERE tbl_name NOT GLOB '_cf*' AND tbl_name NOT IN ('d1_migrations', 'sqlite_sequence')",
    );
    expect(missingSchema().read([[]]).sort()).toEqual(made.map(({ name }) => name).sort());
  });
});

describe("the runbook", () => {
  const mentions = (name) => runbook.includes(`\`${name}\``);

  test("covers every log event and every reason for ill health", () => {
    const events = [...logSource.matchAll(/^ {2}"([\w.]+)": \{ level/gm)].map(([, event]) => event);
    expect(events).toContain("tick.failed");
    expect([...events, ...Object.keys(FINDINGS)].filter((name) => !mentions(name))).toEqual([]);
  });

  test("covers every error code that the source spells out, and each has a cure", () => {
    const sources = import.meta.glob("../../src/{channels,delivery}/**/*.ts", {
      query: "?raw",
      import: "default",
      eager: true,
    });
    const SPELT_OUT =
      /(?:\bheld\(|\b(?:failed|dead)\("\w+", |failUnsent\([^"<\n]*, |deadLetter\(row, "\w+", |\bcode(?::| =|\s===) )"(\w+)"|\/\^\(([a-z_|]+)\)\$\//g;
    const found = [...Object.values(sources).join("").matchAll(SPELT_OUT)].flatMap(
      ([, one, many]) => one ?? many.split("|"),
    );
    // These never become a row's error: they are respelt, or only explain a skip or a possible repeat.
    const codes = found.filter(
      (code) =>
        !["ratelimited", "history_too_long", "history_rate_limited", "invalid_from_address", "suppressed"].includes(
          code,
        ),
    );
    expect(codes).toEqual(expect.arrayContaining(["timeout", "crashed", "missing_credential", "token_revoked"]));
    expect(codes.filter((code) => !mentions(code))).toEqual([]);
    expect(codes.filter((code) => cureFor(code, "permanent") === cureFor("unheard_of", "permanent"))).toEqual([]);
  });

  test("its SQL runs, finds what it says, and mends it", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: "" } });
    await world.insert(
      { id: "booking-42", user_id: "user-7", channels: [slack(), email("ada@example,com")] },
      { id: "held", channels: [email("bob@example.com")] },
    );
    await world.tick();
    await bury(world, 2, { prefix: "slow" });
    await bury(world, 2, { prefix: "gone", code: "http_410" });
    await world.insert({ id: "bulk", tag: "newsletter", next_fire_at: Date.parse("2020-01-01") });
    await world.sql("INSERT INTO duebell_leases VALUES ('drain:x', 'x', ?, ?)", T0, T0);
    world.env.RESEND_API_KEY = "re_test";

    for (const [, sql] of runbook.matchAll(/```sql\n(.+?)```/gs)) {
      const { results, meta } = await world.db.prepare(sql).all();
      expect(sql.startsWith("SELECT") ? results.length : meta.rows_written, sql).toBeGreaterThan(0);
    }
    expect(await world.holds()).toEqual([]);
    expect(await world.row("bulk")).toMatchObject({ priority: "low", paused: 0 });

    await world.tick();
    expect(await world.rows()).toEqual([]);
    expect(world.resend.emails.map(({ to }) => to).sort()).toEqual(["ada@example.com", "bob@example.com"]);
    expect([world.slack.messages.length, world.receiver.requests.length]).toEqual([1, 3]);
  });
});
