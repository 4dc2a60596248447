import { atMost, exactly, type Scenario, stated } from "../figure.ts";
import { EMAIL, SLACK, webhookTo } from "../harness/destinations.ts";
import { postedKeys, recipients } from "../harness/providers.ts";
import { countRepeats } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const ROWS = 60;
const TICKS_DOWN = 3 * 60;
const MOST_TICKS_AFTER = 120;

export const outage: Scenario = () =>
  withRig({}, async (rig) => {
    const { db, tick, providers } = rig;
    const receiver = await rig.receiver(100);
    await db.insert({ count: ROWS, channels: webhookTo(receiver) });
    await db.insert({ count: ROWS, channels: EMAIL });
    await db.insert({ count: ROWS, channels: SLACK, distinct: 6 });

    receiver.down = providers.down = true;
    for (let ticks = 0; ticks < TICKS_DOWN; ticks++) await tick();
    receiver.down = providers.down = false;

    let ticksAfter = 0;
    for (; ticksAfter < MOST_TICKS_AFTER && (await db.count("notifications WHERE next_fire_at")) > 0; ticksAfter++) {
      await tick();
    }
    const sent = {
      Webhooks: receiver.accepted,
      "E-mails": recipients(providers),
      "Slack messages": postedKeys(providers),
    };
    return [
      ...Object.entries(sent).map(([name, keys]) => exactly(`${name} delivered afterwards`, new Set(keys).size, ROWS)),
      atMost("Dead letters", await db.count("dead_letters"), 0),
      atMost("Sent twice", countRepeats(Object.values(sent).flat()), 0),
      stated("Ticks from the outage's end to an empty queue", ticksAfter),
    ];
  });
