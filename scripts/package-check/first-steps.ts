// What a new user does, in a folder that has only its packages.

import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { cp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { run, until, withServer, wrangler } from "./project.ts";

const NPX = [process.env.npm_execpath ?? "", "exec", "--no", "--"];
const MOST_TRIES = 4;

export async function checkFirstSteps(project: string, plugin: string): Promise<void> {
  const init = () => run(project, "npx", "--no-install", "duebell", "init", "--yes");
  assert.match(await init(), /^\+.*NOTIFICATIONS_DB.*npx duebell dev/ms);
  assert.match(await init(), /was left as it is/);

  let inbox = "";
  await withServer(project, [...NPX, "duebell", "dev"], "Ctrl-C", async (output) => {
    inbox = /Inbox +(\S+)/.exec(output)?.[1] ?? "";
    const [insert = ""] = /npx wrangler d1 execute.*/.exec(output) ?? [];
    await insertBesideDev(project, insert);
    // The next tick is up to a minute away, which leaves time for this.
    await checkTestOfReminder(project, plugin);
    await until("the mail", async () => (await (await fetch(inbox)).text()).includes("you@example.com"));
  });
  assert.match(await wrangler(project, "deploy", "--dry-run"), /NOTIFICATIONS_DB/);
  await until("dev to stop with npx", async () => !(await fetch(inbox).catch(() => undefined)));
  await checkBrokenBuild(project);
}

async function checkBrokenBuild(project: string): Promise<void> {
  const main = join(project, "src/index.ts");
  const code = await readFile(main, "utf8");
  await writeFile(main, `import "./missing.ts";\n${code}`);
  const dev = promisify(exec)("npx --no-install duebell dev", { cwd: project, timeout: 60_000 });
  await assert.rejects(dev, { code: 1, stderr: /missing\.ts.*the Worker does not build/s });
  await writeFile(main, code);
}

/** `dev` has the same database open, so SQLite may be busy. */
async function insertBesideDev(project: string, command: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      await promisify(exec)(command, { cwd: project });
      return;
    } catch (error) {
      if (tries === MOST_TRIES) throw error;
      await setTimeout(1000);
    }
  }
}

/** With the configuration that the guide gives. */
async function checkTestOfReminder(project: string, plugin: string): Promise<void> {
  const installed = join(project, "node_modules/duebell");
  const guide = await readFile(join(installed, "docs/guides/testing.md"), "utf8");
  const [, config = ""] = /```ts\n(\/\/ vitest\.config.+?)```/s.exec(guide) ?? [];
  await writeFile(join(project, "vitest.config.mts"), config.replace("@cloudflare/vitest-plugin", plugin));
  for (const file of ["reminder.test.ts", "worker.ts"])
    await cp(join(installed, "examples/reminder", file), join(project, file));
  // The test would fail if it used this sender.
  await writeFile(join(project, ".dev.vars"), "EMAIL_FROM=nobody\n");
  assert.match(await run(project, "npx", "--no-install", "vitest", "run", "--no-color"), /1 passed/);
  await rm(join(project, ".dev.vars"));
}
