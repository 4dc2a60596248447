import { HOUR, MINUTE } from "../../src/schedule/time.ts";
import { atMost, type Figure, type Scenario, stated } from "../figure.ts";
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

const CASES: Record<string, (receiver: Receiver) => Omit<Rows, "count">> = {
  Webhook: (receiver) => ({ channels: webhookTo(receiver) }),
  "Batched e-mail": () => ({ channels: EMAIL }),
  "Webhook of a cron series": series("0 * * * *"),
  "Webhook of an RRULE series": series("FREQ=HOURLY;BYMINUTE=0;BYSECOND=0"),
};

function cpuMsPerDelivery(rowsFor: (typeof CASES)[string]): Promise<number> {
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
  const figures: Figure[] = [];
  let costliest = 0;
  for (const [name, rowsFor] of Object.entries(CASES)) {
    const ms = await cpuMsPerDelivery(rowsFor);
    costliest = Math.max(costliest, ms);
    figures.push(stated(`${name}: CPU per delivery`, ms, { unit: " ms", decimals: 2 }));
  }
  const fullTick = (costliest * DEFAULT_TICK_LIMIT) / 1000;
  return [
    ...figures,
    atMost("10,000 times the costliest: a full tick", fullTick, CPU_LIMIT_S, { unit: " s", decimals: 1 }),
  ];
};
