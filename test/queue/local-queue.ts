// Scale-out on a real local queue. It needs a queue binding and a consumer, so it runs on the benchmark's rig.

import assert from "node:assert/strict";
import { waitUntil } from "../../bench/harness/deadline.ts";
import { webhookTo } from "../../bench/harness/destinations.ts";
import { type Rig, withRig } from "../../bench/harness/rig.ts";
import type { Report } from "../../bench/worker/protocol.ts";

const TICK_LIMIT = 20;
const ROWS = 5 * TICK_LIMIT;
const PATIENCE_MS = 60_000;

function delivered(event: string, ...reports: Report[]): number {
  const summaries = reports.flatMap(({ logs }) => logs.filter((line) => line.event === event));
  return summaries.reduce((sum, summary) => sum + Number(summary.delivered), 0);
}

async function fill({ db, receiver }: Rig, count: number, columns = {}) {
  const target = await receiver(5);
  await db.insert({ count, channels: webhookTo(target), columns });
  return target.accepted;
}

async function tickAndAwaitConsumers(rig: Rig, scheduledTime?: number) {
  const byTick = delivered("tick.completed", await rig.tick(scheduledTime));
  const byConsumers = async () => delivered("drain.completed", ...(await rig.queueReports()));
  await waitUntil(PATIENCE_MS, "the consumers", async () => byTick + (await byConsumers()) >= ROWS);
  return { byTick, byConsumers: await byConsumers() };
}

async function assertEachDeliveredOnce({ db }: Rig, accepted: string[]) {
  assert.equal(accepted.length, ROWS);
  assert.equal(new Set(accepted).size, ROWS);
  assert.equal(await db.count("delivery_log WHERE outcome = 'delivered'"), ROWS);
  assert.equal(await db.count("notifications"), 0);
}

const TESTS: Record<string, (rig: Rig) => Promise<void>> = {
  async "a tick that finds more than it can send asks for consumers, which deliver the rest"(rig) {
    const accepted = await fill(rig, ROWS);
    const { byTick, byConsumers } = await tickAndAwaitConsumers(rig);
    assert.ok(byTick <= TICK_LIMIT);
    assert.equal(byConsumers, ROWS - byTick);
    await assertEachDeliveredOnce(rig, accepted);
  },

  async "consumers follow a tick that is played in the future"(rig) {
    const tomorrow = Date.now() + 86_400_000;
    const accepted = await fill(rig, ROWS, { next_fire_at: tomorrow });
    await tickAndAwaitConsumers(rig, tomorrow);
    await assertEachDeliveredOnce(rig, accepted);
  },

  async "repeated, late and foreign messages send nothing twice"(rig) {
    const accepted = await fill(rig, ROWS);
    const queue = await rig.runtime.getQueueProducer("DELIVERY_QUEUE");
    // Each message takes on TICK_LIMIT rows, so the last few find the queue empty.
    const bodies = [...Array(6).fill({ asked_at: Date.now() - 3_600_000 }), "hello", { asked_at: "soon" }];
    await queue.sendBatch(bodies.map((body) => ({ body })));
    await waitUntil(PATIENCE_MS, "the messages", async () => (await rig.queueReports()).length >= bodies.length);
    await assertEachDeliveredOnce(rig, accepted);
  },
};

let failed = 0;
for (const [name, test] of Object.entries(TESTS)) {
  try {
    await withRig({ queue: true, vars: { TICK_LIMIT: String(TICK_LIMIT) } }, test);
    console.log(`ok: ${name}`);
  } catch (error) {
    failed += 1;
    console.error(`FAILED: ${name}\n`, error);
  }
}
console.log(`${Object.keys(TESTS).length - failed} passed, ${failed} failed`);
process.exitCode = failed === 0 ? 0 : 1;
