// duebell/vite: does for `vite dev` what `duebell dev` does. Where duebell is in the app's Worker, Cloudflare's plugin
// runs that, so this one puts the control code and the local settings in front of its entry file. Where duebell has a
// Worker of its own, this one starts `duebell dev`.

import { dirname, relative, resolve } from "node:path";
import type { Plugin } from "vite";
import { startDev } from "./dev/child.ts";
import { freePort } from "./dev/free-port.ts";
import { connect, entryFor } from "./dev/local-worker.ts";
import { messageOf, printEvent } from "./dev/output.ts";
import { reportProgress } from "./dev/report.ts";
import { chooseSettings, readReal, type Vars } from "./dev/settings.ts";
import { playCron } from "./dev/ticks.ts";
import { printWelcome } from "./dev/welcome.ts";
import { localFlags, migrate, type Project, readProject } from "./dev/wrangler.ts";
import { configIn } from "./find-config.ts";
import { INBOX_PORT, LOOPBACK, serveInbox } from "./inbox/server.ts";
import { databaseOf, OWN_WORKER } from "./wrangler-config.ts";

export interface DuebellPluginOptions {
  /** The channels that go to their real providers and not to the inbox, such as `["email"]`. */
  real?: string[];
  /** By default 8025, or any that is free. */
  inboxPort?: number;
  /** The `configPath` that you give Cloudflare's plugin, if any. */
  configPath?: string;
  /** The `persistState.path` that you give it, if any. */
  persistTo?: string;
}

type Session = Awaited<ReturnType<typeof startSession>>;

/** Vite makes its plugins anew when it restarts. The inbox and the ticks go on. */
let session: Promise<Session> | undefined;

/** Gives `vite dev` a tick each minute, and a local inbox in place of the providers. A build is left as it is. */
export function duebell(options: DuebellPluginOptions = {}): Plugin {
  let main: string | undefined;
  return {
    name: "duebell",
    enforce: "pre",
    apply: (_, { command, isPreview }) => command === "serve" && !isPreview && !process.env.VITEST,

    // This comes before Cloudflare's plugin opens the local database.
    async configResolved({ root }) {
      if (findOwnWorker(root, options)) return;
      session ??= startSession(root, options);
      main = (await session).main;
    },

    async load(id) {
      if (!session || id !== main?.replaceAll("\\", "/") || this.environment.name === "client") return undefined;
      return entryFor(`${main}?app`, (await session).vars());
    },

    configureServer({ httpServer, config }) {
      // Frameworks also make servers that never listen, to generate types for example.
      httpServer?.once("listening", async () => {
        const ownConfig = findOwnWorker(config.root, options);
        if (ownConfig) return startOwnWorker(ownConfig, config.root, options);
        const { port } = httpServer.address() as { port: number };
        await (await session)?.listensAt(
          `http${config.server.https ? "s" : ""}://${hostOf(config.server.host)}:${port}`,
          config.base,
        );
      });
    },
  };
}

/** The configuration of duebell's own Worker, which `init` puts in a folder beside the app's. */
function findOwnWorker(root: string, { configPath }: DuebellPluginOptions): string | undefined {
  return configIn(relative(".", resolve(root, dirname(configPath ?? "."), OWN_WORKER)));
}

function stateFolder(root: string, { configPath, persistTo }: DuebellPluginOptions): string | undefined {
  return persistTo ?? (configPath && resolve(root, ".wrangler/state"));
}

function startOwnWorker(config: string, root: string, options: DuebellPluginOptions): void {
  startDev([
    ["config", config],
    ["env", process.env.CLOUDFLARE_ENV],
    ["persist-to", stateFolder(root, options)],
    ["inbox-port", options.inboxPort],
    ["real", options.real?.join() || undefined],
  ]);
}

function hostOf(host: string | boolean | undefined): string {
  return typeof host === "string" && /^[\w.-]+$/.test(host) && host !== "0.0.0.0" ? host : "localhost";
}

async function startSession(root: string, options: DuebellPluginOptions) {
  const { real, inboxPort, configPath } = options;
  const folder = relative(".", root) || ".";
  const file = configPath ? resolve(root, configPath) : configIn(folder);
  if (!file) throw new Error("duebell: this project has no wrangler configuration; run npx duebell init");
  const project: Project = {
    config: file,
    env: process.env.CLOUDFLARE_ENV,
    persistTo: stateFolder(root, options),
  };
  const { config, own } = readProject(project);
  const port = inboxPort ?? (await freePort(INBOX_PORT));
  const inboxUrl = `http://${LOOPBACK}:${port}`;
  const settings = chooseSettings(own, readReal(real), { inboxUrl, workerUrl: "" }, config.vars);
  await migrate(project, config);

  let origin = "";
  let base = "/";
  const vars = (): Vars => ({ ...settings.vars, PUBLIC_URL: own.PUBLIC_URL ?? origin });

  async function run(): Promise<void> {
    const worker = await connect(config, () => ({ origin, base, vars: vars() }));
    await serveInbox(settings.inboxCredentials, () => origin + worker.basePath, port);
    if (databaseOf(config, worker.binding)?.remote)
      throw new Error(`${worker.binding} is a remote database, whose real rows a tick would send to the inbox`);
    const notes = ["A tick runs now and on each minute."];
    printWelcome({ inboxUrl, origin, worker, settings, flags: localFlags(project), notes });
    await reportProgress(worker.query);
    await playCron(worker, config);
  }

  return {
    main: config.main,
    vars,
    async listensAt(address: string, viteBase: string) {
      const isFirst = origin === "";
      [origin, base] = [address, viteBase];
      if (isFirst) await run().catch((error) => printEvent("bad", "duebell", `no ticks will run: ${messageOf(error)}`));
    },
  };
}
