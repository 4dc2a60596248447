import { exactly, type Figure, format, type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { recipients } from "../harness/providers.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

function oneTickOf(rows: number, vars: Record<string, string>, columns?: Record<string, string>): Promise<Figure[]> {
  return withRig({ vars }, async ({ db, tick, providers }) => {
    await db.insert({ count: rows, channels: EMAIL, columns });
    const { durationMs } = await tick();
    const sent = recipients(providers).length;
    // Whatever the first tick had failed to write back, the second would send again.
    await tick();
    requireOnceEach(recipients(providers), rows);
    return [
      exactly(`Of ${format(rows)} due${columns ? " under a limit" : ""}, sent by one tick`, sent, rows),
      stated("Its length", durationMs / 1000, { unit: " s", decimals: 1 }),
    ];
  });
}

function oneTickOfLargeMails(): Promise<Figure[]> {
  return withRig({}, async ({ db, tick, providers }) => {
    const html = '<p style="margin: 0">A line of the newsletter.</p>\n'.repeat(800);
    await db.insert({ count: 2000, channels: [{ ...EMAIL[0], html }] });
    const { durationMs } = await tick();
    const sent = recipients(providers).length;
    return [
      stated("With 40 KB of HTML: e-mails in a batch", sent / providers.resend.requests.length),
      stated("And in a second", (1000 * sent) / durationMs),
    ];
  });
}

export const emails: Scenario = async () => [
  ...(await oneTickOf(10_000, {})),
  ...(await oneTickOf(10_000, { HOOKS: "limits" }, { topic: "news", user_id: "u{n}" })),
  ...(await oneTickOf(30_000, { TICK_LIMIT: "30000" })),
  ...(await oneTickOfLargeMails()),
];
