// Adds duebell to an app on Hono, Vite and drizzle, which has a `notifications` table, a `/v1` and a cron of its own.

import assert from "node:assert/strict";
import { cp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePort } from "../../cli/dev/free-port.ts";
import { run, until, withServer, wrangler } from "./project.ts";

const VITE = "node_modules/vite/bin/vite.js";
const DUEBELL = "node_modules/duebell/dist/cli.js";

export async function checkGuest(project: string): Promise<void> {
  const npx = (...args: string[]) => run(project, "npx", "--no-install", ...args);
  await cp(new URL("hono", import.meta.url), project, { recursive: true });
  await npx("drizzle-kit", "generate");
  await wrangler(project, "d1", "migrations", "apply", "DB", "--local");
  assert.match(await npx("duebell", "init", "--yes", "--share", "DB"), /prefix duebell_.*npx vite dev/s);
  // The inbox must get the mail whatever key the developer has.
  await writeFile(join(project, ".dev.vars"), "RESEND_API_KEY=re_own\nRESEND_BASE_URL=http://127.0.0.1:9\n");

  const port = String(await freePort(0));
  await withServer(project, [VITE, "dev", "--port", port], "A tick runs now", async (output) => {
    const { inbox, url, token } = readWelcome(output);
    const { origin } = new URL(url);
    const reply = async () => (await fetch(`${origin}/v1/replies`, { method: "POST" })).json();
    assert.deepEqual(await reply(), [{ title: "Somebody has replied" }]);
    await until("the mail", async () => (await (await fetch(inbox)).text()).includes("Somebody has replied"));

    const page = await fetch(`${origin}/_duebell/console/sign-in`, { headers: { "sec-fetch-mode": "navigate" } });
    assert.match(await page.text(), /API token/);
    assert.match(await npx("duebell", "status", "--url", url, "--token", token), /^ok/);
    await assert.rejects(npx("duebell", "status", "--url", origin), /not as duebell does/);
    // This comes last, or the tick that sent the first mail might still be running, and send this one too.
    assert.equal(((await reply()) as unknown[]).length, 2, "the app's own cron must not have run");
  });
  await withServer(project, [DUEBELL, "dev"], "Ctrl-C", async (output) => {
    const { inbox } = readWelcome(output);
    await until("the second mail", async () => (await (await fetch(inbox)).text()).includes("Somebody has replied"));
  });

  await wrangler(project, "types");
  await run(project, process.execPath, "node_modules/typescript/bin/tsc");
  await run(project, process.execPath, VITE, "build");
  assert.match(await wrangler(project, "deploy", "--dry-run"), /NOTIFICATIONS_DB/);
}

export function readWelcome(output: string) {
  const value = (name: string) => new RegExp(`^ +${name} +(\\S+)`, "m").exec(output)?.[1] ?? "";
  return { inbox: value("Inbox"), url: value("Worker"), token: value("Token") };
}
