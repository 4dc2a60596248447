// `duebell dev`, and `npm start` in this repository. It migrates the local database, serves the inbox, starts the
// Worker with settings that point at the inbox, and plays the Cron Trigger, which wrangler does not fire locally.

import { EXIT, Failure } from "../exit.ts";
import { findConfig } from "../find-config.ts";
import type { Flags } from "../flags.ts";
import { LOOPBACK, serveInbox } from "../inbox/server.ts";
import type { Query } from "./database.ts";
import { openDatabase } from "./database.ts";
import { freePort } from "./free-port.ts";
import { hideRoutineLogs, messageOf } from "./output.ts";
import { reportProgress } from "./report.ts";
import type { Settings } from "./settings.ts";
import { chooseSettings, readReal } from "./settings.ts";
import { exitWhenStopped } from "./shutdown.ts";
import { playCron } from "./ticks.ts";
import { printWelcome } from "./welcome.ts";
import type { Project } from "./wrangler.ts";
import { keepWranglerOffline, localFlags, migrate, readProject, startWorker } from "./wrangler.ts";

const INBOX_PORT = 8025;
const WORKER_PORT = 8787;

/** Inserts rows before the first tick, and gives lines about them. */
type Seed = (query: Query, inboxUrl: string, real: Settings["real"]) => Promise<string[]>;

export async function dev(flags: Flags): Promise<never> {
  const config = findConfig(flags.config);
  if (!config) throw new Failure(EXIT.failed, "this folder has no wrangler configuration; run npx duebell init");
  return runLocally({ config, env: flags.env }, flags);
}

/**
 * Runs until it is stopped. If it cannot start, it ends the process, which a server that has started would keep alive.
 */
export async function runLocally(project: Project, flags: Flags, seed?: Seed): Promise<never> {
  exitWhenStopped();
  keepWranglerOffline();
  hideRoutineLogs();
  try {
    const { config, own } = readProject(project);
    const inboxPort = await choosePort("inbox-port", flags, INBOX_PORT);
    const workerPort = await choosePort("port", flags, WORKER_PORT);
    const inboxUrl = `http://${LOOPBACK}:${inboxPort}`;
    const settings = chooseSettings(
      own,
      readReal(flags.real),
      { inboxUrl, workerUrl: `http://${LOOPBACK}:${workerPort}` },
      config.vars,
    );

    console.log("Migrating the local database and starting the Worker…");
    await migrate(project);
    await serveInbox(settings.inboxCredentials, inboxPort);
    const worker = await startWorker(project, settings.vars, workerPort);
    const query = await openDatabase(worker);
    const notes = (await seed?.(query, inboxUrl, settings.real)) ?? [];
    printWelcome({ inboxUrl, workerUrl: worker.url, settings, flags: localFlags(project), notes });
    await reportProgress(query);
    return await playCron(worker, query, config);
  } catch (error) {
    console.error(`duebell: ${error instanceof Failure ? "" : "could not start: "}${messageOf(error)}`);
    process.exit(error instanceof Failure ? error.code : EXIT.failed);
  }
}

async function choosePort(flag: "port" | "inbox-port", flags: Flags, usual: number): Promise<number> {
  if (flags[flag] === undefined) return freePort(usual);
  const port = Number(flags[flag]);
  if (!Number.isInteger(port) || port < 1 || port > 65_535)
    throw new Failure(EXIT.usage, `--${flag} must be a number from 1 to 65535`);
  if ((await freePort(port)) !== port) throw new Failure(EXIT.failed, `port ${port} is in use`);
  return port;
}
