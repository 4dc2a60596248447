import { HOUR, MINUTE } from "../../src/schedule/time.ts";
import { atMost, exactly, type Figure, type Scenario } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { withRig } from "../harness/rig.ts";

const WEEKS = Array.from({ length: 30 }, (_, index) => index + 20).join();
const NEVER_MATCHING = {
  hourly: "FREQ=HOURLY;BYYEARDAY=1;BYMONTH=6",
  weekly: "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA,SU;BYSETPOS=8",
  yearly: `FREQ=YEARLY;BYWEEKNO=${WEEKS};BYMONTH=3;BYDAY=MO,TU,WE,TH,FR,SA,SU`,
};

/** Each series has a start of its own, so that none can use another's answer. */
const INSERT_SERIES = `WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?1)
  INSERT INTO notifications (title, channels, recurrence, timezone, next_fire_at)
  SELECT 'Hello', ?2, ?3, 'Europe/Paris', ?4 - n * 1000 FROM numbers`;

/** One tick on `count` new series, and one plain row behind them. */
function tickOn(recurrence: string, count: number) {
  return withRig({}, async (rig) => {
    const [forSeries, forPlainRow] = [await rig.receiver(0), await rig.receiver(0)];
    const dueAt = Math.ceil((Date.now() + MINUTE) / HOUR) * HOUR;
    await rig.db.run(INSERT_SERIES, count, JSON.stringify(webhookTo(forSeries)), recurrence, dueAt);
    await rig.db.insert({ count: 1, channels: webhookTo(forPlainRow), columns: { next_fire_at: dueAt } });
    const { ms } = await rig.inspector.cpu(() => rig.tick(dueAt));
    return { cpuMs: ms, plainRows: forPlainRow.accepted.length };
  });
}

export const recurrence: Scenario = async () => {
  const [endless, counted] = [await tickOn("FREQ=DAILY", 500), await tickOn("FREQ=DAILY;COUNT=365", 500)];
  const ratio = counted.cpuMs / endless.cpuMs;
  const figures: Figure[] = [
    atMost("500 new daily series: CPU with `COUNT=365`, against without", ratio, 2, { unit: "×", decimals: 2 }),
  ];
  for (const [name, rule] of Object.entries(NEVER_MATCHING)) {
    const { cpuMs, plainRows } = await tickOn(rule, 5000);
    figures.push(
      atMost(`5,000 ${name} rules that never match: the tick's CPU`, cpuMs / 1000, 20, { unit: " s", decimals: 1 }),
      exactly("The row behind them, delivered in that tick", plainRows, 1),
    );
  }
  return figures;
};
