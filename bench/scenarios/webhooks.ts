import { atMost, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const ROWS = 1200;
const LATENCY_MS = 100;

export const webhooks: Scenario = () =>
  withRig({}, async (rig) => {
    const bare = await rig.bareLoops((await rig.receiver(LATENCY_MS)).url, ROWS);
    const receiver = await rig.receiver(LATENCY_MS);
    await rig.db.insert({ count: ROWS, channels: webhookTo(receiver) });
    const tick = await rig.tick();
    requireOnceEach(receiver.accepted, ROWS);
    return [
      stated("Deliveries a second", (1000 * ROWS) / tick.durationMs, { decimals: 1 }),
      stated("Against the loops", (100 * bare.durationMs) / tick.durationMs, { unit: "%", decimals: 1 }),
      atMost("D1 calls per webhook", tick.d1Calls / ROWS, 0.1, { decimals: 3 }),
    ];
  });
