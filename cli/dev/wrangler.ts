// The project's own wrangler, whichever version that is.

import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join, resolve } from "node:path";
import { promisify } from "node:util";
import type * as Wrangler from "wrangler";
import { EXIT, Failure } from "../exit.ts";
import { findConfig } from "../find-config.ts";
import { LOOPBACK } from "../inbox/server.ts";
import { BINDING, ownDatabase, type WranglerConfig } from "../init/additions.ts";
import type { Vars } from "./settings.ts";

type WranglerWorker = Awaited<ReturnType<typeof Wrangler.unstable_startWorker>>;

export interface Project {
  config: string;
  env?: string;
  /** In place of the configuration's `main`. */
  entrypoint?: string;
}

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

function findWrangler({ config }: Project): { api: typeof Wrangler; command: string } {
  const require = createRequire(resolve(config));
  let manifest: string;
  try {
    manifest = require.resolve("wrangler/package.json");
  } catch {
    throw new Failure(EXIT.failed, "this project has no wrangler; run npm install --save-dev wrangler");
  }
  return { api: require("wrangler"), command: join(dirname(manifest), require(manifest).bin.wrangler) };
}

/**
 * The configuration, and the local secrets that wrangler finds in `.dev.vars` or `.env`. A blank one counts as unset.
 */
export function readProject(project: Project): { config: WranglerConfig; own: Vars } {
  const { api } = findWrangler(project);
  const config: WranglerConfig = api.unstable_readConfig(
    { config: project.config, env: project.env },
    { hideWarnings: true },
  );
  if (!ownDatabase(config)) {
    const cure = project.env ? `add it to the environment ${project.env}` : "run npx duebell init";
    throw new Failure(EXIT.failed, `${project.config} has no D1 binding ${BINDING}; ${cure}`);
  }
  const bindings = Object.entries(api.unstable_getVarsForDev(project.config, undefined, {}, project.env, true));
  const entries = bindings.map(([name, { value }]) => [name, String(value).trim()]);
  return { config, own: Object.fromEntries(entries.filter(([, value]) => value)) };
}

/** The flags that point a `wrangler d1` command at the database that this Worker has locally. */
export function localFlags({ config, env }: Project): string[] {
  return ["--local", ...(config === findConfig(undefined) ? [] : ["--config", config]), ...(env ? ["--env", env] : [])];
}

export async function migrate(project: Project): Promise<void> {
  const args = [findWrangler(project).command, "d1", "migrations", "apply", BINDING, ...localFlags(project)];
  const running = promisify(execFile)(process.execPath, args);
  process.once("exit", () => running.child.kill());
  await running;
}

/**
 * Runs the Worker as `wrangler dev --local` does, reloading on edits. wrangler ends its runtime when this process
 * exits.
 */
export async function startWorker(project: Project, vars: Vars, port: number): Promise<LocalWorker> {
  const worker = await findWrangler(project).api.unstable_startWorker({
    ...project,
    bindings: Object.fromEntries(Object.entries(vars).map(([name, value]) => [name, { type: "secret_text", value }])),
    dev: {
      server: { hostname: LOOPBACK, port },
      inspector: false,
      remote: false,
      testScheduled: true,
    },
  });
  const { origin } = await worker.url;
  return { url: origin, fetch: (path, init) => worker.fetch(origin + path, init) };
}
