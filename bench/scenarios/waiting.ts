// What long waits cost, and whether they lose anybody.

import { DAY, HOUR } from "../../src/schedule/time.ts";
import { exactly, type Scenario, stated } from "../figure.ts";
import { EMAIL, SLACK, webhookTo } from "../harness/destinations.ts";
import { postedKeys, recipients } from "../harness/providers.ts";
import { type Rig, withRig } from "../harness/rig.ts";
import type { Report } from "../worker/protocol.ts";

const SIX_HOURS = 360;

async function ticks({ tick }: Rig, count: number): Promise<Report[]> {
  const reports: Report[] = [];
  while (reports.length < count) reports.push(await tick());
  return reports;
}

const sum = (reports: Report[], field: "rowsWritten" | "fetches") => reports.reduce((all, one) => all + one[field], 0);

/** The first two ticks find the host down and put its rows in line, which the figure for a backlog's writes covers. */
const heldFor = (rows: number) =>
  withRig({}, async (rig) => {
    const receiver = Object.assign(await rig.receiver(0), { down: true });
    if (rows > 0) await rig.db.insert({ count: rows, channels: webhookTo(receiver) });
    await ticks(rig, 2);
    return ticks(rig, SIX_HOURS);
  });

async function longHold() {
  const [idle, held] = await Promise.all([heldFor(0), heldFor(2000)]);
  const beyondIdle = sum(held, "rowsWritten") - sum(idle, "rowsWritten");
  return [stated("2,000 rows held for six hours: rows written beyond idle ticks", beyondIdle)];
}

const manyHolds = () =>
  withRig({}, async (rig) => {
    for (let hosts = 0; hosts < 50; hosts++) {
      await rig.db.insert({ count: 10, channels: webhookTo(Object.assign(await rig.receiver(0), { down: true })) });
    }
    await ticks(rig, 120);
    const most = Math.max(...(await ticks(rig, 60)).map(({ rowsWritten }) => rowsWritten));
    return [stated("50 hosts down: the most rows written by a tick in the third hour", most)];
  });

const dailyQuota = () =>
  withRig({}, async (rig) => {
    rig.providers.resend.dailyQuota = 3000;
    await rig.db.insert({ count: 20_000, channels: EMAIL });
    for (let hours = 0; hours < 7 * 24; hours += 2) await rig.tick(Date.now() + hours * HOUR);
    return [exactly("20,000 e-mails at 3,000 a day: sent in a week", new Set(recipients(rig.providers)).size, 20_000)];
  });

/** Ticks that are short and far apart stand in for a line that is long. */
const longSlackLine = () =>
  withRig({ vars: { TICK_BUDGET_MS: "2500" } }, async (rig) => {
    await rig.db.insert({ count: 30, channels: SLACK, distinct: 1 });
    for (let at = 0; at <= 3 * DAY; at += 4 * HOUR) await rig.tick(Date.now() + at);
    return [
      exactly(
        "30 Slack messages in a line that moves so slowly that it outlasts `MAX_WAIT`: sent",
        new Set(postedKeys(rig.providers)).size,
        30,
      ),
    ];
  });

export const waiting: Scenario = async () => [
  ...(await longHold()),
  ...(await manyHolds()),
  ...(await dailyQuota()),
  ...(await longSlackLine()),
];
