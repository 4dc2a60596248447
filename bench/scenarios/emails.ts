import { atMost, exactly, type Figure, format, type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { recipients } from "../harness/providers.ts";
import { countRepeats } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

function oneTickOf(rows: number, vars: Record<string, string>): Promise<Figure[]> {
  return withRig({ vars }, async ({ db, tick, providers }) => {
    await db.insert({ count: rows, channels: EMAIL });
    const { durationMs } = await tick();
    const sentInOneTick = new Set(recipients(providers)).size;
    // Whatever the first tick had failed to write back, the second would send again.
    await tick();
    const { requests } = providers.resend;
    const due = `${format(rows)} due`;
    return [
      exactly(`${due}: sent by one tick`, sentInOneTick, rows),
      atMost(`${due}: sent twice`, countRepeats(recipients(providers)), 0),
      stated(`${due}: length of the tick`, durationMs / 1000, { unit: " s", decimals: 1 }),
      stated(`${due}: requests to Resend`, requests.length),
      stated(`${due}: of those, answered 429`, requests.filter(({ status }) => status === 429).length),
    ];
  });
}

export const emails: Scenario = async () => [
  ...(await oneTickOf(10_000, {})),
  ...(await oneTickOf(40_000, { TICK_LIMIT: "40000" })),
];
