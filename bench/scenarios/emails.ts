import { atMost, exactly, type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { recipients } from "../harness/providers.ts";
import { countRepeats } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const ROWS = 10_000;

export const emails: Scenario = () =>
  withRig({}, async ({ db, tick, providers }) => {
    await db.insert({ count: ROWS, channels: EMAIL });
    const { durationMs } = await tick();
    const sentInOneTick = new Set(recipients(providers)).size;
    // Whatever the first tick had failed to write back, the second would send again.
    await tick();
    const { requests } = providers.resend;
    return [
      exactly("E-mails sent by one tick", sentInOneTick, ROWS),
      atMost("Sent twice", countRepeats(recipients(providers)), 0),
      stated("Length of the tick", durationMs / 1000, { unit: " s", decimals: 1 }),
      stated("Requests to Resend", requests.length),
      stated("Of those, answered 429", requests.filter(({ status }) => status === 429).length),
    ];
  });
