import { MINUTE, SECOND } from "../../src/schedule/time.ts";
import { type Scenario, stated } from "../figure.ts";
import { waitUntil } from "../harness/deadline.ts";
import { webhookTo } from "../harness/destinations.ts";
import { type Receiver, requireOnceEach } from "../harness/receiver.ts";
import { type Rig, withRig } from "../harness/rig.ts";

const HOSTS = 50;
const ROWS_PER_HOST = 10;
const HEALTHY_ROWS = 200;
const MOST_TICKS = 4;
const SECONDS = { unit: " s", decimals: 1 };

async function proveHealthy({ db, tick }: Rig, hosts: Receiver[]): Promise<void> {
  for (const host of hosts) await db.insert({ count: 1, channels: webhookTo(host) });
  await tick();
  for (const host of hosts) requireOnceEach(host.accepted.splice(0), 1);
}

/** Seconds until the host has all its rows, with ticks a minute apart. The last tick is cut off with the rig. */
async function secondsToServe({ tick }: Rig, healthy: Receiver): Promise<number> {
  for (let ticks = 0; ticks < MOST_TICKS; ticks++) {
    const startedAt = performance.now();
    let ended = false;
    const running = tick().then(() => {
      ended = true;
    });
    const isServed = () => healthy.accepted.length >= HEALTHY_ROWS;
    await Promise.race([running, waitUntil(2 * MINUTE, "the tick", () => ended || isServed())]);
    if (isServed()) return (ticks * MINUTE + healthy.lastAcceptedAt - startedAt) / SECOND;
  }
  throw new Error(`The healthy host had ${healthy.accepted.length} rows after ${MOST_TICKS} ticks`);
}

/** The healthy host has the worst place: its rows are due last, and it is the lane that had its turn last. */
function secondsBehind(count: number, { answeredBefore = false } = {}): Promise<number> {
  return withRig({}, async (rig) => {
    const healthy = await rig.receiver(100);
    const hung = await Promise.all(Array.from({ length: count }, () => rig.receiver(0)));
    if (answeredBefore) await proveHealthy(rig, hung);
    await proveHealthy(rig, [healthy]);

    const columns = { next_fire_at: Date.now() - MINUTE };
    for (const host of hung) {
      host.latencyMs = Infinity;
      await rig.db.insert({ count: ROWS_PER_HOST, channels: webhookTo(host), columns });
    }
    await rig.db.insert({ count: HEALTHY_ROWS, channels: webhookTo(healthy) });
    const seconds = await secondsToServe(rig, healthy);
    requireOnceEach(healthy.accepted, HEALTHY_ROWS);
    return seconds;
  });
}

export const hungHosts: Scenario = async () => {
  const alone = await secondsBehind(0);
  // These two spend their time waiting, so they can share the machine.
  const [unknown, known] = await Promise.all([secondsBehind(HOSTS), secondsBehind(HOSTS, { answeredBefore: true })]);
  return [
    stated(`${HEALTHY_ROWS} rows for a healthy host, alone`, alone, SECONDS),
    stated(`Delay from ${HOSTS} hung hosts that have never answered`, unknown - alone, SECONDS),
    stated(`Delay from ${HOSTS} hosts that were healthy too, and hang together`, known - alone, SECONDS),
  ];
};
