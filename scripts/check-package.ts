// Installs the package in a project outside the checkout, and uses it there against stand-ins on loopback.
//
//   --git               install the last commit by its git URL, instead of a tarball of the working tree
//   --wrangler latest   use this version of wrangler, instead of the checkout's

import assert from "node:assert/strict";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { keepWranglerOffline } from "../cli/dev/wrangler.ts";
import { CHECKS } from "./package-check/checks.ts";
import { createProject, run } from "./package-check/project.ts";

const SHIPPED = /^(dist\/.+\.(js|d\.ts)|migrations\/[^/]+\.sql|docs\/.+\.md|package\.json|README\.md|LICENSE)$/;

const { dependencies, devDependencies } = JSON.parse(await readFile("package.json", "utf8"));
const { values: flags } = parseArgs({
  options: { git: { type: "boolean" }, wrangler: { type: "string", default: devDependencies.wrangler } },
});

async function pack(destination: string): Promise<string> {
  const [tarball]: [{ filename: string; files: { path: string }[] }] = JSON.parse(
    await run(".", "npm", "pack", "--json", "--silent", "--pack-destination", destination),
  );
  assert.deepEqual(
    tarball.files.filter(({ path }) => !SHIPPED.test(path)),
    [],
  );
  return join(destination, tarball.filename);
}

keepWranglerOffline();
const project = await mkdtemp(join(tmpdir(), "duebell-package-"));
try {
  await createProject(project, [
    flags.git ? `git+${pathToFileURL(".")}` : await pack(project),
    `wrangler@${flags.wrangler}`,
    `typescript@${devDependencies.typescript}`,
    `drizzle-orm@${dependencies["drizzle-orm"]}`,
    // wrangler asks for the version that suits it.
    flags.wrangler === devDependencies.wrangler
      ? `@cloudflare/workers-types@${devDependencies["@cloudflare/workers-types"]}`
      : "@cloudflare/workers-types",
  ]);
  const { version } = JSON.parse(await readFile(join(project, "node_modules/wrangler/package.json"), "utf8"));
  console.log(
    `ok  installed from ${flags.git ? "git" : "a tarball"}, with wrangler ${version} on Node ${process.version}`,
  );
  for (const [name, check] of Object.entries(CHECKS)) {
    await check(project);
    console.log(`ok  ${name}`);
  }
} finally {
  await rm(project, { recursive: true, force: true });
}
