import { readdirSync, readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { Miniflare, Response as WorkerResponse } from "miniflare";
import { unstable_splitSqlQuery } from "wrangler";
import { fakeResend } from "../../src/testing/providers/resend.ts";
import { fakeSlack } from "../../src/testing/providers/slack.ts";
import { fakeReceiver } from "../../src/testing/providers/webhook.ts";

const SETTINGS = {
  SCHEDULER_ENABLED: "true",
  API_TOKEN: "browser-test-token",
  SLACK_BOT_TOKEN: "xoxb-test",
  RESEND_API_KEY: "re_test",
  EMAIL_FROM: "bell@example.com",
  WEBHOOK_SECRET: "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw",
};
const MIGRATIONS = new URL("../../migrations/", import.meta.url);

/**
 * The bundled Worker in workerd, on a loopback port and real D1. Stand-ins answer all of its fetches. With
 * `project`, it uses the local database that wrangler keeps in that folder, as it is.
 */
export async function deploy({ project, settings } = {}) {
  const slack = fakeSlack({ tokens: [SETTINGS.SLACK_BOT_TOKEN] });
  const resend = fakeResend({ apiKey: SETTINGS.RESEND_API_KEY });
  const receiver = fakeReceiver({ secret: SETTINGS.WEBHOOK_SECRET });
  const hostsDown = new Set();

  async function outboundService(request) {
    const { hostname } = new URL(request.url);
    if (hostsDown.has(hostname)) return new WorkerResponse("Service Unavailable", { status: 503 });
    const provider = { "slack.com": slack, "api.resend.com": resend }[hostname] ?? receiver;
    const body = request.method === "GET" ? undefined : await request.text();
    const answer = await provider.fetch(
      new Request(request.url, { method: request.method, headers: [...request.headers], body }),
    );
    return new WorkerResponse((await answer.text()) || null, { status: answer.status, headers: [...answer.headers] });
  }

  const miniflare = new Miniflare({
    modules: [{ type: "ESModule", path: "worker.js", contents: await bundle() }],
    compatibilityDate: "2026-04-26",
    host: "127.0.0.1",
    cf: false,
    d1Databases: ["NOTIFICATIONS_DB"],
    d1Persist: project && `${project}/.wrangler/state/v3/d1`,
    bindings: { ...SETTINGS, ...settings },
    outboundService,
    handleRuntimeStdio(stdout, stderr) {
      stdout.resume();
      stderr.resume();
    },
  });
  const { origin } = await miniflare.ready;
  const d1 = await miniflare.getD1Database("NOTIFICATIONS_DB");
  for (const file of project ? [] : readdirSync(MIGRATIONS).filter((name) => name.endsWith(".sql"))) {
    const statements = unstable_splitSqlQuery(readFileSync(new URL(file, MIGRATIONS), "utf8"));
    await d1.batch(statements.map((statement) => d1.prepare(statement)));
  }

  let minutesPlayed = 0;
  return {
    origin,
    token: SETTINGS.API_TOKEN,
    receiver,
    resend,
    hostsDown,
    sql: async (text, ...params) =>
      (
        await d1
          .prepare(text)
          .bind(...params)
          .all()
      ).results,
    /** Each tick needs a minute of its own, so all but the first are played in the future. */
    async tick(at = Date.now() + minutesPlayed++ * 60_000) {
      const scheduledTime = new Date(at);
      const { outcome } = await (await miniflare.getWorker()).scheduled({ scheduledTime, cron: "* * * * *" });
      if (outcome !== "ok") throw new Error(`the tick ended as ${outcome}`);
    },
    stop: () => miniflare.dispose(),
  };
}

async function bundle() {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL("worker.ts", import.meta.url))],
    bundle: true,
    write: false,
    format: "esm",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*", "node:*"],
  });
  return outputFiles[0].text;
}
