import { atMost, type Figure, format, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";
import { withinMemoryLimit } from "./largest-rows.ts";

const FLAT = 1.1;

/** One full tick, the first, when the backlog is at its longest. The receiver answers at once. */
function firstTickOn(dueRows: number) {
  return withRig({}, async (rig) => {
    const receiver = await rig.receiver(0);
    await rig.db.insert({ count: dueRows, channels: webhookTo(receiver) });
    const { result: tick, bytes } = await rig.inspector.peakHeap(rig.tick);
    const delivered = dueRows - (await rig.db.count("notifications"));
    requireOnceEach(receiver.accepted, delivered);
    const perRow = { read: tick.rowsRead / delivered, written: tick.rowsWritten / delivered };
    return { dueRows, delivered, bytes, perRow };
  });
}

function describe({ dueRows, delivered, bytes, perRow }: Awaited<ReturnType<typeof firstTickOn>>): Figure[] {
  const due = `${format(dueRows)} due`;
  return [
    stated(`${due}: delivered by the tick`, delivered),
    stated(`${due}: rows read per delivery`, perRow.read, { decimals: 1 }),
    stated(`${due}: rows written per delivery`, perRow.written, { decimals: 2 }),
    withinMemoryLimit(`${due}: peak memory`, bytes),
  ];
}

export const backlog: Scenario = async () => {
  const short = await firstTickOn(10_000);
  const long = await firstTickOn(100_000);
  const growth = Math.max(long.perRow.read / short.perRow.read, long.perRow.written / short.perRow.written);
  return [
    ...describe(short),
    ...describe(long),
    atMost("Growth in rows read or written per delivery", growth, FLAT, { unit: "×", decimals: 2 }),
  ];
};
