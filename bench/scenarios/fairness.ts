import { MINUTE } from "../../src/schedule/time.ts";
import { atLeast, atMost, exactly, type Scenario } from "../figure.ts";
import { SLACK, webhookTo } from "../harness/destinations.ts";
import { postedKeys } from "../harness/providers.ts";
import { countRepeats } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const HEALTHY_ROWS = 200;

export const fairness: Scenario = () =>
  withRig({}, async ({ db, tick, receiver, providers }) => {
    const [hung, healthy] = [await receiver(Infinity), await receiver(100)];
    const dueFor = (minutes: number) => ({ next_fire_at: Date.now() - minutes * MINUTE });
    await db.insert({ count: 200, channels: webhookTo(hung), columns: dueFor(3) });
    await db.insert({ count: 2000, channels: SLACK, distinct: 1, columns: dueFor(2) });
    await db.insert({ count: HEALTHY_ROWS, channels: webhookTo(healthy), columns: dueFor(1) });

    const startedAt = performance.now();
    const { durationMs } = await tick();
    const { messages, calls } = providers.slack;
    return [
      exactly("Healthy rows delivered", new Set(healthy.accepted).size, HEALTHY_ROWS),
      atMost("The last of them, after", (healthy.lastAcceptedAt - startedAt) / 1000, 15, { unit: " s", decimals: 1 }),
      atLeast("Slack messages a second, over the tick", (1000 * messages.length) / durationMs, 0.85, { decimals: 2 }),
      atMost("429s from Slack", calls.filter(({ status }) => status === 429).length, 3),
      atMost("Sent twice", countRepeats([...healthy.accepted, ...postedKeys(providers)]), 0),
    ];
  });
