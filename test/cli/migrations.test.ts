import { expect, test } from "vitest";
import { planMigrations } from "../../cli/migrations/plan.ts";
import { runCli } from "../../cli/run.ts";

const FIRST = ["0000_duebell_tables.sql", "CREATE TABLE `notifications` (id)"];
const OURS = new Map([FIRST, ["0001_duebell_rules.sql", "DELETE FROM notifications"]]);
const plan = (folder, prefix, ours = OURS) =>
  Object.fromEntries(planMigrations(ours, { path: "drizzle/", files: new Map(Object.entries(folder)) }, prefix, 5));

test.each([
  [[], ["0000_duebell_tables.sql", "0001_duebell_rules.sql"]],
  [
    ["0009_a.sql", "0010_b.sql"],
    ["0011_duebell_tables.sql", "0012_duebell_rules.sql"],
  ],
  [
    ["20260101000000_a/migration.sql"],
    ["20260101000001_duebell_tables/migration.sql", "20260101000002_duebell_rules/migration.sql"],
  ],
])("after %j it writes %j", (theirs, ours) => {
  expect(Object.keys(plan(Object.fromEntries(theirs.map((name) => [name, ""]))))).toEqual(ours);
});

test("after an upgrade it adds only the new ones, with the same prefix, and refuses another", () => {
  const folder = { ...plan({}, "x_", new Map([FIRST])), "0001_mine.sql": "" };
  const added = plan(folder);
  expect(added).toEqual({ "0002_duebell_rules.sql": "DELETE FROM x_notifications" });
  expect(plan({ ...folder, ...added }, "x_")).toEqual({});
  expect(() => plan(folder, "y_")).toThrow("the table prefix x_, which cannot be changed");
});

test("drizzle-kit's journal gets an entry for each", () => {
  const entries = [{ idx: 0, version: "6", when: 9, tag: "0000_a" }];
  const files = plan({ "0000_a.sql": "", "meta/_journal.json": JSON.stringify({ entries }) });
  expect(JSON.parse(files["meta/_journal.json"]).entries).toMatchObject([
    ...entries,
    { idx: 1, when: 10, tag: "0001_duebell_tables" },
    { idx: 2, when: 11, tag: "0002_duebell_rules" },
  ]);
});

test.each([
  ["<<<<<<< HEAD\n{}", "is not JSON"],
  ["", "is not JSON"],
  ["null", "has no list of entries"],
  ['{ "entries": {} }', "has no list of entries"],
  ['{ "entries": [null] }', "has no list of entries"],
])("a journal of %j is refused by its name", (journal, problem) => {
  expect(() => plan({ "meta/_journal.json": journal })).toThrow(`drizzle/meta/_journal.json ${problem}`);
});

test("a journal keeps the order of its keys, and may begin with a byte order mark", () => {
  const files = plan({ "meta/_journal.json": '\ufeff{ "version": "7", "entries": [], "dialect": "sqlite" }' });
  expect(Object.keys(JSON.parse(files["meta/_journal.json"]))).toEqual(["version", "entries", "dialect"]);
});

test("a file that cannot be written is named, with no stack trace", async () => {
  const message = "EACCES: permission denied, mkdir 'drizzle'";
  const runLocal = () => Promise.reject(Object.assign(new Error(message), { syscall: "mkdir", path: "drizzle" }));
  const lines = [];
  const code = await runCli(["migrations", "drizzle"], {}, { runLocal, err: (line) => lines.push(line) });
  expect([code, lines]).toEqual([1, [`duebell: ${message}`]]);
});
