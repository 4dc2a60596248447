// The D1 simulator shares the Worker's process and thread, so the process's own figures would be mostly SQLite's.
// V8's inspector speaks for one isolate.

import { setTimeout as sleep } from "node:timers/promises";
import { fetch, type Miniflare } from "miniflare";
import { within } from "./deadline.ts";
import { once } from "./once.ts";
import { WORKER_NAME } from "./runtime.ts";

const SAMPLE_EVERY_US = 250;
const READ_HEAP_EVERY_MS = 100;
const LONGEST_CALL_MS = 60_000;

type Call = <Result>(method: string, params?: object) => Promise<Result>;

interface Profile {
  samples: number[];
  timeDeltas: number[];
}

interface HeapUsage {
  usedSize: number;
  embedderHeapUsedSize: number;
  backingStorageSize: number;
}

export interface Inspector {
  /** The CPU time that the Worker's isolate takes during `work`. */
  cpu<Result>(work: () => Promise<Result>): Promise<{ result: Result; ms: number }>;
  /** The most that the Worker's isolate is seen to hold during `work`, buffers included. */
  peakHeap<Result>(work: () => Promise<Result>): Promise<{ result: Result; bytes: number }>;
}

/** One connection lasts as long as the runtime, because workerd can leave a second one unanswered. */
export function createInspector(runtime: Miniflare): Inspector {
  const connection = once(() => connect(runtime));
  return {
    async cpu(work) {
      const call = await connection();
      await call("Profiler.enable");
      await call("Profiler.setSamplingInterval", { interval: SAMPLE_EVERY_US });
      await call("Profiler.start");
      const result = await work();
      const { profile } = await call<{ profile: Profile }>("Profiler.stop");
      return { result, ms: busyMs(profile) };
    },

    async peakHeap(work) {
      const call = await connection();
      const working = work();
      const finished = working.then(() => undefined);
      let bytes = 0;
      for (;;) {
        const held = await Promise.race([finished, sleep(READ_HEAP_EVERY_MS).then(() => liveBytes(call))]);
        if (held === undefined) return { result: await working, bytes };
        bytes = Math.max(bytes, held);
      }
    },
  };
}

/**
 * No sample is taken while the isolate is not running, so the gap before a sample can hold any amount of waiting, or
 * of D1's work. Each sample therefore counts for the sampler's usual interval, not for its own gap.
 */
function busyMs({ samples, timeDeltas }: Profile): number {
  const unbroken = timeDeltas.filter((gap) => gap < 2 * SAMPLE_EVERY_US).sort((a, b) => a - b);
  return (samples.length * (unbroken[Math.floor(unbroken.length / 2)] ?? SAMPLE_EVERY_US)) / 1000;
}

/** workerd sets no memory limit, so left alone V8 lets garbage pile up far past what Cloudflare would allow. */
async function liveBytes(call: Call): Promise<number> {
  await call("HeapProfiler.collectGarbage");
  const heap = await call<HeapUsage>("Runtime.getHeapUsage");
  return heap.usedSize + heap.embedderHeapUsedSize + heap.backingStorageSize;
}

async function connect(runtime: Miniflare): Promise<Call> {
  const { host } = await runtime.getInspectorURL();
  const { webSocket } = await fetch(`http://${host}/core:user:${WORKER_NAME}`, { headers: { upgrade: "websocket" } });
  if (!webSocket) throw new Error("workerd's inspector refused the connection");

  const pending = new Map<number, (answer: { result?: unknown; error?: { message: string } }) => void>();
  webSocket.addEventListener("message", ({ data }) => {
    const answer = JSON.parse(String(data));
    pending.get(answer.id)?.(answer);
  });
  webSocket.accept();

  return <Result>(method: string, params = {}) => {
    const id = pending.size + 1;
    const answered = new Promise<Result>((resolve, reject) => {
      pending.set(id, ({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result as Result)));
    });
    webSocket.send(JSON.stringify({ id, method, params }));
    return within(LONGEST_CALL_MS, method, answered);
  };
}
