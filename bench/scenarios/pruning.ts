import { DAY, HOUR, MINUTE } from "../../src/schedule/time.ts";
import { atLeast, type Scenario, stated } from "../figure.ts";
import { withRig } from "../harness/rig.ts";

/** Well over an hour's share of a million a day. */
const RECORDS = 100_000;

const INSERT_RECORDS = `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ${RECORDS})
  INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, outcome, attempted_at)
  SELECT hex(randomblob(16)), ?1 - n, 'bench', 'delivered', 'delivered', ?1 - n FROM numbers`;

export const pruning: Scenario = () =>
  withRig({}, async ({ db, tick }) => {
    await db.run(INSERT_RECORDS, Date.now() - 31 * DAY);
    let longestMs = 0;
    for (let ticks = 0; ticks < HOUR / MINUTE; ticks++) longestMs = Math.max(longestMs, (await tick()).durationMs);
    const pruned = RECORDS - (await db.count("delivery_log"));
    return [
      atLeast("Of 100,000 expired records, pruned in an hour", pruned, Math.ceil(1_000_000 / 24)),
      stated("The longest of those ticks", longestMs / 1000, { unit: " s", decimals: 1 }),
    ];
  });
