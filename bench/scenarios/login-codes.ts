import { SECOND } from "../../src/schedule/time.ts";
import { atMost, exactly, type Scenario } from "../figure.ts";
import { recipients } from "../harness/providers.ts";
import { withRig } from "../harness/rig.ts";

const CODES = 300;

export const loginCodes: Scenario = () =>
  withRig({}, async ({ db, loginCode, providers }) => {
    const startedAt = Date.now();
    await Promise.all(Array.from({ length: CODES }, (_, n) => loginCode(`user-${n}@example.com`)));
    const { results } = await db.run("SELECT max(attempted_at + duration_ms) AS at FROM delivery_log");
    return [
      exactly("Of 300 login codes at once, each by `sendNow`: sent with no tick", recipients(providers).length, CODES),
      atMost("The last of them, after", (Number(results[0]?.at) - startedAt) / SECOND, 10, { unit: " s", decimals: 1 }),
    ];
  });
