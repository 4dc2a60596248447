// Makes a project with each framework's generator, on the newest versions, and takes it from `npm install` to a mail in
// the inbox. It needs Node 24. Name some frameworks to check only those.
//
//   --no-templates      write a minimal project in place of a generator that downloads its template from a git host
//   --keep              leave the projects in place

import assert from "node:assert/strict";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { keepWranglerOffline } from "../cli/dev/wrangler.ts";
import { FRAMEWORKS } from "./framework-check/frameworks.ts";
import { checkFramework } from "./framework-check/steps.ts";
import { run } from "./package-check/project.ts";

const { values: flags, positionals } = parseArgs({
  options: { "no-templates": { type: "boolean" }, keep: { type: "boolean" } },
  allowPositionals: true,
});
const names = Object.keys(FRAMEWORKS);
assert.ok(Number.parseInt(process.versions.node, 10) >= 24, "the newest frameworks need Node 24");
assert.ok(
  positionals.every((name) => names.includes(name)),
  `the frameworks are ${names.join(", ")}`,
);

keepWranglerOffline();
Object.assign(process.env, {
  CI: "1",
  NO_COLOR: "1",
  DO_NOT_TRACK: "1",
  ASTRO_TELEMETRY_DISABLED: "1",
  NEXT_TELEMETRY_DISABLED: "1",
});

const folder = await mkdtemp(join(tmpdir(), "duebell-frameworks-"));
const tarball = join(folder, (await run(".", "npm", "pack", "--silent", "--pack-destination", folder)).trim());
for (const [name, framework] of Object.entries(FRAMEWORKS)) {
  if (positionals.length > 0 && !positionals.includes(name)) continue;
  try {
    await checkFramework(framework, join(folder, name), tarball, !flags["no-templates"]);
  } catch (error) {
    console.error(`FAILED  ${name}:`, error);
    process.exitCode = 1;
  }
}
if (flags.keep) console.log(`The projects are in ${folder}`);
else await rm(folder, { recursive: true, force: true });
