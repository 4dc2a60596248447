// The project's own wrangler, whichever version that is.

import { execFile } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import type * as Wrangler from "wrangler";
import { EXIT, Failure } from "../exit.ts";
import { configIn, usesTypedConfig } from "../find-config.ts";
import { LOOPBACK } from "../inbox/server.ts";
import { readMigrations } from "../migrations/command.ts";
import { prefixIn } from "../migrations/plan.ts";
import { databaseOf, OWN_WORKER, type Section } from "../wrangler-config.ts";
import { entryFor } from "./local-worker.ts";
import type { Vars } from "./settings.ts";
import { checkWranglerVersion } from "./wrangler-version.ts";

export interface Project {
  config: string;
  env?: string;
  /** In place of the configuration's `main`. */
  entrypoint?: string;
  persistTo?: string;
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
  checkWranglerVersion(require(manifest).version);
  return { api: require("wrangler"), command: join(dirname(manifest), require(manifest).bin.wrangler) };
}

/**
 * The configuration, and the local secrets that wrangler finds in `.dev.vars` or `.env`. A blank one counts as unset.
 */
export function readProject(project: Project): { config: Section; own: Vars } {
  const { api } = findWrangler(project);
  const config: Section = api.unstable_readConfig({ config: project.config, env: project.env }, { hideWarnings: true });
  if (!config.d1_databases?.length) {
    const where = project.env ? `the environment ${project.env}` : project.config;
    throw new Failure(
      EXIT.failed,
      `${where} has no D1 binding; name an environment that has with --env, or run npx duebell init`,
    );
  }
  const bindings = Object.entries(api.unstable_getVarsForDev(project.config, undefined, {}, project.env, true));
  const entries = bindings.map(([name, { value }]) => [name, String(value).trim()]);
  return { config, own: Object.fromEntries(entries.filter(([, value]) => value)) };
}

/** A Worker of duebell's own has the local database of the app in the folder above. */
function stateFolder({ config, persistTo }: Project): string | undefined {
  const folder = resolve(dirname(config));
  if (persistTo || basename(folder) !== OWN_WORKER) return persistTo;
  const tool = usesTypedConfig(dirname(folder)) ? ".cloudflare" : ".wrangler";
  return relative(".", join(folder, "..", tool, "state"));
}

/** The flags that point a `wrangler d1` command at the database that this Worker has locally. */
export function localFlags(project: Project): string[] {
  const config = project.config === configIn(".") ? undefined : project.config;
  const flags = { "--config": config, "--env": project.env, "--persist-to": stateFolder(project) };
  return ["--local", ...Object.entries(flags).flatMap(([flag, value]) => (value ? [flag, value] : []))];
}

/** Applies the migrations of `NOTIFICATIONS_DB`, or else of the binding whose folder has duebell's. */
export async function migrate(project: Project, config: Section): Promise<void> {
  const hasOurs = ({ migrations_dir = "migrations" }) =>
    prefixIn(readMigrations(resolve(dirname(project.config), migrations_dir))) !== undefined;
  const { binding } = databaseOf(config) ?? config.d1_databases?.find(hasOurs) ?? {};
  if (!binding) return;
  const args = [findWrangler(project).command, "d1", "migrations", "apply", binding, ...localFlags(project)];
  const running = promisify(execFile)(process.execPath, args);
  process.once("exit", () => running.child.kill());
  await running;
}

/**
 * Runs the Worker as `wrangler dev --local` does, reloading on edits, and gives its origin. wrangler ends its runtime
 * when this process exits.
 */
export async function startWorker(project: Project, config: Section, vars: Vars, port: number): Promise<string> {
  const main = project.entrypoint ? resolve(project.entrypoint) : config.main;
  if (!main) throw new Failure(EXIT.failed, `${project.config} has no main; run npx duebell init`);
  const folder = resolve(dirname(project.config), ".wrangler/duebell");
  const [entrypoint, noAssets] = [join(folder, `entry-${port}.js`), join(folder, "no-assets")];
  mkdirSync(noAssets, { recursive: true });
  writeFileSync(entrypoint, entryFor(main));
  // Vite supplies the assets of an app that names no folder, and a build makes one that is not there yet.
  const { directory } = config.assets ?? {};
  const lacksAssets = config.assets && !(directory && existsSync(resolve(dirname(project.config), directory)));

  const worker = await findWrangler(project).api.unstable_startWorker({
    config: project.config,
    env: project.env,
    entrypoint,
    build: { moduleRoot: dirname(main) },
    assets: lacksAssets ? noAssets : undefined,
    bindings: Object.fromEntries(Object.entries(vars).map(([name, value]) => [name, { type: "secret_text", value }])),
    dev: { server: { hostname: LOOPBACK, port }, inspector: false, remote: false, persist: stateFolder(project) },
  });
  await firstBuildOf(worker.raw);
  return (await worker.url).origin;
}

/**
 * If its first build fails, wrangler prints the error and then holds every request for ever, even once the code has been
 * mended. Newer releases emit `buildFailed`, but the oldest that we support does not, so this watches the message bus.
 */
function firstBuildOf(devEnv: Wrangler.unstable_DevEnv): Promise<void> {
  const dispatch = devEnv.dispatch.bind(devEnv);
  return new Promise((resolve, reject) => {
    devEnv.dispatch = (event) => {
      dispatch(event);
      if (event.type === "bundleComplete") resolve();
      if (event.type === "error" && event.source === "BundlerController")
        reject(new Failure(EXIT.failed, "the Worker does not build; mend the error above, and start again"));
    };
  });
}
