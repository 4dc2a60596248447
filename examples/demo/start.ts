// `npm start`: the demo Worker on a local D1, with the inbox in place of the providers.

import { openDatabase } from "../../cli/dev/database.ts";
import { freePort } from "../../cli/dev/free-port.ts";
import { messageOf } from "../../cli/dev/output.ts";
import { reportProgress } from "../../cli/dev/report.ts";
import { chooseSettings } from "../../cli/dev/settings.ts";
import { exitWhenStopped } from "../../cli/dev/shutdown.ts";
import { tickEveryMinute, tickNow } from "../../cli/dev/ticks.ts";
import { printWelcome } from "../../cli/dev/welcome.ts";
import { keepWranglerOffline, migrate, readOwnVars, startWorker } from "../../cli/dev/wrangler.ts";
import { LOOPBACK, serveInbox } from "../../cli/inbox/server.ts";
import { insertSamples } from "./samples.ts";

const DEMO_WORKER = "examples/demo/worker.ts";
const INBOX_PORT = 8025;
const WORKER_PORT = 8787;

async function start(): Promise<void> {
  exitWhenStopped();
  keepWranglerOffline();
  console.log("Migrating the local database and starting the Worker…");
  await migrate();

  const inboxPort = await freePort(INBOX_PORT);
  const inboxUrl = `http://${LOOPBACK}:${inboxPort}`;
  const workerPort = await freePort(WORKER_PORT);
  const settings = chooseSettings(readOwnVars(), inboxUrl, `http://${LOOPBACK}:${workerPort}`);
  await serveInbox(settings.inboxCredentials, inboxPort);

  const worker = await startWorker(DEMO_WORKER, settings.vars, workerPort);
  const query = await openDatabase(worker);
  await insertSamples(query, inboxUrl, settings.real);

  printWelcome(inboxUrl, worker.url, settings);
  await reportProgress(query);
  await tickNow(worker, settings.apiToken);
  await tickEveryMinute(worker);
}

start().catch((error) => {
  console.error(`Could not start: ${messageOf(error)}`);
  process.exit(1);
});
