import { atMost, type Figure, format, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";
import { withinMemoryLimit } from "./largest-rows.ts";

const FLAT = 1.1;

/** Two full ticks to a receiver that answers at once. The first sorts the backlog, and so has the most in memory. */
function twoTicksOn(dueRows: number) {
  return withRig({}, async (rig) => {
    const receiver = await rig.receiver(0);
    await rig.db.insert({ count: dueRows, channels: webhookTo(receiver) });
    const { bytes } = await rig.inspector.peakHeap(rig.tick);
    const byFirst = receiver.accepted.length;
    const { rowsRead, rowsWritten } = await rig.tick();
    requireOnceEach(receiver.accepted, dueRows - (await rig.db.count("notifications")));
    const bySecond = receiver.accepted.length - byFirst;
    return { dueRows, byFirst, bytes, perRow: { read: rowsRead / bySecond, written: rowsWritten / bySecond } };
  });
}

function describe({ dueRows, byFirst, bytes, perRow }: Awaited<ReturnType<typeof twoTicksOn>>): Figure[] {
  const due = `${format(dueRows)} due`;
  return [
    stated(`${due}: delivered by the first tick`, byFirst),
    withinMemoryLimit(`${due}: its peak memory`, bytes),
    stated(`${due}: rows read per delivery, in the second`, perRow.read, { decimals: 1 }),
    stated(`${due}: rows written per delivery, in the second`, perRow.written, { decimals: 2 }),
  ];
}

export const backlog: Scenario = async () => {
  const short = await twoTicksOn(40_000);
  const long = await twoTicksOn(160_000);
  const growth = Math.max(long.perRow.read / short.perRow.read, long.perRow.written / short.perRow.written);
  const times = { unit: "×", decimals: 2 };
  return [
    ...describe(short),
    ...describe(long),
    atMost("Growth in rows read or written per delivery", growth, FLAT, times),
    atMost("Growth in peak memory", long.bytes / short.bytes, 1.25, times),
  ];
};
