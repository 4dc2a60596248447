import { atLeast, atMost, type Figure, type Scenario, stated } from "../figure.ts";
import type { Rows } from "../harness/database.ts";
import { EMAIL, SLACK, webhookTo } from "../harness/destinations.ts";
import type { Receiver } from "../harness/receiver.ts";
import { type Rig, withRig } from "../harness/rig.ts";
import { idleDay } from "./idle.ts";
import { webhookLifetime } from "./writes.ts";

const SUBREQUEST_LIMIT = 50;
const DAILY_WRITE_QUOTA = 100_000;
const FREE = { vars: { PLAN: "free" } };
const MS = { unit: " ms", decimals: 1 };

const BACKLOGS: Record<string, (receiver: Receiver) => Rows> = {
  webhooks: (receiver) => ({ count: 1000, channels: webhookTo(receiver) }),
  "e-mails": () => ({ count: 1000, channels: EMAIL }),
  "Slack messages": () => ({ count: 1000, channels: SLACK, distinct: 10 }),
};

async function measureTick({ inspector, db, tick }: Rig) {
  const delivered = () => db.count("delivery_log WHERE outcome = 'delivered'");
  const before = await delivered();
  const { result, ms } = await inspector.cpu(tick);
  return { ...result, cpuMs: ms, sends: (await delivered()) - before };
}

function fullTick(name: string, rowsFor: (receiver: Receiver) => Rows): Promise<Figure[]> {
  return withRig(FREE, async (rig) => {
    await rig.tick();
    await rig.db.insert(rowsFor(await rig.receiver(100)));
    const { fetches, d1Calls, sends, cpuMs } = await measureTick(rig);
    const next = await measureTick(rig);
    return [
      atMost(`Backlog of ${name}: fetches plus D1 calls in a tick`, fetches + d1Calls, SUBREQUEST_LIMIT),
      atLeast(`Backlog of ${name}: sends in a tick`, sends, 20),
      stated(`Backlog of ${name}: rows written by the next tick, per send`, next.rowsWritten / next.sends, {
        decimals: 1,
      }),
      stated(`Backlog of ${name}: CPU of the tick`, cpuMs, MS),
    ];
  });
}

/** The first tick finds nothing compiled. The others are medians, in an isolate that has done the same before. */
function smallTicks(): Promise<Figure[]> {
  return withRig(FREE, async (rig) => {
    const channels = webhookTo(await rig.receiver(100));
    async function cpuMsWith(count: number): Promise<number> {
      await rig.db.insert({ count, channels });
      return (await measureTick(rig)).cpuMs;
    }
    const figures = [stated("CPU of a new isolate's first tick, with 1 webhook", await cpuMsWith(1), MS)];
    for (const count of [0, 1, 5, 10]) {
      const times: number[] = [];
      while (times.length < 5) times.push(await cpuMsWith(count));
      figures.push(stated(`CPU of a later tick, with ${count}`, times.sort((a, b) => a - b)[2] ?? 0, MS));
    }
    return figures;
  });
}

export const freePlan: Scenario = async () => {
  const figures: Figure[] = [];
  for (const [name, rowsFor] of Object.entries(BACKLOGS)) figures.push(...(await fullTick(name, rowsFor)));
  const spareWrites = DAILY_WRITE_QUOTA - (await idleDay()).rowsWritten;
  const perDay = Math.floor(spareWrites / (await webhookLifetime()).rowsWritten / 100) * 100;
  return [...figures, ...(await smallTicks()), stated("Webhooks a day within the write quota, at best", perDay)];
};
