import { MINUTE } from "../../src/schedule/time.ts";
import { type Scenario, stated } from "../figure.ts";
import { waitUntil } from "../harness/deadline.ts";
import { webhookTo } from "../harness/destinations.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const HOSTS = 50;
const ROWS_PER_HOST = 10;
const HEALTHY_ROWS = 200;
const SECONDS = { unit: " s", decimals: 1 };

/** Seconds from a tick's start until a host that answered in the tick before has all its rows, which are due last. */
function secondsBehind(hosts: number, { answeredBefore = false } = {}): Promise<number> {
  return withRig({}, async ({ db, tick, receiver }) => {
    const healthy = await receiver(100);
    const others = await Promise.all(Array.from({ length: hosts }, () => receiver(0)));
    for (const host of answeredBefore ? [healthy, ...others] : [healthy]) {
      await db.insert({ count: 1, channels: webhookTo(host) });
    }
    await tick();
    requireOnceEach(healthy.accepted.splice(0), 1);

    for (const host of others) {
      host.latencyMs = Infinity;
      await db.insert({
        count: ROWS_PER_HOST,
        channels: webhookTo(host),
        columns: { next_fire_at: Date.now() - MINUTE },
      });
    }
    await db.insert({ count: HEALTHY_ROWS, channels: webhookTo(healthy) });

    const startedAt = performance.now();
    // Most of this tick comes after the figure is known, so it is cut off with the rig.
    const running = tick();
    const served = waitUntil(MINUTE, "the healthy host's rows", () => healthy.accepted.length >= HEALTHY_ROWS);
    await Promise.race([running, served]);
    requireOnceEach(healthy.accepted, HEALTHY_ROWS);
    return (healthy.lastAcceptedAt - startedAt) / 1000;
  });
}

export const hungHosts: Scenario = async () => {
  const alone = await secondsBehind(0);
  const behindUnknown = await secondsBehind(HOSTS);
  const behindKnown = await secondsBehind(HOSTS, { answeredBefore: true });
  return [
    stated(`${HEALTHY_ROWS} rows for a healthy host, alone`, alone, SECONDS),
    stated(`Delay from ${HOSTS} hung hosts that have never answered`, behindUnknown - alone, SECONDS),
    stated(`Delay from ${HOSTS} hung hosts that were healthy a tick ago`, behindKnown - alone, SECONDS),
  ];
};
