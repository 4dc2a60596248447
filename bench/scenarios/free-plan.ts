import { type Figure, type Scenario, stated } from "../figure.ts";
import type { Rows } from "../harness/database.ts";
import { EMAIL, SLACK, webhookTo } from "../harness/destinations.ts";
import type { Receiver } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";
import { webhookLifetime } from "./cost.ts";
import { idleDay } from "./idle.ts";

const SUBREQUEST_LIMIT = 50;
const DAILY_WRITE_QUOTA = 100_000;
const WARM_TICKS = 31;
const FREE = { vars: { PLAN: "free" } };
const MS = { unit: " ms", decimals: 1 };

const BACKLOGS: Record<string, (receiver: Receiver) => Rows> = {
  webhooks: (receiver) => ({ count: 1000, channels: webhookTo(receiver) }),
  "e-mails": () => ({ count: 1000, channels: EMAIL }),
  "Slack messages": () => ({ count: 1000, channels: SLACK, distinct: 10 }),
};

function sendsInFullTick(name: string, rowsFor: (receiver: Receiver) => Rows): Promise<Figure> {
  return withRig(FREE, async ({ db, tick, receiver }) => {
    await db.insert(rowsFor(await receiver(100)));
    const { fetches, d1Calls } = await tick();
    if (fetches + d1Calls > SUBREQUEST_LIMIT) throw new Error(`A tick made ${fetches + d1Calls} calls`);
    return stated(`Of 1,000 ${name}, sent by one tick`, await db.count("delivery_log WHERE outcome = 'delivered'"));
  });
}

/** The first tick finds nothing compiled. The others are medians, in an isolate that has done the same before. */
function smallTicks(): Promise<Figure[]> {
  return withRig(FREE, async ({ db, tick, receiver, inspector }) => {
    const channels = webhookTo(await receiver(100));
    async function medianCpuMs(count: number, ticks: number): Promise<number> {
      const times: number[] = [];
      while (times.length < ticks) {
        await db.insert({ count, channels });
        times.push((await inspector.cpu(tick)).ms);
      }
      return times.sort((a, b) => a - b)[Math.floor(ticks / 2)] ?? NaN;
    }
    return [
      stated("CPU of a new isolate's first tick, with five webhooks", await medianCpuMs(5, 1), MS),
      stated("Of a warm tick with five", await medianCpuMs(5, WARM_TICKS), MS),
      stated("Of a warm tick with none", await medianCpuMs(0, WARM_TICKS), MS),
    ];
  });
}

export const freePlan: Scenario = async () => {
  const figures: Figure[] = [];
  for (const [name, rowsFor] of Object.entries(BACKLOGS)) figures.push(await sendsInFullTick(name, rowsFor));
  const spareWrites = DAILY_WRITE_QUOTA - (await idleDay()).rowsWritten;
  const perDay = Math.floor(spareWrites / (await webhookLifetime()).rowsWritten / 100) * 100;
  return [...figures, ...(await smallTicks()), stated("Webhooks a day within the write quota, at best", perDay)];
};
