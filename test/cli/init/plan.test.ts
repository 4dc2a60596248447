import { describe, expect, test } from "vitest";
import { CRON, DB, init, WORKER } from "./plan.ts";

const share = { share: "DB" };
const SPA = { not_found_handling: "single-page-application" };

describe("duebell gets a Worker of its own, on the app's database, and the app is left as it is", () => {
  test.each([
    ["is generated or missing", { main: ".svelte-kit/cloudflare/_worker.js" }],
    ["is generated or missing", { main: "@tanstack/react-start/server-entry" }],
    ["is generated or missing", { main: "./src/index.ts" }, { ".gitignore": "/src/\n" }],
    ["has no main", { main: undefined }],
    ["Pages", { pages_build_output_dir: "dist" }],
    ["Python", { main: "src/entry.py" }, { "src/entry.py": "" }],
    ["compatibility date", { compatibility_date: "2023-05-18" }],
    ["compatibility date", { compatibility_date: undefined }],
    ["answer every browser first", { assets: SPA }],
    ["keep /_duebell from it", { assets: { run_worker_first: ["/*", "!/_*"] } }],
    ["keep duebell's paths from it", { routes: [{ pattern: "example.com/api/*" }] }],
    ["only some of its environments", { env: { staging: { triggers: { crons: [CRON] } } } }],
    ["no default export", {}, { "src/index.ts": "export default class {}" }],
    [
      "no default export",
      {},
      { "src/index.ts": 'import { Api } from "./a";\nexport default Api;', "src/a.ts": "export class Api {}" },
    ],
    [
      "is generated or missing",
      { main: "lib/index.js" },
      { "lib/index.js": "export default {}", ".gitignore": "*.js" },
    ],
    ["uses API_TOKEN", { vars: { API_TOKEN: "public" } }],
    ["uses WEBHOOK_SECRET", {}, { "src/stripe.ts": "const { WEBHOOK_SECRET } = env;" }],
    ["set in the dashboard", {}, { "src/index.ts": "export default { scheduled() {} };" }],
  ])("because it %s: %j", async (reason, config, files = {}) => {
    const { written, notes, own } = await init({ ...WORKER, d1_databases: [DB], ...config }, { files });
    expect(notes).toContain(reason);
    expect(Object.keys(written).filter((path) => !path.startsWith("duebell-worker/"))).toEqual([]);
    expect(own).toMatchObject({
      name: "shop-duebell",
      triggers: { crons: [CRON] },
      vars: { SCHEDULER_ENABLED: "true" },
      d1_databases: [{ binding: "NOTIFICATIONS_DB", database_id: "1", migrations_table: "duebell_migrations" }],
    });
  });

  test("on request, with each environment's database, and only production sending", async () => {
    const env = Object.fromEntries(
      ["staging", "production"].map((name) => [name, { d1_databases: [{ ...DB, database_id: name }] }]),
    );
    const { own } = await init({ ...WORKER, env }, { flags: { "own-worker": true } });
    expect([own, own.env.staging, own.env.production]).toMatchObject([
      { triggers: { crons: [] }, vars: { SCHEDULER_ENABLED: "false" } },
      { triggers: { crons: [] }, vars: { SCHEDULER_ENABLED: "false" }, d1_databases: [{ database_id: "staging" }] },
      {
        triggers: { crons: [CRON] },
        vars: { SCHEDULER_ENABLED: "true" },
        d1_databases: [{ database_id: "production" }],
      },
    ]);
  });

  test("a database that wrangler names for the app is not made a second time", async () => {
    const { own } = await init({ name: "site", d1_databases: [{ binding: "APP_DB" }] });
    expect(own.d1_databases).toMatchObject([{ binding: "APP_DB", database_name: "site-app-db" }]);
  });

  test("an app with no database gets a binding to the new one, and one with two must choose", async () => {
    const { config, own } = await init({ name: "site" });
    expect([config.d1_databases, own.d1_databases]).toMatchObject(
      Array(2).fill([{ binding: "NOTIFICATIONS_DB", database_name: "site-notifications" }]),
    );
    await expect(init({ d1_databases: [DB, { binding: "LOGS" }] })).rejects.toThrow("--share DB, or LOGS");
  });
});

