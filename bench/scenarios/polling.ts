import { setTimeout as sleep } from "node:timers/promises";
import { DAY, MINUTE, nextTickAfter, SECOND, startOfMinute } from "../../src/schedule/time.ts";
import { atMost, type Scenario, stated } from "../figure.ts";
import { EMAIL, webhookTo } from "../harness/destinations.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { CRON_OFFSET_MS, type Rig, withRig } from "../harness/rig.ts";
import type { Report } from "../worker/protocol.ts";

const POLLING = { vars: { POLL_INTERVAL_MS: "1000" } };
const MINUTES = 3;
const ROWS = 300;
const CRON_LATE_MS = 3 * SECOND;

/** The Paid plan's prices, beyond what it includes. */
const DOLLARS_PER_MILLION = { rowsRead: 0.001, rowsWritten: 1, cpuMs: 0.02 };

/** Runs a tick in each real minute, a little late as the cron would, and one more that ends the polling of the last. */
async function runCron({ tick }: Rig, minutes: number, meanwhile?: () => Promise<void>): Promise<Report[]> {
  const start = nextTickAfter(Date.now(), CRON_OFFSET_MS);
  await sleep(start + CRON_LATE_MS - Date.now());
  const ticks = Array.from({ length: minutes + 1 }, (_, minute) =>
    sleep(minute * MINUTE).then(() => tick(start + minute * MINUTE)),
  );
  await meanwhile?.();
  return (await Promise.all(ticks)).slice(0, minutes);
}

/** From each row's insert until the receiver has accepted it, in order. */
function measureLateness(): Promise<number[]> {
  return withRig(POLLING, async (rig) => {
    const receiver = await rig.receiver(100);
    await runCron(rig, MINUTES, async () => {
      const inserts = Array.from({ length: ROWS }, () =>
        sleep(Math.random() * MINUTES * MINUTE).then(() => rig.db.insert({ count: 1, channels: webhookTo(receiver) })),
      );
      await Promise.all(inserts);
    });
    requireOnceEach(receiver.accepted, ROWS);
    const { results } = await rig.db.run(
      "SELECT attempted_at + duration_ms - occurrence_at AS ms FROM delivery_log ORDER BY 1",
    );
    return results.map(({ ms }) => Number(ms));
  });
}

/** One tick that no other takes over from, and so polls for 75 seconds, against one that does not poll. */
async function measureIdlePoll() {
  const play = (options: typeof POLLING | { vars?: undefined }) =>
    withRig(options, async (rig) => {
      await rig.db.insert({ count: 100_000, channels: EMAIL, columns: { next_fire_at: Date.now() + 7 * DAY } });
      // A tick that is over 75 seconds late does not poll. This one registers the jobs and warms the code up.
      await rig.tick(startOfMinute(Date.now()) - 2 * MINUTE);
      let report: Report | undefined;
      const { ms } = await rig.inspector.cpu(async () => {
        report = await rig.tick();
      });
      return { ...(report as Report), cpuMs: ms };
    });
  const [polling, plain] = [await play(POLLING), await play({})];
  const each = (field: keyof typeof DOLLARS_PER_MILLION) =>
    (polling[field] - plain[field]) / (polling.d1Calls - plain.d1Calls);
  return { rowsRead: each("rowsRead"), rowsWritten: each("rowsWritten"), cpuMs: each("cpuMs") };
}

export const polling: Scenario = async () => {
  const lateness = await measureLateness();
  const at = (fraction: number) => (lateness[Math.ceil(fraction * lateness.length) - 1] ?? Infinity) / SECOND;
  const poll = await measureIdlePoll();
  const polls = DAY / SECOND;
  const fields = Object.keys(poll) as (keyof typeof poll)[];
  const dollars = fields.reduce((sum, field) => sum + (poll[field] * polls * DOLLARS_PER_MILLION[field]) / 1e6, 0);
  const seconds = { unit: " s", decimals: 2 };
  return [
    atMost("Lateness, median", at(0.5), 1, seconds),
    atMost("Lateness, 99th percentile", at(0.99), 2, seconds),
    stated("A day of idle polls, in D1 and CPU time", dollars, { unit: "$", decimals: 4 }),
  ];
};
