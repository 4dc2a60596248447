import { DAY, HOUR, MINUTE } from "../../src/schedule/time.ts";
import { atMost, exactly, type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { once } from "../harness/once.ts";
import { withRig } from "../harness/rig.ts";
import type { Report } from "../worker/protocol.ts";

/** Every tick of an hour, so that those on which a built-in job runs are among them. */
function playIdleHour(futureRows: number): Promise<Report[]> {
  return withRig({}, async ({ db, tick }) => {
    await db.insert({ count: futureRows, channels: EMAIL, columns: { next_fire_at: Date.now() + 7 * DAY } });
    // A database's first tick also registers the jobs.
    await tick(Math.ceil(Date.now() / HOUR) * HOUR);
    const reports: Report[] = [];
    while (reports.length < HOUR / MINUTE) reports.push(await tick());
    return reports;
  });
}

const idleHour = once(() => playIdleHour(1000));

/** What the ticks themselves use in a day. Each leaves a record, whose pruning lies beyond the hour that is played. */
export async function idleDay() {
  const reports = await idleHour();
  const perDay = (use: (report: Report) => number) => 24 * reports.reduce((sum, report) => sum + use(report), 0);
  return { rowsWritten: perDay(({ rowsWritten }) => rowsWritten + 1) };
}

export const idle: Scenario = async () => {
  const mostRead = (reports: Report[]) => Math.max(...reports.map(({ rowsRead }) => rowsRead));
  const hours = await Promise.all([idleHour(), playIdleHour(100_000)]);
  const [few, many] = [mostRead(hours[0]), mostRead(hours[1])];
  return [
    atMost("Most rows read by an idle tick, with 1,000 future rows", few, 99),
    exactly("The same, with 100,000", many, few),
    stated("Rows written by a day of idle ticks", (await idleDay()).rowsWritten),
  ];
};
