// What a user does with a new project, from `npm install` to a mail in the inbox and a build.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { parse } from "jsonc-parser";
import { freePort } from "../../cli/dev/free-port.ts";
import { OWN_CONFIG } from "../../cli/wrangler-config.ts";
import { readWelcome } from "../package-check/guest.ts";
import { until, withServer } from "../package-check/project.ts";
import type { Framework } from "./frameworks.ts";
import { install, npx, writeFiles } from "./tools.ts";

const DATABASE = { binding: "DB", database_name: "blog", database_id: "00000000-0000-4000-8000-000000000001" };

export async function checkFramework(framework: Framework, project: string, tarball: string, mayDownload: boolean) {
  const report = (step: string) => console.log(`ok  ${basename(project)}: ${step}`);
  const packages = [...framework.packages, "wrangler"];
  await framework.create(project, mayDownload);
  await install(project, tarball, ...packages.map((name) => `${name}@latest`));
  if (framework.adapt) await npx(project, framework.adapt);
  await addComments(framework, project);
  const versions = await Promise.all(packages.map((name) => versionOf(project, name)));
  report(`installed on Node ${process.version}, with ${versions.join(", ")}`);

  assert.match(await npx(project, "duebell init --yes --share DB"), new RegExp(`npx ${framework.dev}\\n$`));
  assert.equal(existsSync(join(project, OWN_CONFIG)), framework.hasOwnWorker);
  await checkMail(framework, project);
  report("a comment and its notification commit together, and the mail reaches the inbox");

  await npx(project, "wrangler types --env-interface CloudflareEnv");
  await npx(project, framework.build);
  const config = framework.hasOwnWorker ? ` --config ${OWN_CONFIG}` : "";
  assert.match(await npx(project, `wrangler deploy --dry-run${config}`), /NOTIFICATIONS_DB/);
  report("the app builds, and the Worker that sends passes a dry run of its deploy");
}

async function versionOf(project: string, name: string): Promise<string> {
  return `${name} ${JSON.parse(await readFile(join(project, "node_modules", name, "package.json"), "utf8")).version}`;
}

/** Gives the app a database, and the guide's code that writes to it. */
async function addComments({ files, wrangler }: Framework, project: string): Promise<void> {
  const file = join(project, "wrangler.jsonc");
  const generated: object = existsSync(file) ? parse(await readFile(file, "utf8")) : { name: "blog" };
  const guide = await readFile(join(project, "node_modules/duebell/docs/guides/add-to-your-app.md"), "utf8");
  const [, comments = ""] = /```ts\n(\/\/ comments\.ts.+?)```/s.exec(guide) ?? [];
  await writeFiles(project, {
    ...files,
    "comments.ts": comments,
    "wrangler.jsonc": JSON.stringify({ ...generated, ...wrangler, d1_databases: [DATABASE] }, null, 2),
    "migrations/0001_comments.sql": "CREATE TABLE comments (text TEXT);\n",
  });
  await npx(project, "wrangler d1 migrations apply DB --local");
}

async function checkMail({ dev, server }: Framework, project: string): Promise<void> {
  const port = await freePort(0);
  const origin = `http://localhost:${port}`;
  const argsOf = (command: string) => `node_modules/.bin/${command}`.split(" ");
  // Without this flag, Astro may leave its server running in the background.
  const listening = (command: string) =>
    argsOf(`${command} --port ${port}${dev === "astro dev" ? " --ignore-lock" : ""}`);

  let inbox = "";
  async function comment(): Promise<void> {
    const response = await fetch(`${origin}/comments`, { method: "POST", headers: { origin } });
    assert.equal(await response.text(), "Saved");
    await until("the mail", async () => (await (await fetch(inbox)).text()).includes("A new comment"));
  }
  await withServer(project, server ? argsOf(dev) : listening(dev), "A tick runs now", (output) => {
    inbox = readWelcome(output).inbox;
    return server ? withServer(project, listening(server), "Ready in", comment) : comment();
  });
  await until("the inbox to stop with the dev server", async () => !(await fetch(inbox).catch(() => undefined)));
}
