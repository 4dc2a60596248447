import { randomBytes } from "node:crypto";
import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { Miniflare } from "miniflare";
import { parse } from "smol-toml";
import { LOOPBACK } from "./loopback.ts";
import { once } from "./once.ts";

export const WORKER_NAME = "duebell";
const QUEUE_NAME = "duebell-delivery";

export interface RuntimeOptions {
  vars?: Record<string, string>;
  /** Binds `DELIVERY_QUEUE` to a local queue, and makes the Worker its consumer. */
  queue?: boolean;
}

const buildWorker = once(async () => {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL("../worker/entry.ts", import.meta.url))],
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    // The last is an optional peer of `resend`, which duebell never reaches.
    external: ["cloudflare:workers", "node:async_hooks", "@react-email/render"],
  });
  return outputFiles.map(({ text }) => text).join("");
});

/** A fresh workerd process, with an empty D1. It can connect to loopback and to nothing else. */
export async function createRuntime({ vars, queue }: RuntimeOptions): Promise<Miniflare> {
  const config = parse(await readFile(new URL("../../wrangler.toml", import.meta.url), "utf8"));
  return new Miniflare({
    name: WORKER_NAME,
    modules: [{ type: "ESModule", path: "worker.js", contents: await buildWorker() }],
    compatibilityDate: String(config.compatibility_date),
    compatibilityFlags: ["nodejs_als"],
    d1Databases: ["NOTIFICATIONS_DB"],
    bindings: {
      SCHEDULER_ENABLED: "true",
      WEBHOOK_ALLOWED_HOSTS: LOOPBACK,
      WEBHOOK_SECRET: `whsec_${randomBytes(32).toString("base64")}`,
      ...vars,
    },
    ...(queue && {
      queueProducers: { DELIVERY_QUEUE: QUEUE_NAME },
      queueConsumers: { [QUEUE_NAME]: { maxBatchSize: 1, maxBatchTimeout: 0 } },
    }),
    host: LOOPBACK,
    inspectorPort: 0,
    outboundService: { network: { allow: [`${LOOPBACK}/32`] } },
    // Otherwise Miniflare downloads a sample `request.cf` from Cloudflare.
    cf: false,
    telemetry: { enabled: false },
  });
}
