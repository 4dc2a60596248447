import { atMost, type Figure, type Scenario } from "../figure.ts";
import type { Rows } from "../harness/database.ts";
import { EMAIL, SLACK, webhookTo } from "../harness/destinations.ts";
import { type Receiver, requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const MB = 1024 * 1024;
const MEMORY_LIMIT_MB = 128;
/** Together, more than an isolate can hold. */
const ROWS = 600;
/** Just under 256 KB. JSON has to escape the quotes, and one euro sign makes V8 take two bytes for every character. */
const columns = { body: `€${'say "x" '.repeat(32_700)}` };

const LARGEST: ((receiver: Receiver) => Rows)[] = [
  (receiver) => ({ count: ROWS, channels: webhookTo(receiver), columns }),
  () => ({ count: ROWS, channels: EMAIL, columns }),
  () => ({ count: ROWS, channels: SLACK, distinct: 1, columns }),
  () => ({
    count: 5000,
    channels: Array.from({ length: 20 }, (_, index) => ({ type: "slack", channel: `C0BENCH${index}X{n}` })),
  }),
];

function withinMemoryLimit(label: string, bytes: number): Figure {
  return atMost(label, bytes / MB, MEMORY_LIMIT_MB, { unit: " MB" });
}

/** Two full ticks to a receiver that answers at once. The first puts the backlog in line, and so has the most in memory. */
function twoTicksOn(dueRows: number) {
  return withRig({}, async (rig) => {
    const receiver = await rig.receiver(0);
    await rig.db.insert({ count: dueRows, channels: webhookTo(receiver) });
    const { bytes } = await rig.inspector.peakHeap(rig.tick);
    await rig.tick();
    requireOnceEach(receiver.accepted, dueRows - (await rig.db.count("notifications")));
    return bytes;
  });
}

function oneTickOn(rowsFor: (receiver: Receiver) => Rows): Promise<number> {
  return withRig({ vars: { TICK_BUDGET_MS: "8000" } }, async (rig) => {
    await rig.db.insert(rowsFor(await rig.receiver(100)));
    const { bytes } = await rig.inspector.peakHeap(rig.tick);
    if ((await rig.db.count("delivery_log WHERE outcome = 'delivered'")) === 0) throw new Error("No row was sent");
    return bytes;
  });
}

export const memory: Scenario = async () => {
  const [short, long] = [await twoTicksOn(40_000), await twoTicksOn(160_000)];
  const largest: number[] = [];
  for (const rowsFor of LARGEST) largest.push(await oneTickOn(rowsFor));
  return [
    withinMemoryLimit("Peak memory with 40,000 webhooks due", short),
    atMost("With 160,000, as a multiple", long / short, 1.25, { unit: "×", decimals: 2 }),
    withinMemoryLimit("The most with rows of 256 KB, or with 20 destinations", Math.max(...largest)),
  ];
};
