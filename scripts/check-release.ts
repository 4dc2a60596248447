// npm run check:release: users migrate before they deploy, so the last release's code must run on today's schema. This
// runs that release's own tests with today's migrations. With --write, it makes the upgrade fixture instead.

import { execFileSync } from "node:child_process";
import { cp, mkdtemp, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runVitest } from "./vitest.ts";

const RELEASE = { commit: "2bda7f6", format: 1 };
const SUITES = ["test/delivery", "test/product", "test/operations", "test/proof/rival-runs"];
/** These compare the schema with the release's own list of columns and names, so any addition fails them. */
const ABOUT_THE_SCHEMA = "(build the tables of the drizzle schema|doctor looks for everything)";
/** These expect the deletion of a row to leave no record, or count the records that an erasure removes. */
const ABOUT_DELETIONS =
  "(its record names nobody|takes its pending leftovers with it.*DELETE|erasing a user leaves nothing)";

const ROOT = fileURLToPath(new URL("..", import.meta.url));

async function writeFixture(copy: string): Promise<void> {
  await cp(join(ROOT, `test/upgrade/make-format-${RELEASE.format}.ts`), join(copy, "test/upgrade/make.test.ts"));
  const [result] = await runVitest(copy, ["test/upgrade/make.test.ts"]);
  if (result?.status !== "passed") throw new Error(result?.failureMessages.join("\n"));
  const fixture = `test/upgrade/fixtures/format-${RELEASE.format}.json`;
  await writeFile(join(ROOT, fixture), `${JSON.stringify(result.meta.fixture)}\n`);
  console.log(`Wrote ${fixture}`);
}

async function runOnNewSchema(copy: string): Promise<void> {
  await cp(join(ROOT, "migrations"), join(copy, "migrations"), { recursive: true });
  const results = await runVitest(copy, [...SUITES, "-t", `^(?!.*(${ABOUT_THE_SCHEMA}|${ABOUT_DELETIONS}))`]);
  const failed = results.filter(({ status }) => status !== "passed");
  for (const { fullName, failureMessages } of failed) console.error(`FAILED: ${fullName}\n${failureMessages[0]}`);
  console.log(
    `${results.length - failed.length} of ${results.length} tests of ${RELEASE.commit} pass on today's schema.`,
  );
  process.exitCode = failed.length === 0 ? 0 : 1;
}

const copy = await realpath(await mkdtemp(join(tmpdir(), "duebell-release-")));
try {
  const archive = execFileSync("git", ["archive", RELEASE.commit], { cwd: ROOT, maxBuffer: 2 ** 28 });
  execFileSync("tar", ["-x", "-C", copy], { input: archive });
  await symlink(join(ROOT, "node_modules"), join(copy, "node_modules"), "junction");
  await (process.argv.includes("--write") ? writeFixture(copy) : runOnNewSchema(copy));
} finally {
  await rm(copy, { recursive: true });
}