describe("in the app's Worker", () => {
  test.each([
    [{ route: "example.com/*" }, undefined],
    [{ env: { production: { routes: [{ pattern: "example.com", custom_domain: true }] } } }, undefined],
    [{ workers_dev: false }, undefined],
    [{}, ["global_fetch_strictly_public"]],
  ])("with %j the flags become %j", async (config, flags) => {
    const after = await init({ ...WORKER, ...config }, { answer: "the top level" });
    expect(after.config.compatibility_flags).toEqual(flags);
  });

  test.each([
    ["0 3 * * *", ["0 3 * * *", CRON], "wrap({ fetch() {} })"],
    ["*/1 * * * *", ["*/1 * * * *"], "wrap({ fetch() {} }, { everyMinute: true })"],
  ])("the app's cron %s goes on as it did", async (cron, crons, wrapped) => {
    const { config, written } = await init({ ...WORKER, triggers: { crons: [cron] } });
    expect(config.triggers.crons).toEqual(crons);
    expect(written["src/index.ts"]).toContain(wrapped);
  });

  test("a Worker that calls duebell by hand gets no cron that could reach its own handler", async () => {
    const files = { "src/index.ts": 'import { createWorker } from "duebell";\nexport default {};' };
    await expect(init({ ...WORKER, triggers: { crons: ["0 3 * * *"] } }, { files })).rejects.toThrow("every minute");
  });

  test.each([
    ["migrations/0001.sql", "create table if not exists `notifications` (id)", true],
    ["src/db.ts", 'sqliteTable(\n  "delivery_log", {})', true],
    ["prisma/schema.prisma", "model Notifications {}", true],
    ["src/db.ts", 'import a from "./notifications"; // CREATE TABLE notifications_seen', false],
  ])("a table in %s, as in %j, is taken: %s", async (path, text, isTaken) => {
    const { config, written } = await init(
      { ...WORKER, d1_databases: [{ ...DB, remote: true }] },
      { files: { [path]: text }, flags: share },
    );
    const migrations_dir = isTaken ? "duebell-migrations" : "node_modules/duebell/migrations";
    expect(config.d1_databases[1]).toEqual({
      ...DB,
      binding: "NOTIFICATIONS_DB",
      migrations_dir,
      migrations_table: "duebell_migrations",
    });
    expect(written["src/index.ts"].includes('tablePrefix: "duebell_"')).toBe(isTaken);
    expect(written["duebell-migrations/0000_duebell_tables.sql"]).toBe(
      isTaken ? "CREATE TABLE `duebell_notifications` (id)" : undefined,
    );
  });

  test.each([
    ['app.route("/v1", api)', true],
    ["if (path === '/health') {}", true],
    ['app.get("/:slug", redirect)', true],
    ['import { fromHono } from "chanfana";', true],
    ["const pass = (request) => fetch(request);", true],
    ['app.get("/healthy"); console.log("/v10")', false],
  ])("a route in %j is taken: %s", async (text, isTaken) => {
    const { written } = await init(WORKER, { files: { "src/routes.ts": text } });
    expect(written["src/index.ts"].includes('basePath: "/_duebell"')).toBe(isTaken);
  });

  test.each([
    [["/api/*"], ["/api/*", "/_duebell/*"]],
    [
      ["/*", "!/img/*"],
      ["/*", "!/img/*"],
    ],
    [true, true],
  ])("run_worker_first %j becomes %j", async (run_worker_first, after) => {
    const { config } = await init({ ...WORKER, assets: { ...SPA, run_worker_first } });
    expect(config.assets.run_worker_first).toEqual(after);
  });

  test("every environment gets the binding and the setting, and one sends", async () => {
    const env = Object.fromEntries(
      ["staging", "live"].map((name) => [name, { d1_databases: [{ ...DB, database_id: name }] }]),
    );
    const { config } = await init(
      { ...WORKER, triggers: { crons: ["0 3 * * *"] }, d1_databases: [DB], env },
      { flags: { ...share, env: "live" } },
    );
    const facts = ({ triggers, vars, d1_databases }) => [
      triggers?.crons,
      vars.SCHEDULER_ENABLED,
      d1_databases[1].database_id,
    ];
    expect([config, config.env.staging, config.env.live].map(facts)).toEqual([
      [["0 3 * * *"], "false", "1"],
      [undefined, "false", "staging"],
      [["0 3 * * *", CRON], "true", "live"],
    ]);
    await expect(init(WORKER, { flags: { env: "live" } })).rejects.toThrow("no environment live");
  });

  test("a database that has no id is not bound twice, and duebell's migrations join the app's", async () => {
    const config = { ...WORKER, d1_databases: [{ binding: "DB", migrations_dir: "./sql/" }] };
    const after = await init(config, { files: { "sql/0003_a.sql": "" }, flags: share });
    expect(after.config.d1_databases).toEqual(config.d1_databases);
    expect(after.written["src/index.ts"]).toContain("createWorker({ database: (env: { DB: D1Database }) => env.DB })");
    expect(Object.keys(after.written)).toContain("sql/0004_duebell_tables.sql");
  });

  test("a binding by duebell's name that the app has for itself keeps its migrations", async () => {
    const files = { "migrations/0001_init.sql": "CREATE TABLE notifications (id)" };
    const { config, written } = await init(
      { ...WORKER, d1_databases: [{ ...DB, binding: "NOTIFICATIONS_DB" }] },
      { files },
    );
    expect(config.d1_databases[0].migrations_dir).toBe("migrations");
    expect(written["migrations/0002_duebell_tables.sql"]).toBe("CREATE TABLE `duebell_notifications` (id)");
  });

  test.each([
    [{}, { env: "live" }],
    [{}, { "table-prefix": "d_" }],
    [{ "own-worker": true }, { env: "live" }],
    [{ "own-worker": true }, { "base-path": "/d" }],
  ])("after a run with %j, one with %j is refused", async (first, flags) => {
    const { config, written } = await init({ ...WORKER, env: { live: {} } }, { flags: { ...first, env: "" } });
    await expect(init(config, { files: written, flags })).rejects.toThrow("set up otherwise already");
  });

  test("what the user has set stays, with a note if it keeps duebell from sending", async () => {
    const { config, notes } = await init({ ...WORKER, vars: { SCHEDULER_ENABLED: false } });
    expect([config.vars.SCHEDULER_ENABLED, notes]).toEqual([false, expect.stringContaining("will send nothing")]);
  });

  test("--share is refused once duebell has another database", async () => {
    const config = { ...WORKER, d1_databases: [DB, { binding: "NOTIFICATIONS_DB" }] };
    await expect(init(config, { flags: { share: "shop" } })).rejects.toThrow("delete that binding");
    await expect(init(config, { flags: { share: "OTHER" } })).rejects.toThrow("is no D1 binding");
  });
});
