import { atLeast, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { withRig } from "../harness/rig.ts";

const LATENCY_MS = 100;
const LOOP_REQUESTS = 600;

/** One tick of 30 seconds, in which each tenant has one webhook, and so a lane of its own. */
function oneTickFor(tenants: number) {
  return withRig({ vars: { TICK_BUDGET_MS: "30000" } }, async (rig) => {
    const bare = await rig.bareLoops((await rig.receiver(LATENCY_MS)).url, LOOP_REQUESTS);
    const receiver = await rig.receiver(LATENCY_MS);
    await rig.db.insert({ count: tenants, channels: webhookTo(receiver), columns: { tenant: "tenant-{n}" } });
    const { durationMs } = await rig.tick();
    const sent = receiver.accepted.length;
    if (new Set(receiver.accepted).size < sent) throw new Error("A webhook was sent twice");
    return (100 * sent * bare.durationMs) / (durationMs * LOOP_REQUESTS);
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
  return [
    atLeast("20,000 tenants with a webhook each, against the loops", await oneTickFor(20_000), 80, { unit: "%" }),
    stated("CPU for a webhook, with 4,000 tenants in line", await cpuMsFor(4000), style),
    stated("With 20,000", await cpuMsFor(20_000), style),
  ];
};
