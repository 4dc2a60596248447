import { atLeast, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const LATENCY_MS = 100;
const LOOP_REQUESTS = 600;

/** Two ticks, each as a percentage of the loops' rate. Each tenant has one webhook, and so a lane of its own. */
function twoTicksFor(tenants: number) {
  return withRig({}, async (rig) => {
    const bare = await rig.bareLoops((await rig.receiver(LATENCY_MS)).url, LOOP_REQUESTS);
    const receiver = await rig.receiver(LATENCY_MS);
    await rig.db.insert({ count: tenants, channels: webhookTo(receiver), columns: { tenant: "tenant-{n}" } });
    const reports = [await rig.tick(), await rig.tick()];
    requireOnceEach(receiver.accepted, tenants - (await rig.db.count("notifications")));
    return reports.map(({ fetches, durationMs }) => (100 * fetches * bare.durationMs) / (durationMs * LOOP_REQUESTS));
  });
}

/** With no latency, and a limit on the sends, so that only the number of tenants differs. */
function cpuMsFor(tenants: number) {
  return withRig({ vars: { TICK_LIMIT: "2000" } }, async ({ db, tick, receiver, inspector }) => {
    const host = await receiver(0);
    const { accepted } = host;
    await db.insert({ count: tenants, channels: webhookTo(host), columns: { tenant: "tenant-{n}" } });
    // The first tick also plans every row.
    await tick();
    const before = accepted.length;
    const { ms } = await inspector.cpu(tick);
    return ms / (accepted.length - before);
  });
}

export const endpoints: Scenario = async () => {
  const style = { unit: " ms", decimals: 2 };
  const percent = { unit: "%", decimals: 1 };
  const [first = NaN, second = NaN] = await twoTicksFor(20_000);
  return [
    stated("Against the loops, in the tick that plans all 20,000", first, percent),
    atLeast("In the next", second, 80, percent),
    stated("CPU for a webhook, with 4,000 tenants in line", await cpuMsFor(4000), style),
    stated("With 20,000", await cpuMsFor(20_000), style),
  ];
};
