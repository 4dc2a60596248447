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
    const { ms } = await rig.inspector.cpu(async () => {
      while ((await rig.db.count("notifications")) > 0 && reports.length < 10) reports.push(await rig.tick());
    });
    requireOnceEach(receiver.accepted, items / 100);
    const each = (use: (report: Report) => number) => reports.reduce((sum, report) => sum + use(report), 0) / items;
    return {
      ticks: reports.length,
      recorded: await rig.db.count("delivery_log WHERE outcome = 'delivered' AND notification_id NOT GLOB 'digest:*'"),
      read: each(({ rowsRead }) => rowsRead),
      written: each(({ rowsWritten }) => rowsWritten) + inserting.rowsWritten / items,
      cpuMs: ms / items,
    };
  });
}

export const digests: Scenario = async () => {
  const [few, many] = [await deliver(10_000), await deliver(100_000)];
  const decimals = 1;
  return [
    exactly("10,000 items: ticks", few.ticks, 1),
    exactly("10,000 items: recorded as delivered", few.recorded, 10_000),
    stated("10,000 items: rows read per item", few.read, { decimals }),
    stated("10,000 items: rows written per item, with its insert", few.written, { decimals }),
    stated("10,000 items: CPU per item", few.cpuMs, { unit: " ms", decimals: 2 }),
    stated("100,000 items: ticks", many.ticks),
    exactly("100,000 items: recorded as delivered", many.recorded, 100_000),
    atMost("100,000 items: rows read per item, as a multiple", many.read / few.read, 1.1, { decimals: 2 }),
    atMost("100,000 items: rows written per item, as a multiple", many.written / few.written, 1.1, { decimals: 2 }),
    stated("100,000 items: CPU per item", many.cpuMs, { unit: " ms", decimals: 2 }),
  ];
};
