import { atLeast, atMost, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { countRepeats } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const ROWS_PER_CONSUMER = 600;
const LATENCY_MS = 100;

/** Local Queues run one consumer at a time, so the handler is called directly. */
function drainWith(count: number) {
  return withRig({}, async (rig) => {
    const rows = count * ROWS_PER_CONSUMER;
    const receiver = await rig.receiver(LATENCY_MS);
    await rig.db.insert({ count: rows, channels: webhookTo(receiver) });
    const startedAt = performance.now();
    await Promise.all(Array.from({ length: count }, rig.consume));
    const seconds = (performance.now() - startedAt) / 1000;
    const delivered = new Set(receiver.accepted).size;
    return { rate: delivered / seconds, missing: rows - delivered, repeats: countRepeats(receiver.accepted) };
  });
}

export const consumers: Scenario = async () => {
  const one = await drainWith(1);
  const eight = await drainWith(8);
  return [
    stated("One consumer, deliveries a second", one.rate, { decimals: 1 }),
    stated("Eight consumers, deliveries a second", eight.rate, { decimals: 1 }),
    atLeast("Eight against one", eight.rate / one.rate, 5, { unit: "×", decimals: 1 }),
    atMost("Not sent", one.missing + eight.missing, 0),
    atMost("Sent twice", one.repeats + eight.repeats, 0),
  ];
};
