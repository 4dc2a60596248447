// The D1 simulator shares the Worker's process and thread, so the process's own figures would be mostly SQLite's.
// V8's inspector speaks for one isolate.

import { setTimeout as sleep } from "node:timers/promises";
import { fetch, type Miniflare } from "miniflare";
import { within } from "./deadline.ts";
import { WORKER_NAME } from "./runtime.ts";

const SAMPLE_EVERY_US = 250;
const READ_HEAP_EVERY_MS = 20;
const LONGEST_CALL_MS = 60_000;

type Call = <Result>(method: string, params?: object) => Promise<Result>;

interface Profile {
  nodes: { id: number; callFrame: { functionName: string } }[];
  samples: number[];
  timeDeltas: number[];
}

interface HeapUsage {
  usedSize: number;
  embedderHeapUsedSize: number;
  backingStorageSize: number;
}

/** The CPU time, in milliseconds, that the Worker's isolate takes during `work`. */
export function measureCpu<Result>(runtime: Miniflare, work: () => Promise<Result>) {
  return inspect(runtime, async (call) => {
    await call("Profiler.enable");
    await call("Profiler.setSamplingInterval", { interval: SAMPLE_EVERY_US });
    await call("Profiler.start");
    const result = await work();
    const { profile } = await call<{ profile: Profile }>("Profiler.stop");
    return { result, ms: busyMs(profile) };
  });
}

/**
 * No sample is taken while the isolate is not running, so the gap before a sample can hold any amount of waiting, or
 * of D1's work. Each sample therefore counts for the median gap, not its own.
 */
function busyMs({ samples, timeDeltas }: Profile): number {
  const medianGapUs = timeDeltas.toSorted((a, b) => a - b)[Math.floor(timeDeltas.length / 2)] ?? 0;
  return (samples.length * medianGapUs) / 1000;
}

/** The most bytes that the Worker's isolate is seen to hold during `work`, buffers and uncollected garbage included. */
export function measurePeakHeap<Result>(runtime: Miniflare, work: () => Promise<Result>) {
  return inspect(runtime, async (call) => {
    const working = work();
    const finished = working.then(() => true);
    let peak = 0;
    while (!(await Promise.race([finished, sleep(READ_HEAP_EVERY_MS, false)]))) {
      const heap = await call<HeapUsage>("Runtime.getHeapUsage");
      peak = Math.max(peak, heap.usedSize + heap.embedderHeapUsedSize + heap.backingStorageSize);
    }
    return { result: await working, bytes: peak };
  });
}

async function inspect<Result>(runtime: Miniflare, use: (call: Call) => Promise<Result>): Promise<Result> {
  const { host } = await runtime.getInspectorURL();
  const { webSocket } = await fetch(`http://${host}/core:user:${WORKER_NAME}`, { headers: { upgrade: "websocket" } });
  if (!webSocket) throw new Error("workerd's inspector refused the connection");

  const pending = new Map<number, (answer: { result?: unknown; error?: { message: string } }) => void>();
  webSocket.addEventListener("message", ({ data }) => {
    const answer = JSON.parse(String(data));
    pending.get(answer.id)?.(answer);
  });
  webSocket.accept();

  function call<Answer>(method: string, params = {}): Promise<Answer> {
    const id = pending.size + 1;
    const answered = new Promise<Answer>((resolve, reject) => {
      pending.set(id, ({ result, error }) => (error ? reject(new Error(error.message)) : resolve(result as Answer)));
    });
    webSocket?.send(JSON.stringify({ id, method, params }));
    return within(LONGEST_CALL_MS, method, answered);
  }

  try {
    return await use(call);
  } finally {
    webSocket.close();
  }
}
