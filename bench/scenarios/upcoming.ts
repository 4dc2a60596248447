import { DAY } from "../../src/schedule/time.ts";
import { atMost, type Scenario } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { withRig } from "../harness/rig.ts";

const CALLS = 50;
const RULES = ["0 8,20 * * *", "FREQ=DAILY;BYHOUR=9;BYMINUTE=0;COUNT=30", "FREQ=WEEKLY;BYDAY=MO,TH", "every 6h"];

export const upcoming: Scenario = () =>
  withRig({}, async ({ db, operate, inspector }) => {
    const series = { timezone: "Europe/Berlin", next_fire_at: Date.now() + DAY };
    await db.insert({ count: 20_000, channels: EMAIL, columns: { ...series, recurrence: "@daily", user_id: "u{n}" } });
    for (const recurrence of RULES)
      await db.insert({ count: 5, channels: EMAIL, columns: { ...series, recurrence, user_id: "patient" } });

    const ask = () => operate("upcoming", { user_id: "patient" });
    const askOften = async () => {
      for (let call = 0; call < CALLS; call++) await ask();
    };
    await askOften();
    const { ms } = await inspector.cpu(askOften);
    return [
      atMost("Rows read, for a user with 20 series among 20,000", (await ask()).rowsRead, 70),
      atMost("CPU for the next ten occurrences, when warm", ms / CALLS, 10, { unit: " ms", decimals: 1 }),
    ];
  });
