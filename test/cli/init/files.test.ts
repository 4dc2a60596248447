import { expect, test } from "vitest";
import { formatOf } from "../../../cli/init/config-file.ts";
import { addVitePlugin, readD1Bindings, wrapDefaultExport } from "../../../cli/init/source-files.ts";
import { CRON, init } from "./plan.ts";

const IN_JSON = '"main": "src/index.ts", "compatibility_date": "2026-01-01"';
const IN_TOML = 'main = "src/index.ts"\ncompatibility_date = "2026-01-01"\n';

const JSONC = `/**
 * My shop.
 */
{
\t"$schema": "https://example.com/schema.json",
\t${IN_JSON},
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
${IN_TOML}name = "shop" # the name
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
  ["wrangler.json", `{${IN_JSON},"env":{"staging":{}}}`],
  ["wrangler.toml", TOML],
  ["wrangler.toml", TOML.replaceAll("\n", "\r\n")],
  ["wrangler.toml", `${IN_TOML}[observability]\nenabled = true`],
  ["wrangler.toml", `${IN_TOML}vars = { A = "b" }\ntriggers.crons = []\nd1_databases = [{ binding = "DB" }]\n`],
  ["wrangler.toml", `${IN_TOML}[[d1_databases]]\nbinding = "NOTIFICATIONS_DB"\n\n[vars]\nA = "b"\n`],
  [
    "wrangler.toml",
    `${IN_TOML}[env.a]\nname = "a" # one\n[[env.a.d1_databases]]\nbinding = "DB"\n[env.b]\nvars = { A = 1 }\n`,
  ],
])("%s gets all that it lacks and loses nothing, case %#", async (configFile, text) => {
  const before = formatOf(configFile).parse(text);
  const { config, written } = await init(text, { configFile, flags: { env: "" } });
  expect(config).toMatchObject({
    compatibility_flags: [...(before.compatibility_flags ?? []), "global_fetch_strictly_public"],
    triggers: { crons: [...(before.triggers?.crons ?? []), CRON] },
    vars: { ...before.vars, SCHEDULER_ENABLED: "true" },
  });
  for (const { d1_databases } of [config, ...Object.values(config.env ?? {})])
    expect(d1_databases.at(-1)).toMatchObject({
      binding: "NOTIFICATIONS_DB",
      migrations_dir: "node_modules/duebell/migrations",
    });
  for (const comment of text.match(/(# |\/\/ |\* My).*/g) ?? []) expect(written[configFile]).toContain(comment);
  if (text.includes("\r")) expect(written[configFile]).not.toMatch(/[^\r]\n/);
});

test("a comment at the end of a line stays on its line", async () => {
  const edited = async (text) => (await init(text)).written["wrangler.jsonc"];
  expect(await edited(JSONC)).toMatch(/"0 3 \* \* \*", \/\/ nightly.*\], \/\/ ours/s);
  expect(await edited(`{${IN_JSON},\n  "vars": {\n    "A": "1" /* a */\n  }\n}\n`)).toContain('"A": "1", /* a */\n');
});

test("an edit that does not read back as it should is not made", async () => {
  await expect(init(`{${IN_JSON}, "vars": {"A": 1}, "vars": {"B": 2}}`)).rejects.toThrow("cannot be edited safely");
});

test.each([
  ["wrangler.jsonc", '{\n"name": "shop",\n"main" 1\n}'],
  ["wrangler.toml", 'name = "shop"\n\nmain = \n'],
])("a malformed %s is refused with its line", (file, text) => {
  expect(() => formatOf(file).parse(text)).toThrow("on line 3");
});

const IMPORT = 'import { createWorker } from "duebell";\n';
const CREATE = "export const duebell = createWorker();\n\n";

test.each([
  ["export default app", `${IMPORT}${CREATE}export default duebell.wrap(app)`],
  [
    'import a from "a";\n\n/** Mine. */\nexport default ({ a: "};" }) satisfies H<E>; // end\n',
    `${IMPORT}import a from "a";\n\n${CREATE}/** Mine. */\nexport default duebell.wrap(({ a: "};" }) satisfies H<E>); // end\n`,
  ],
  [
    "// @ts-nocheck\r\nconst a = <b />;\r\nexport default (a);",
    `// @ts-nocheck\n${IMPORT}const a = <b />;\n${CREATE}export default duebell.wrap((a));`.replaceAll("\n", "\r\n"),
  ],
  [
    'import { createWorker, duebell } from "x";\nexport default {};',
    'import { createWorker as createDuebell } from "duebell";\nimport { createWorker, duebell } from "x";\nexport const duebellWorker = createDuebell();\n\nexport default duebellWorker.wrap({});',
  ],
  ["export default class extends WorkerEntrypoint {}", undefined],
  ["class A {}\nexport default A;", undefined],
  ['export { default } from "./app";', undefined],
  ['addEventListener("fetch", handle);', undefined],
  ["export default {", undefined],
])("the entry file %j", (before, after) => {
  expect(wrapDefaultExport("index.tsx", before, "")).toBe(after);
});

test("the Vite plugin goes before Cloudflare's, unless that has options which it would need", () => {
  const config = (plugin) => `import { cloudflare } from "c";\nexport default { plugins: [react(), ${plugin}] };`;
  expect(addVitePlugin("vite.config.ts", config("cloudflare()"))).toBe(
    `import { duebell } from "duebell/vite";\n${config("duebell(), cloudflare()")}`,
  );
  expect(addVitePlugin("vite.config.ts", config('cloudflare({ configPath: "a" })'))).toBeUndefined();
});

test("cloudflare.config.ts gives its databases, but for those that it computes", () => {
  const text = `import * as entrypoint from "./a.ts" with { type: "cf-worker" };
    export default { env: { DB: bindings.d1({ name: "shop", id: "1" }), B: bindings.d1({ name: "b", id }), K: bindings.kv({}) } };`;
  expect(readD1Bindings(text)).toEqual([{ binding: "DB", database_name: "shop", database_id: "1" }, undefined]);
});
