// One row, or a few, behind something that could keep them waiting.

import { setTimeout as sleep } from "node:timers/promises";
import { DAY, MINUTE, SECOND } from "../../src/schedule/time.ts";
import { atMost, exactly, type Figure, format, type Scenario, stated } from "../figure.ts";
import { waitUntil } from "../harness/deadline.ts";
import { EMAIL, SLACK, webhookTo } from "../harness/destinations.ts";
import { type Rig, withRig } from "../harness/rig.ts";

const SECONDS = { unit: " s", decimals: 1 };
const MOST_TICKS = 30;
/** For the cases that count ticks or places, and need not wait for a Slack channel's whole minute. */
const SHORT_TICKS = { TICK_BUDGET_MS: "5000" };

const earlier = () => ({ next_fire_at: Date.now() - MINUTE });
const posts = ({ providers }: Rig) => providers.slack.messages.map(({ text }) => String(text).split("\n")[0]);

async function ticksUntil({ tick }: Rig, isDone: () => boolean): Promise<number> {
  let ticks = 0;
  for (; ticks < MOST_TICKS && !isDone(); ticks++) await tick();
  return isDone() ? ticks : Infinity;
}

/** Seconds from now until `isDone`. The tick is cut off with the rig. */
async function secondsUntil(running: Promise<unknown>, isDone: () => boolean): Promise<number> {
  const startedAt = performance.now();
  await Promise.race([running, waitUntil(2 * MINUTE, "the row", isDone)]);
  return isDone() ? (performance.now() - startedAt) / SECOND : Infinity;
}

const behindSlowHost = (latencyMs: number) =>
  withRig({}, async (rig) => {
    await rig.db.insert({ count: 5000, channels: webhookTo(await rig.receiver(latencyMs)), columns: earlier() });
    await rig.db.insert({ count: 1, channels: EMAIL });
    const seconds = await secondsUntil(rig.tick(), () => rig.providers.resend.emails.length > 0);
    const host = latencyMs === Infinity ? "hangs" : `answers in ${format(latencyMs)} ms`;
    return atMost(`An e-mail behind 5,000 rows for a host that ${host}`, seconds, 10, SECONDS);
  });

const amongRejected = (rejected: number, outageTicks: number) =>
  withRig({}, async (rig) => {
    const receiver = Object.assign(await rig.receiver(20), { rejects: "Rejected", down: true });
    const channels = webhookTo(receiver);
    await rig.db.insert({ count: rejected, channels, columns: { ...earlier(), title: "Rejected" } });
    await rig.db.insert({ count: 20, channels });
    for (let ticks = 0; ticks < outageTicks; ticks++) await rig.tick();
    receiver.down = false;
    const ticks = await ticksUntil(rig, () => receiver.accepted.length === 20);
    const outage = outageTicks > 0 ? `after ${outageTicks} minutes' outage` : "with no outage";
    return stated(`Ticks for 20 rows behind ${rejected} that always get a 500, ${outage}`, ticks);
  });

const behindHold = () =>
  withRig({}, async (rig) => {
    const receiver = await rig.receiver(100);
    rig.providers.resend.dailyQuota = 0;
    await rig.db.insert({ count: 50_000, channels: EMAIL, columns: earlier() });
    await rig.db.insert({ count: 1, channels: webhookTo(receiver) });
    const ticks = await ticksUntil(rig, () => receiver.accepted.length > 0);
    return stated("Ticks for a webhook behind 50,000 rows for a held lane", ticks);
  });

const behindSlackOnFree = () =>
  withRig({ vars: { ...SHORT_TICKS, PLAN: "free" } }, async (rig) => {
    const receiver = await rig.receiver(100);
    await rig.db.insert({ count: 1000, channels: SLACK, distinct: 1, columns: earlier() });
    await rig.db.insert({ count: 1, channels: webhookTo(receiver) });
    const ticks = await ticksUntil(rig, () => receiver.accepted.length > 0);
    return stated("Ticks for a webhook behind 1,000 Slack rows, with `PLAN=free`", ticks);
  });

const urgentSlackRow = () =>
  withRig({}, async (rig) => {
    await rig.db.insert({ count: 2000, channels: SLACK, distinct: 1 });
    const running = rig.tick();
    await sleep(4500);
    await rig.db.insert({ count: 1, channels: SLACK, columns: { title: "Urgent", priority: "high" } });
    const seconds = await secondsUntil(running, () => posts(rig).includes("Urgent"));
    return atMost("A high-priority Slack row, inserted during a tick behind 2,000", seconds, 5, SECONDS);
  });

const urgentEmails = () =>
  withRig({}, async ({ db, tick, providers: { resend } }) => {
    resend.dailyQuota = 0;
    await db.insert({ count: 2990, channels: EMAIL, columns: earlier() });
    await db.insert({ count: 10, channels: EMAIL, columns: { title: "Urgent", priority: "high" } });
    await tick();
    resend.dailyQuota = Infinity;
    await tick(Date.now() + DAY);
    const first = resend.emails.filter(({ idempotencyKey }) => idempotencyKey === resend.emails[0]?.idempotencyKey);
    const urgent = first.filter(({ subject }) => subject === "Urgent").length;
    return exactly("Of ten high-priority e-mails among 3,000, in the first request after a hold", urgent, 10);
  });

export const starvation: Scenario = async (): Promise<Figure[]> => [
  await behindSlowHost(1500),
  await behindSlowHost(Infinity),
  await amongRejected(50, 10),
  await amongRejected(50, 0),
  await behindHold(),
  await behindSlackOnFree(),
  await urgentSlackRow(),
  await urgentEmails(),
];
