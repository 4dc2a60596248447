import assert from "node:assert/strict";
import { once } from "node:events";
import { readFile, writeFile } from "node:fs/promises";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { serve } from "@hono/node-server";
import { type BuildOptions, build } from "esbuild";
import { Hono } from "hono";
import { chooseSettings } from "../../cli/dev/settings.ts";
import { LOOPBACK } from "../../cli/inbox/server.ts";
import { fakeResend } from "../../src/testing/providers/resend.ts";
import { fakeSlack } from "../../src/testing/providers/slack.ts";
import { fakeReceiver } from "../../src/testing/providers/webhook.ts";
import { checkDeployCommands, checkLinks } from "./manual.ts";
import { run, until, withWorker, wrangler } from "./project.ts";

const MIGRATE = ["d1", "migrations", "apply"];
const QUEUE_DATABASE = ["NOTIFICATIONS_DB", "--local"];

/** In order: later checks use the database that an earlier one migrates. */
export const CHECKS: Record<string, (project: string) => Promise<unknown>> = {
  "the project type-checks": (project) => run(project, process.execPath, "node_modules/typescript/bin/tsc"),

  async "the command runs"(project) {
    assert.match(await run(project, "npx", "--no-install", "duebell", "--help"), /duebell/);
  },

  async "an app's own notifications table stops the migration, which leaves nothing behind"(project) {
    const taken = [...QUEUE_DATABASE, "--persist-to", ".wrangler/taken"];
    const execute = (sql: string) => wrangler(project, "d1", "execute", ...taken, "--json", "--command", sql);
    await execute("CREATE TABLE notifications (message TEXT)");
    await assert.rejects(wrangler(project, ...MIGRATE, ...taken), /notifications.? already exists/);
    const [{ results }] = JSON.parse(await execute("SELECT name FROM sqlite_master WHERE name GLOB 'duebell_*'"));
    assert.deepEqual(results, [{ name: "duebell_migrations" }]);
  },

  async "the app's migrations and duebell's apply to one database"(project) {
    await wrangler(project, ...MIGRATE, "DB", "--local");
    await wrangler(project, ...MIGRATE, ...QUEUE_DATABASE);
  },

  "every link in the manual leads somewhere": checkLinks,

  "the commands for deploying and upgrading run locally": checkDeployCommands,

  "createWorker() delivers on all three channels, by tick and straight away": checkDelivery,

  "the client, drizzle batches, the schema and RPC work": (project) =>
    withWorker(project, [], async (url) => {
      const response = await fetch(url);
      assert.equal(response.status, 200, await response.clone().text());
      assert.deepEqual(await response.json(), {
        ids: ["batch", "client", "rpc"],
        year: 2090,
        refusal: { name: "InvalidInput", field: "title" },
        hasMirrors: true,
      });
    }),

  async "a Worker's bundle has nothing of duebell/testing"(project) {
    const contents = ["", "/client", "/schema", "/slack"]
      .map((entry, n) => `export * as m${n} from "duebell${entry}";`)
      .join("");
    const options = {
      bundle: true,
      write: false,
      format: "esm",
      metafile: true,
      external: ["cloudflare:*", "@react-email/*"],
    } satisfies BuildOptions;
    const { metafile } = await build({ ...options, stdin: { contents, resolveDir: project } });
    assert.doesNotMatch(Object.keys(metafile?.inputs ?? {}).join(), /src\/testing\//);
  },

  async "the client bundles without the Worker's libraries"(project) {
    const outfile = join(project, "client.js");
    const stdin = { contents: 'export * from "duebell/client"', resolveDir: project };
    const { metafile } = await build({ stdin, outfile, bundle: true, minify: true, format: "esm", metafile: true });
    assert.doesNotMatch(Object.keys(metafile.inputs).join(), /node_modules\/(hono|resend|zod-openapi)\//);
    const bundle = await readFile(outfile);
    const kb = ({ length }: Buffer) => Math.round(length / 1024);
    console.log(`    duebell/client is ${kb(bundle)} KB minified, ${kb(gzipSync(bundle))} KB gzipped`);
  },
};

async function checkDelivery(project: string): Promise<void> {
  const providers = new Hono();
  const server = serve({ fetch: providers.fetch, hostname: LOOPBACK, port: 0, overrideGlobalObjects: false });
  await once(server, "listening");
  const inbox = `http://${LOOPBACK}:${(server.address() as AddressInfo).port}`;
  const { vars, apiToken, inboxCredentials } = chooseSettings({ OUTCOME_WEBHOOK_URL: "" }, [], {
    inboxUrl: inbox,
    workerUrl: "https://shop.example.com",
  });
  const slack = fakeSlack({});
  const resend = fakeResend({ apiKey: inboxCredentials.resendKey });
  const receiver = fakeReceiver({ secret: inboxCredentials.webhookSecret });
  providers
    .all("/slack/*", (c) => slack.fetch(c.req.raw))
    .all("/resend/*", (c) => resend.fetch(c.req.raw))
    .all("/webhook/*", (c) => receiver.fetch(c.req.raw));
  const counts = () => [slack.messages.length, resend.emails.length, receiver.requests.length];

  const channels = [
    { type: "slack", channel: "C0123" },
    { type: "email", to: "ada@example.com" },
    { type: "webhook", url: `${inbox}/webhook/shop` },
  ];
  const settings = Object.entries(vars).map(([name, value]) => `${name}="${value}"\n`);
  await writeFile(join(project, ".dev.vars"), settings.join(""));
  const insert = `INSERT INTO notifications (title, channels) VALUES ('By SQL', '${JSON.stringify(channels)}')`;
  await wrangler(project, "d1", "execute", ...QUEUE_DATABASE, "--command", insert);

  await withWorker(project, ["--config", "minimal.toml", "--test-scheduled"], async (url) => {
    assert.equal((await fetch(`${url}/__scheduled`)).status, 200);
    await until("the tick's sends", () => counts().every((count) => count >= 1));
    const body = JSON.stringify({ title: "By HTTP", channels });
    const headers = { authorization: `Bearer ${apiToken}` };
    assert.equal((await fetch(`${url}/v1/notifications`, { method: "POST", headers, body })).status, 201);
    await until("the request's sends", () => counts().every((count) => count >= 2));
    assert.deepEqual(counts(), [2, 2, 2]);
  }).finally(() => server.close());
}
