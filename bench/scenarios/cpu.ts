import { HOUR, MINUTE } from "../../src/schedule/time.ts";
import { atMost, type Scenario, stated } from "../figure.ts";
import type { Rows } from "../harness/database.ts";
import { EMAIL, webhookTo } from "../harness/destinations.ts";
import { recipients } from "../harness/providers.ts";
import { type Receiver, requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const ROWS = 2000;
const DEFAULT_TICK_LIMIT = 10_000;
const CPU_LIMIT_S = 30;

function series(recurrence: string) {
  return (receiver: Receiver) => ({ channels: webhookTo(receiver), columns: { recurrence, timezone: "Europe/Paris" } });
}

type Case = (receiver: Receiver) => Omit<Rows, "count">;

const CASES: Case[] = [
  (receiver) => ({ channels: webhookTo(receiver) }),
  () => ({ channels: EMAIL }),
  series("0 * * * *"),
  series("FREQ=HOURLY;BYMINUTE=0;BYSECOND=0"),
];

function cpuMsPerDelivery(rowsFor: Case): Promise<number> {
  return withRig({}, async (rig) => {
    const receiver = await rig.receiver(0);
    const { channels, columns } = rowsFor(receiver);
    const dueAt = Math.ceil((Date.now() + MINUTE) / HOUR) * HOUR;
    await rig.db.insert({ count: ROWS, channels, columns: { ...columns, next_fire_at: dueAt } });
    const { ms } = await rig.inspector.cpu(() => rig.tick(dueAt));
    requireOnceEach([...receiver.accepted, ...recipients(rig.providers)], ROWS);
    return ms / ROWS;
  });
}

export const cpu: Scenario = async () => {
  const costs: number[] = [];
  for (const rowsFor of CASES) costs.push(await cpuMsPerDelivery(rowsFor));
  const fullTick = (Math.max(...costs) * DEFAULT_TICK_LIMIT) / 1000;
  return [
    stated("CPU for a webhook", costs[0] ?? NaN, { unit: " ms", decimals: 2 }),
    atMost("For a tick of 10,000 of the costliest rows", fullTick, CPU_LIMIT_S, { unit: " s", decimals: 1 }),
  ];
};
