// The deployed Worker, with each invocation held to the platform's limits.

import { AsyncLocalStorage } from "node:async_hooks";
import { sendLoginCode } from "../../examples/login-code/worker.ts";
import type { Env } from "../../src/runtime/env.ts";
import { readText } from "../../src/runtime/settings.ts";
import { bareLoops } from "./bare-loops.ts";
import { workerFor } from "./hooks.ts";
import { Invocation } from "./invocation.ts";
import type { LogLine, Order, Report } from "./protocol.ts";

const current = new AsyncLocalStorage<Invocation>();
const queueReports: Report[] = [];

function invocation(): Invocation {
  const found = current.getStore();
  if (!found) throw new Error("A call was made outside any invocation");
  return found;
}

const realFetch = fetch;
/** A push's endpoint must have https, and the receivers on loopback have no certificate. */
const withoutTls = (input: RequestInfo | URL) =>
  typeof input === "string" ? input.replace(/^https:/, "http:") : input;
globalThis.fetch = (input, init) => invocation().fetch(() => realFetch(withoutTls(input), init));
for (const level of ["info", "warn", "error"] as const) {
  console[level] = (line: LogLine) => invocation().report.logs.push(line);
}

/** Local Queues run one consumer at a time. With this setting, messages go to the benchmark's model of real ones. */
function modelledQueue(env: Env): Partial<Env> {
  const url = readText(env, "QUEUE_MODEL_URL");
  if (!url) return {};
  const sendBatch = (messages: unknown[]) => realFetch(`${url}/${messages.length}`, { method: "POST" });
  return { DELIVERY_QUEUE: { sendBatch } as unknown as Queue };
}

async function invoke(env: Env, handler: (env: Env) => Promise<void>): Promise<Report> {
  const started = new Invocation();
  const startedAt = Date.now();
  await current.run(started, () =>
    handler({ ...env, ...modelledQueue(env), NOTIFICATIONS_DB: started.limit(env.NOTIFICATIONS_DB) }),
  );
  return { ...started.report, durationMs: Date.now() - startedAt };
}

async function obey(order: Order, env: Env): Promise<Report | Report[]> {
  switch (order.run) {
    case "tick": {
      const controller = { scheduledTime: order.scheduledTime, cron: "* * * * *", noRetry() {} };
      return invoke(env, (limited) => workerFor(env).scheduled(controller, limited));
    }
    case "consumer": {
      const batch = { messages: [{ body: { asked_at: Date.now() } }] } as unknown as MessageBatch;
      return invoke(env, (limited) => workerFor(env).queue(batch, limited));
    }
    case "login-code":
      return invoke(env, async (limited) => {
        const background: Promise<unknown>[] = [];
        await sendLoginCode(order.to, "123456", limited, { waitUntil: (work) => background.push(work) });
        await Promise.all(background);
      });
    case "operation":
      return invoke(env, async (limited) => {
        const client = workerFor(env).client(limited);
        await Reflect.apply(Reflect.get(client, order.name), client, order.args);
      });
    case "console":
      return invoke(env, async (limited) => {
        const request = new Request(`http://localhost/console${order.path}`);
        const response = await workerFor(env).fetch(request, limited, {} as ExecutionContext);
        if (!response.ok) throw new Error(await response.text());
      });
    case "bare-loops":
      return invoke(env, () => bareLoops(order.url, order.requests));
    case "list-queue-reports":
      return queueReports;
  }
}

export default {
  async fetch(request, env) {
    try {
      return Response.json(await obey(await request.json(), env));
    } catch (error) {
      return new Response(error instanceof Error ? error.stack : String(error), { status: 500 });
    }
  },

  async queue(batch, env) {
    queueReports.push(await invoke(env, (limited) => workerFor(env).queue(batch, limited)));
  },
} satisfies ExportedHandler<Env>;
