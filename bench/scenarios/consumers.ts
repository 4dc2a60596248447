import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../src/schedule/time.ts";
import { atMost, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { startQueueModel } from "../harness/queue-model.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";
import type { Report } from "../worker/protocol.ts";

const CONSUMERS = 8;
const LATENCY_MS = 100;
const RAMP_MS = 30 * SECOND;
const MEASURED_MS = 30 * SECOND;

/** With no queue to write to, a consumer does not stop early, so this is the best that one can do. */
function oneConsumer(): Promise<number> {
  return withRig({}, async (rig) => {
    const receiver = await rig.receiver(LATENCY_MS);
    await rig.db.insert({ count: 1200, channels: webhookTo(receiver) });
    const { durationMs } = await rig.consume();
    requireOnceEach(receiver.accepted, 1200);
    return (1200 * SECOND) / durationMs;
  });
}

/** The tick has stopped at its limit by the time the rate is measured, so all of that is the consumers'. */
async function scaleOut() {
  const queue = await startQueueModel(CONSUMERS);
  const vars = { QUEUE_MODEL_URL: queue.url, MAX_CONSUMERS: String(CONSUMERS), TICK_LIMIT: "1000" };
  return withRig({ vars }, async (rig) => {
    const receiver = await rig.receiver(LATENCY_MS);
    const rows = 30_000;
    await rig.db.insert({ count: rows, channels: webhookTo(receiver) });
    const reports: Report[] = [];
    queue.start(async () => reports.push(await rig.consume()));

    const startedAt = performance.now();
    await Promise.all([rig.tick(Date.now()), sleep(RAMP_MS)]);
    const [before, rampReports] = [receiver.accepted.length, reports.length];
    await sleep(MEASURED_MS);
    const rate = ((receiver.accepted.length - before) * SECOND) / MEASURED_MS;
    await queue.stop();
    requireOnceEach(receiver.accepted, rows - (await rig.db.count("notifications WHERE next_fire_at")));

    const sum = (field: "sqlMs" | "fetches") => reports.slice(rampReports).reduce((all, one) => all + one[field], 0);
    return {
      rate,
      secondsToAll: ((queue.reachedAt.get(CONSUMERS) ?? Infinity) - startedAt) / SECOND,
      sqlMs: sum("sqlMs") / sum("fetches"),
    };
  }).finally(queue.close);
}

export const consumers: Scenario = async () => {
  const one = await oneConsumer();
  const { rate, secondsToAll, sqlMs } = await scaleOut();
  return [
    atMost("Eight consumers are busy after", secondsToAll, RAMP_MS / SECOND, { unit: " s", decimals: 1 }),
    stated("Their deliveries a second, from 30 s to 60 s", rate, { decimals: 1 }),
    stated("Against one consumer that never stops", rate / one, { unit: "×", decimals: 2 }),
    stated("Deliveries a second at which one database would be fully busy", Math.round(10 / sqlMs) * 100),
  ];
};
