import { HOUR, MINUTE } from "../../src/schedule/time.ts";
import { type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { withRig } from "../harness/rig.ts";

const ROWS = 100_000;

/** How many e-mails the first two ticks send. */
function sentInTwoTicks(columns: Record<string, string>) {
  return withRig({}, async ({ db, tick, providers }) => {
    const dueAt = Math.ceil((Date.now() + 10 * MINUTE) / HOUR) * HOUR;
    await db.insert({ count: ROWS, channels: EMAIL, columns: { ...columns, next_fire_at: dueAt } });
    const reports = [await tick(dueAt), await tick(dueAt + MINUTE)];
    return {
      sent: providers.resend.emails.length,
      seconds: Math.max(...reports.map(({ durationMs }) => durationMs)) / 1000,
    };
  });
}

export const series: Scenario = async () => {
  const [oneShots, repeating] = [
    await sentInTwoTicks({}),
    await sentInTwoTicks({ recurrence: "0 * * * *", timezone: "Europe/Paris" }),
  ];
  const seconds = { unit: " s", decimals: 1 };
  return [
    stated("Of 100,000 one-shots that are due at once, sent by two ticks", oneShots.sent),
    stated("The longer of those ticks", oneShots.seconds, seconds),
    stated("Of 100,000 series", repeating.sent),
    stated("The longer of those ticks", repeating.seconds, seconds),
  ];
};
