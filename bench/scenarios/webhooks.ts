import { atLeast, atMost, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { once } from "../harness/once.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const ROWS = 1200;
const LATENCY_MS = 100;

const race = once(() =>
  withRig({}, async (rig) => {
    const bare = await rig.bareLoops((await rig.receiver(LATENCY_MS)).url, ROWS);
    const receiver = await rig.receiver(LATENCY_MS);
    await rig.db.insert({ count: ROWS, channels: webhookTo(receiver) });
    const tick = await rig.tick();
    requireOnceEach(receiver.accepted, ROWS);
    return { bare, tick };
  }),
);

export const webhooks: Scenario = async () => {
  const { bare, tick } = await race();
  return [
    stated("Six bare fetch loops, requests a second", (1000 * ROWS) / bare.durationMs, { decimals: 1 }),
    stated("duebell, deliveries a second", (1000 * ROWS) / tick.durationMs, { decimals: 1 }),
    atLeast("duebell against the loops", (100 * bare.durationMs) / tick.durationMs, 96, { unit: "%", decimals: 1 }),
  ];
};

export const d1Calls: Scenario = async () => {
  const { tick } = await race();
  return [atMost("D1 calls per webhook", tick.d1Calls / ROWS, 0.1, { decimals: 3 })];
};
