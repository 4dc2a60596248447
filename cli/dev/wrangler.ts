import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { promisify } from "node:util";
import { unstable_getVarsForDev, unstable_startWorker } from "wrangler";
import { LOOPBACK } from "../inbox/server.ts";
import type { Vars } from "./settings.ts";

export const DATABASE = "NOTIFICATIONS_DB";
const CONFIG = "wrangler.toml";

type WranglerWorker = Awaited<ReturnType<typeof unstable_startWorker>>;

export interface LocalWorker {
  url: string;
  fetch(path: string, init?: Parameters<WranglerWorker["fetch"]>[1]): ReturnType<WranglerWorker["fetch"]>;
}

/** Stops wrangler's own use of the network, here and in child processes. The banner is what checks for updates. */
export function keepWranglerOffline(): void {
  Object.assign(process.env, {
    WRANGLER_SEND_METRICS: "false",
    WRANGLER_SEND_ERROR_REPORTS: "false",
    WRANGLER_HIDE_BANNER: "true",
    CLOUDFLARE_CF_FETCH_ENABLED: "false",
  });
}

/** What `.dev.vars` sets, read as wrangler reads it. A blank value counts as unset. */
export function readOwnVars(): Vars {
  const bindings = Object.entries(unstable_getVarsForDev(CONFIG, undefined, {}, undefined, true));
  const entries = bindings.map(([name, { value }]) => [name, String(value).trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

export async function migrate(): Promise<void> {
  const cli = createRequire(import.meta.url).resolve("wrangler/bin/wrangler.js");
  const running = promisify(execFile)(process.execPath, [cli, "d1", "migrations", "apply", DATABASE, "--local"]);
  process.once("exit", () => running.child.kill());
  await running;
}

/** Runs the Worker as `wrangler dev` does, reloading on edits. wrangler ends its runtime when this process exits. */
export async function startWorker(entrypoint: string, vars: Vars, port: number): Promise<LocalWorker> {
  const worker = await unstable_startWorker({
    config: CONFIG,
    entrypoint,
    bindings: Object.fromEntries(Object.entries(vars).map(([name, value]) => [name, { type: "secret_text", value }])),
    dev: { server: { hostname: LOOPBACK, port }, inspector: false, remote: false, logLevel: "error" },
  });
  const { origin } = await worker.url;
  return { url: origin, fetch: (path, init) => worker.fetch(origin + path, init) };
}
