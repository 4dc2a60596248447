import { expect, test } from "vitest";
import { findAdditions, findShared, findWarnings } from "../../cli/init/additions.ts";
import { editSafely, formatOf } from "../../cli/init/config-file.ts";
import { hasWorkerLines, linesToAdd } from "../../cli/init/next-steps.ts";
import { createApp } from "../../src/app.ts";

const CHOICES = { migrationsDir: "node_modules/duebell/migrations" };

const JSONC = `/**
 * My shop.
 */
{
\t"$schema": "https://example.com/schema.json",
\t"name": "shop", // the name
\t"compatibility_flags": ["nodejs_compat"],
\t"triggers": {
\t\t"crons": [
\t\t\t"0 3 * * *", // nightly
\t\t],
\t},
\t"d1_databases": [{ "binding": "DB", "database_name": "shop", "database_id": "1" }] // ours
\t// "vars": { "A": "b" },
}
`;

const TOML = `# My shop.
name = "shop" # the name
compatibility_flags = [
  "nodejs_compat", # needed
]

[triggers]
crons = ["0 3 * * *"] # nightly

[[d1_databases]]
binding = "DB" # ours
database_id = "1"

# staging
[env.staging.vars]
A = 1.0
`;

test.each([
  ["wrangler.jsonc", JSONC],
  ["wrangler.jsonc", JSONC.replaceAll("\n", "\r\n")],
  ["wrangler.json", '{"name":"shop"}'],
  ["wrangler.toml", TOML],
  ["wrangler.toml", TOML.replaceAll("\n", "\r\n")],
  ["wrangler.toml", 'name = "shop"\n[observability]\nenabled = true'],
  ["wrangler.toml", 'vars = { A = "b" }\ntriggers.crons = []\nd1_databases = [{ binding = "DB" }]\n'],
  ["wrangler.toml", '[[d1_databases]]\nbinding = "NOTIFICATIONS_DB"\n\n[vars]\nA = "b"\n'],
  ["wrangler.toml", ""],
])("%s gets all that it lacks and loses nothing, case %#", (file, text) => {
  const format = formatOf(file);
  const before = format.parse(text);
  const edited = editSafely(text, format, findAdditions(before, CHOICES));
  const after = format.parse(edited);
  expect(after).toMatchObject({
    compatibility_flags: [...(before.compatibility_flags ?? []), "global_fetch_strictly_public"],
    triggers: { crons: [...(before.triggers?.crons ?? []), "* * * * *"] },
    vars: { ...before.vars, SCHEDULER_ENABLED: "true" },
  });
  expect(after.d1_databases.at(-1)).toMatchObject({
    binding: "NOTIFICATIONS_DB",
    migrations_dir: CHOICES.migrationsDir,
  });
  for (const comment of text.match(/(# |\/\/ |\* My).*/g) ?? []) expect(edited).toContain(comment);
  if (text.includes("\r")) expect(edited).not.toMatch(/[^\r]\n/);
  expect(findAdditions(after, CHOICES)).toEqual([]);
});

test("a comment at the end of a line stays on its line", () => {
  const format = formatOf("wrangler.jsonc");
  const edited = editSafely(JSONC, format, findAdditions(format.parse(JSONC), CHOICES));
  expect(edited).toMatch(/"0 3 \* \* \*", \/\/ nightly/);
  expect(edited).toMatch(/\], \/\/ ours/);
});

test("a shared database is bound again, with its own record of migrations", () => {
  const shared = { binding: "DB", database_name: "shop", database_id: "1", migrations_dir: "mine", remote: true };
  expect(findAdditions({ d1_databases: [shared] }, { ...CHOICES, shared }).at(-1).value).toEqual({
    binding: "NOTIFICATIONS_DB",
    database_name: "shop",
    database_id: "1",
    migrations_dir: CHOICES.migrationsDir,
    migrations_table: "duebell_migrations",
  });
});

test("what the user has set stays, with a note if it keeps duebell from sending", () => {
  const config = {
    compatibility_flags: ["global_fetch_private_origin"],
    triggers: { crons: ["*/1 * * * *", "0 3 * * *"] },
    vars: { SCHEDULER_ENABLED: false },
    d1_databases: [{ binding: "NOTIFICATIONS_DB", migrations_dir: "mine" }],
  };
  expect([findAdditions(config, CHOICES), findWarnings(config).length]).toEqual([[], 3]);
  expect(linesToAdd(config)).toContain('if (controller.cron === "*/1 * * * *")');
});

test("an edit that does not read back as it should is not made", () => {
  const text = '{"vars": {"A": 1}, "vars": {"B": 2}}';
  const format = formatOf("wrangler.json");
  expect(editSafely(text, format, findAdditions(format.parse(text), CHOICES))).toBeUndefined();
});

test("a block comment at the end of a line stays on its line too", () => {
  const text = '{\n  "vars": {\n    "A": "1" /* a */\n  }\n}\n';
  const format = formatOf("wrangler.jsonc");
  expect(editSafely(text, format, findAdditions(format.parse(text), CHOICES))).toContain('"A": "1", /* a */\n');
});

test.each([
  ["wrangler.jsonc", '{\n"name": "shop",\n"main" 1\n}'],
  ["wrangler.toml", 'name = "shop"\n\nmain = \n'],
])("a malformed %s is refused with its line", (file, text) => {
  expect(() => formatOf(file).parse(text)).toThrow("on line 3");
});

test("--share is refused once duebell has another database, and may be repeated", () => {
  const mine = { binding: "DB", database_name: "shop", database_id: "1" };
  const withOwn = (database_id) => ({ d1_databases: [mine, { binding: "NOTIFICATIONS_DB", database_id }] });
  expect(findShared(withOwn("1"), "shop")).toBe(mine);
  expect(() => findShared(withOwn(undefined), "DB")).toThrow("delete that binding");
  expect(() => findShared(withOwn("1"), "OTHER")).toThrow("is no D1 binding");
});

test("the printed lines pass on every route that duebell has, and no other", () => {
  const passesOn = new RegExp(/if \(\/(.+)\/\.test/.exec(linesToAdd({}))[1]);
  const paths = createApp({}).routes.map(({ path }) => path);
  expect(new Set(paths.filter((path) => !passesOn.test(path)))).toEqual(new Set(["/*"]));
  expect(["/", "/healthy", "/v10/x", "/openapi-json"].filter((path) => passesOn.test(path))).toEqual([]);
});

test("assets that would answer in place of duebell's pages get a note", () => {
  const assets = { not_found_handling: "single-page-application" };
  expect(findWarnings({ assets })).toEqual([expect.stringContaining("run_worker_first")]);
  expect(findWarnings({ assets: { ...assets, run_worker_first: true } })).toEqual([]);
});

test.each([
  ['import { createWorker } from "duebell";', true],
  ["import {\n  type Env,\n  createWorker,\n} from 'duebell'", true],
  ['import { createWorker } from "tesseract.js";', false],
  ['import type { Env } from "duebell";', false],
  ['import { createClient } from "duebell/client";', false],
])("whether a Worker that starts with %j has the lines already: %s", (source, expected) => {
  expect(hasWorkerLines(source)).toBe(expected);
});
