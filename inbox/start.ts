// `npm start`: the demo Worker on a local D1, with the inbox in place of the providers.

import { openDatabase } from "./runner/database.ts";
import { freePort } from "./runner/free-port.ts";
import { messageOf } from "./runner/output.ts";
import { reportProgress } from "./runner/report.ts";
import { insertSamples } from "./runner/samples.ts";
import { chooseSettings } from "./runner/settings.ts";
import { exitWhenStopped } from "./runner/shutdown.ts";
import { tickEveryMinute, tickNow } from "./runner/ticks.ts";
import { printWelcome } from "./runner/welcome.ts";
import { keepWranglerOffline, migrate, readOwnVars, startWorker } from "./runner/wrangler.ts";
import { LOOPBACK, serveInbox } from "./server.ts";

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
