import { describe, expect, test } from "vitest";
import { DB, IN_USE, init, WORKER } from "./plan.ts";

describe("a syntax error in the entry file", () => {
  const files = { "src/index.ts": "export default {\n  fetch() {\n    const = 1;\n  },\n};" };

  test("is named with its line", async () => {
    await expect(init(WORKER, { files })).rejects.toThrow(/src.index.ts has a syntax error .* on line 3.*--own-worker/);
  });

  test("does not matter to a Worker of duebell's own", async () => {
    expect((await init(WORKER, { files, flags: { "own-worker": true } })).own).toBeDefined();
  });

  test.each([
    'import data from "./data.json" assert { type: "json" };',
    "class A { constructor(@inject() b) {} }",
    "class A { @observed accessor b = 1; }",
  ])("is not seen in %j", async (line) => {
    const { written } = await init(WORKER, { files: { "src/index.ts": `${line}\nexport default {};` } });
    expect(written["src/index.ts"]).toContain("duebell.wrap({})");
  });
});

test("a malformed configuration of duebell's own Worker is named", async () => {
  const files = { "duebell-worker/wrangler.jsonc": "{" };
  await expect(init(WORKER, { files })).rejects.toThrow("duebell-worker/wrangler.jsonc cannot be read");
});

describe("a Worker that calls createWorker already", () => {
  test.each([
    [{ compatibility_date: "2022-05-01" }, /top level has the compatibility date 2022-05-01.*2024-09-23 or later/],
    [{ env: { staging: { compatibility_date: "2024-09-22" } } }, "staging has the compatibility date 2024-09-22"],
    [{ main: undefined, pages_build_output_dir: "dist" }, "Pages has no cron"],
  ])("is refused with %j", async (config, message) => {
    await expect(init({ ...WORKER, ...config }, { files: IN_USE })).rejects.toThrow(message);
  });

  test.each([
    [{ assets: { not_found_handling: "single-page-application" } }, true],
    [{ routes: ["example.com/api/*"] }, true],
    [{ compatibility_date: "2024-09-23" }, false],
  ])("with %j is told that its pages cannot be reached: %s", async (config, isTold) => {
    const { notes } = await init({ ...WORKER, ...config }, { files: IN_USE });
    expect(notes.includes("may not reach this Worker")).toBe(isTold);
  });

  test("is told that a cron in the configuration replaces those in the dashboard", async () => {
    const entry = 'import { createWorker } from "duebell";\nexport default createWorker().wrap({ scheduled() {} });';
    expect((await init(WORKER, { files: { "src/index.ts": entry } })).notes).toContain("crons in the dashboard");
  });
});

test.each([
  [{ pages_build_output_dir: "dist" }, "in the top level of wrangler.jsonc"],
  [{ pages_build_output_dir: "dist", d1_databases: [DB, { ...DB, binding: "B" }] }, undefined],
  [{}, "in the dashboard"],
])("Pages with %j never gets a binding that has no id", async (config, place) => {
  const flags = place ? {} : { share: "DB" };
  const { written, notes } = await init({ name: "site", ...config }, { files: { "functions/a.ts": "" }, flags });
  expect(Object.keys(written).filter((path) => !path.startsWith("duebell-worker/"))).toEqual([]);
  if (place) expect(notes).toMatch(new RegExp(`d1 create site-notifications.*as NOTIFICATIONS_DB ${place}`));
  else expect(notes).not.toContain("d1 create");
});
