// `duebell dev`, and `npm start` in this repository. It migrates the local database, serves the inbox, starts the
// Worker with settings that point at the inbox, and plays the Cron Trigger, which wrangler does not fire locally.

import { createInterface } from "node:readline";
import { EXIT, Failure } from "../exit.ts";
import { configIn, findConfig } from "../find-config.ts";
import type { Flags } from "../flags.ts";
import { INBOX_PORT, LOOPBACK, serveInbox } from "../inbox/server.ts";
import { OWN_WORKER } from "../wrangler-config.ts";
import { freePort } from "./free-port.ts";
import { connect, controlPath, type Query } from "./local-worker.ts";
import { hideRoutineLogs, messageOf } from "./output.ts";
import { reportProgress } from "./report.ts";
import { chooseSettings, readReal, type Settings } from "./settings.ts";
import { exitWhenStopped } from "./shutdown.ts";
import { fireTick, playCron } from "./ticks.ts";
import { printWelcome } from "./welcome.ts";
import { keepWranglerOffline, localFlags, migrate, type Project, readProject, startWorker } from "./wrangler.ts";

const WORKER_PORT = 8787;

/** Inserts rows before the first tick, and gives lines about them. */
type Seed = (query: Query, inboxUrl: string, real: Settings["real"]) => Promise<string[]>;

export async function dev(flags: Flags): Promise<never> {
  const config = (flags.config ? undefined : configIn(OWN_WORKER)) ?? findConfig(flags.config);
  if (!config) throw new Failure(EXIT.failed, "this folder has no wrangler configuration; run npx duebell init");
  return runLocally({ config, env: flags.env, persistTo: flags["persist-to"] }, flags);
}

/**
 * Runs until it is stopped. If it cannot start, it ends the process, which a server that has started would keep alive.
 */
export async function runLocally(project: Project, flags: Flags, seed?: Seed): Promise<never> {
  exitWhenStopped();
  keepWranglerOffline();
  try {
    const { config, own } = readProject(project);
    hideRoutineLogs(controlPath(config));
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
    await migrate(project, config);
    const origin = await startWorker(project, config, settings.vars, workerPort);
    const worker = await connect(config, () => ({ origin }));
    await serveInbox(settings.inboxCredentials, () => origin + worker.basePath, inboxPort);
    const notes = (await seed?.(worker.query, inboxUrl, settings.real)) ?? [];
    const { isTTY } = process.stdin;
    notes.push(
      `A tick runs now and on each minute${isTTY ? ", and when you press Enter" : ""}. Ctrl-C stops everything.`,
    );
    printWelcome({ inboxUrl, origin, worker, settings, flags: localFlags(project), notes });
    await reportProgress(worker.query);
    if (isTTY) createInterface({ input: process.stdin, terminal: false }).on("line", () => fireTick(worker, config));
    return await playCron(worker, config);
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
