import { exactly, type Figure, format, type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { recipients } from "../harness/providers.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

function oneTickOf(rows: number, vars: Record<string, string>): Promise<Figure[]> {
  return withRig({ vars }, async ({ db, tick, providers }) => {
    await db.insert({ count: rows, channels: EMAIL });
    const { durationMs } = await tick();
    const sent = recipients(providers).length;
    // Whatever the first tick had failed to write back, the second would send again.
    await tick();
    requireOnceEach(recipients(providers), rows);
    return [
      exactly(`Of ${format(rows)} due, sent by one tick`, sent, rows),
      stated("Its length", durationMs / 1000, { unit: " s", decimals: 1 }),
    ];
  });
}

export const emails: Scenario = async () => [
  ...(await oneTickOf(10_000, {})),
  ...(await oneTickOf(40_000, { TICK_LIMIT: "40000" })),
];
