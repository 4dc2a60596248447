// What a new user does, in a folder that has only its packages.

import assert from "node:assert/strict";
import { exec } from "node:child_process";
import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { run, until, withServer } from "./project.ts";

const COMMAND = "node_modules/duebell/dist/cli.js";

export async function checkFirstSteps(project: string, plugin: string): Promise<void> {
  const init = () => run(project, "npx", "--no-install", "duebell", "init", "--yes");
  assert.match(await init(), /^\+.*NOTIFICATIONS_DB.*npx duebell dev/ms);
  assert.match(await init(), /was left as it is/);

  await withServer(project, [COMMAND, "dev"], "Ctrl-C", async (output) => {
    const [, inbox] = /Inbox +(\S+)/.exec(output) ?? [];
    const [insert = ""] = /npx wrangler d1 execute.*/.exec(output) ?? [];
    await promisify(exec)(insert, { cwd: project });
    // The next tick is up to a minute away, which leaves time for this.
    await checkTestOfReminder(project, plugin);
    await until("the mail", async () => (await (await fetch(`${inbox}`)).text()).includes("you@example.com"));
  });
}

/** With the configuration that the guide gives. */
async function checkTestOfReminder(project: string, plugin: string): Promise<void> {
  const installed = join(project, "node_modules/duebell");
  const guide = await readFile(join(installed, "docs/guides/testing.md"), "utf8");
  const [, config = ""] = /```ts\n(\/\/ vitest\.config.+?)```/s.exec(guide) ?? [];
  await writeFile(join(project, "vitest.config.mts"), config.replace("@cloudflare/vitest-plugin", plugin));
  await cp(join(installed, "examples/reminder/reminder.test.ts"), join(project, "reminder.test.ts"));
  assert.match(await run(project, "npx", "--no-install", "vitest", "run", "--no-color"), /1 passed/);
}
