import { atMost, exactly, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";
import type { Report } from "../worker/protocol.ts";

const KEYS = 100;

/** Plays ticks until every item has gone. */
function deliver(items: number) {
  return withRig({}, async (rig) => {
    const receiver = await rig.receiver(100);
    const inserting = await rig.db.insert({
      count: items,
      distinct: KEYS,
      channels: webhookTo(receiver),
      columns: { digest: "key-{n}" },
    });
    const reports: Report[] = [];
    while ((await rig.db.count("notifications")) > 0 && reports.length < 10) reports.push(await rig.tick());
    requireOnceEach(receiver.accepted, items / 100);
    const each = (use: (report: Report) => number) => reports.reduce((sum, report) => sum + use(report), 0) / items;
    return {
      ticks: reports.length,
      read: each(({ rowsRead }) => rowsRead),
      written: each(({ rowsWritten }) => rowsWritten) + inserting.rowsWritten / items,
    };
  });
}

export const digests: Scenario = async () => {
  const [few, many] = [await deliver(10_000), await deliver(100_000)];
  const growth = Math.max(many.read / few.read, many.written / few.written);
  return [
    exactly("Ticks for 10,000 items under 100 keys", few.ticks, 1),
    stated("Rows written for an item, with its insert", few.written, { decimals: 1 }),
    atMost("Growth in reads or writes for each, with 100,000", growth, 1.1, { unit: "×", decimals: 2 }),
  ];
};
