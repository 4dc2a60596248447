import type { Miniflare } from "miniflare";
import { MINUTE, nextTickAfter, SECOND } from "../../src/schedule/time.ts";
import type { Order, Report } from "../worker/protocol.ts";
import { Database } from "./database.ts";
import { within } from "./deadline.ts";
import { createInspector, type Inspector } from "./inspector.ts";
import { type Providers, startProviders } from "./providers.ts";
import { type Receiver, startReceiver } from "./receiver.ts";
import { createRuntime, type RuntimeOptions } from "./runtime.ts";

const LONGEST_INVOCATION_MS = 2 * MINUTE;
/** A real cron fires at a second of the minute that Cloudflare chooses. */
export const CRON_OFFSET_MS = 34 * SECOND;

/** A Worker, its database and everything that it sends to. */
export interface Rig {
  runtime: Miniflare;
  db: Database;
  inspector: Inspector;
  providers: Providers;
  receiver(latencyMs: number): Promise<Receiver>;
  /** Plays a tick without waiting for its time: by default, that of the next minute. */
  tick(scheduledTime?: number): Promise<Report>;
  /** Calls the queue handler with one message. */
  consume(): Promise<Report>;
  /** A request that does as the guide to login codes says. */
  loginCode(to: string): Promise<Report>;
  /** Calls a method of the client. */
  operate(name: string, ...args: unknown[]): Promise<Report>;
  /** Opens a page of the console. It needs the setting `HOOKS=staff`. */
  open(path: string): Promise<Report>;
  bareLoops(url: string, requests: number): Promise<Report>;
  /** One for each batch that the real local queue has had handled. */
  queueReports(): Promise<Report[]>;
}

export async function withRig<Result>(options: RuntimeOptions, use: (rig: Rig) => Promise<Result>): Promise<Result> {
  let leadMs = 0;
  const now = () => Date.now() + leadMs;
  const receivers: Receiver[] = [];
  const providers = await startProviders(now);
  let runtime: Miniflare | undefined;
  try {
    const started = await createRuntime({ ...options, vars: { ...options.vars, ...providers.vars } });
    runtime = started;
    const db = new Database(await started.getD1Database("NOTIFICATIONS_DB"));
    await db.migrate();
    return await use({
      runtime,
      db,
      inspector: createInspector(runtime),
      providers,
      async receiver(latencyMs) {
        const receiver = await startReceiver(latencyMs);
        receivers.push(receiver);
        return receiver;
      },
      tick(scheduledTime = nextTickAfter(now(), CRON_OFFSET_MS)) {
        leadMs = Math.max(0, scheduledTime - Date.now());
        return send(started, { run: "tick", scheduledTime });
      },
      consume: () => send(started, { run: "consumer" }),
      loginCode: (to) => send(started, { run: "login-code", to }),
      operate: (name, ...args) => send(started, { run: "operation", name, args }),
      open: (path) => send(started, { run: "console", path }),
      bareLoops: (url, requests) => send(started, { run: "bare-loops", url, requests }),
      queueReports: () => send(started, { run: "list-queue-reports" }),
    });
  } finally {
    for (const listener of [providers, ...receivers]) listener.close();
    await runtime?.dispose();
  }
}

async function send<Answer>(runtime: Miniflare, order: Order): Promise<Answer> {
  const answered = runtime.dispatchFetch("http://localhost/", { method: "POST", body: JSON.stringify(order) });
  const response = await within(LONGEST_INVOCATION_MS, `the ${order.run}`, answered);
  if (!response.ok) throw new Error(`The ${order.run} failed: ${await response.text()}`);
  return (await response.json()) as Answer;
}
