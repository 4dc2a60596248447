import { atMost, exactly, type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { recipients } from "../harness/providers.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";
import type { Report } from "../worker/protocol.ts";

const ITEMS_EACH = 2;
const MOST_TICKS = 20;

/** Plays ticks until each user has had their digest. */
function deliver(users: number) {
  return withRig({}, async ({ db, tick, providers }) => {
    const columns = { digest: "daily", user_id: "user-{n}" };
    const inserting = await db.insert({ count: users * ITEMS_EACH, distinct: users, channels: EMAIL, columns });
    const reports: Report[] = [];
    while ((await db.count("notifications")) > 0 && reports.length < MOST_TICKS) reports.push(await tick());
    requireOnceEach(recipients(providers), users);
    const each = (field: "rowsRead" | "rowsWritten") =>
      reports.reduce((sum, one) => sum + one[field], inserting[field]) / users;
    return {
      ticks: reports.length,
      ms: reports[0]?.durationMs ?? 0,
      read: each("rowsRead"),
      written: each("rowsWritten"),
    };
  });
}

export const digests: Scenario = async () => {
  const [few, many] = [await deliver(5000), await deliver(50_000)];
  const growth = Math.max(many.read / few.read, many.written / few.written);
  return [
    exactly("Ticks for 5,000 daily digests of two items, one a user", few.ticks, 1),
    stated("Its length", few.ms / 1000, { unit: " s", decimals: 1 }),
    stated("Rows written for each, with its items", few.written),
    atMost("Reads or writes for each of 50,000 digests, against each of 5,000", growth, 1.2, {
      unit: "×",
      decimals: 2,
    }),
  ];
};
