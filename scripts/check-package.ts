// Installs the package in a project outside the checkout, and uses it there against stand-ins on loopback.
//
//   --git               install the last commit by its git URL, instead of a tarball of the working tree
//   --latest            use the newest wrangler, vitest and Cloudflare plugin, instead of the checkout's

import assert from "node:assert/strict";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { parseArgs } from "node:util";
import { keepWranglerOffline } from "../cli/dev/wrangler.ts";
import { CHECKS } from "./package-check/checks.ts";
import { checkFirstSteps } from "./package-check/first-steps.ts";
import { checkGuest } from "./package-check/guest.ts";
import { becomeShop, createProject, run } from "./package-check/project.ts";

const SHIPPED =
  /^(dist\/.+\.(js|ts|txt)|migrations\/[^/]+\.sql|docs\/.+|examples\/.+\.ts|package\.json|[A-Z]+\.md|LICENSE)$/;

const { dependencies, devDependencies } = JSON.parse(await readFile("package.json", "utf8"));
const { values: flags } = parseArgs({
  options: { git: { type: "boolean" }, latest: { type: "boolean" } },
});

/** Of Cloudflare's Vite plugin, the release that has the checkout's wrangler. */
const VERSIONS = { ...dependencies, ...devDependencies, "@cloudflare/vite-plugin": "1.34.0" };
const withVersion = (name: string) => `${name}@${flags.latest ? "latest" : VERSIONS[name]}`;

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
const folder = await mkdtemp(join(tmpdir(), "duebell-package-"));
const [project, app] = [join(folder, "shop"), join(folder, "forum")];
try {
  const plugin = flags.latest ? "@cloudflare/vitest-plugin" : "@cloudflare/vitest-pool-workers";
  const tools = ["wrangler", "vitest", plugin, "@cloudflare/workers-types"];
  const common = [
    flags.git ? `git+${pathToFileURL(".")}` : await pack(folder),
    `typescript@${devDependencies.typescript}`,
    `drizzle-orm@${dependencies["drizzle-orm"]}`,
  ];
  await createProject(project, [...common, ...tools.map(withVersion)]);
  const versionOf = async (name: string) =>
    `${name} ${JSON.parse(await readFile(join(project, "node_modules", name, "package.json"), "utf8")).version}`;
  const versions = await Promise.all(tools.slice(0, 3).map(versionOf));
  console.log(
    `ok  installed from ${flags.git ? "git" : "a tarball"} on Node ${process.version}, with ${versions.join(", ")}`,
  );
  await checkFirstSteps(project, plugin);
  console.log("ok  init and dev lead to a mail in the inbox, and a test of a reminder passes");
  await becomeShop(project);
  for (const [name, check] of Object.entries(CHECKS)) {
    await check(project);
    console.log(`ok  ${name}`);
  }
  await createProject(app, [
    ...common,
    ...["wrangler", "vite", "@cloudflare/vite-plugin", "hono", "drizzle-kit"].map(withVersion),
  ]);
  await checkGuest(app);
  console.log("ok  an app on Hono, Vite and drizzle gets a mail under vite dev, and builds");
} finally {
  await rm(folder, { recursive: true, force: true });
}
