// What the coming ticks will do with pending rows. This file reads what a tick would, play.ts follows each row from tick
// to tick, and dry-run.ts plays one tick with the engine itself. No rule of delivery is written here a second time.

import type { DeliveryOptions } from "../delivery/send/sender.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import type { ClaimedRow } from "../notification/row.ts";
import { expiryOf } from "../notification/timing.ts";
import { together } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { startRun } from "../runtime/run.ts";
import { type Destination, lanesOf, readDestinations } from "../sends/destinations.ts";
import { recipientsOf } from "../sends/suppression.ts";
import { readAsClaimed } from "../store/notifications/as-claimed.ts";
import { findSuppressions } from "../store/suppressions.ts";
import { readTickOffset } from "../store/ticks.ts";
import { type Companions, readCompanions } from "./companions.ts";
import { DryRun } from "./dry-run.ts";
import { type Forecast, play, type Surroundings, timetable } from "./play.ts";

export interface RowForecast extends Forecast {
  /** For an item: the other item whose time takes it along. */
  goesWith?: string;
  /** There are more items than were looked at, and one of them may take it along earlier. */
  mayBeSooner?: boolean;
  /** `prepare` has yet to be asked, and may skip it. */
  awaitsPrepare?: boolean;
}

/** By id, for those of these rows that are pending. For a paused one, it tells what would follow if it were resumed now. */
export async function forecastRows(
  env: Env,
  options: DeliveryOptions,
  ids: string[],
  now: number,
): Promise<Map<string, RowForecast>> {
  const forecasts = new Map<string, RowForecast>();
  if (ids.length === 0) return forecasts;
  const run = startRun(env, options, now);
  const dryRun = new DryRun(run, options);
  const [stored, tickOffsetMs] = await run.db.run(together(readAsClaimed(ids), readTickOffset()));
  const rows = stored.map((row) => (row.paused && row.recurrence !== null ? { ...row, resumed_at: now } : row));
  const asked = rows.filter(({ id }) => ids.includes(id));
  const destinations = await Promise.all(asked.map((row) => readDestinations(row, dryRun.channels)));

  const recipients = destinations
    .flat()
    .flatMap(({ route }) => (route instanceof InvalidInput ? [] : recipientsOf(route)));
  const lanes = lanesOf(destinations.flat()).map((name) => dryRun.lanes.get(name));
  const [suppressions] = await run.db.run(
    together(findSuppressions([...new Set(recipients)]), dryRun.lanes.read(lanes)),
  );
  for (const lane of dryRun.lanes.all) lane.worker = "nobody";
  const around = {
    dryRun,
    suppressions,
    runAt: timetable(now, tickOffsetMs, run.settings.pollIntervalMs !== undefined),
  };
  const companions = await readCompanions(
    run.db,
    asked.filter(({ digest, digest_id }) => digest !== null && digest_id === null),
  );

  for (const [index, row] of asked.entries()) {
    const [own, others] = [destinations[index] ?? [], companions.get(row.id)];
    const sent = row.digest_id === null ? row : rows.find(({ id }) => id === row.digest_id);
    if (!sent) continue;
    const forecast = others
      ? await playItem(row, own, others, around)
      : await play(sent === row ? row : { ...sent, items: [row] }, own, around);
    forecasts.set(row.id, { ...forecast, awaitsPrepare: Boolean(options.prepare) && sent.prepared === null });
  }
  return forecasts;
}

/** An item goes with the first of its group to be gathered, if it can still be sent then. */
async function playItem(
  item: ClaimedRow,
  destinations: Destination[],
  { rows, othersFrom }: Companions,
  around: Surroundings,
): Promise<RowForecast> {
  const alone = await play(item, destinations, around);
  const all = [alone];
  for (const row of alone.fates.size === 0 ? rows : []) all.push(await play(row, destinations, around));
  const [first] = all
    .flatMap(({ row, end }) => (end?.kind === "gathered" ? { row, at: end.at } : []))
    .sort((a, b) => a.at - b.at || a.row.occurrence_at - b.row.occurrence_at);
  const isTaken = first && first.at <= expiryOf(item) && item.occurrence_at <= (item.ends_at ?? Infinity);
  if (!isTaken) return alone;

  const { id, occurrence_at, timezone, send_window, backoff, on_partial } = first.row;
  const digest: ClaimedRow = {
    ...{ ...item, occurrence_at, timezone, send_window, backoff, on_partial },
    ...{ next_fire_at: first.at, digest: null, expires_after_ms: null, ends_at: null, lines: null, items: [item] },
  };
  return {
    ...(await play(digest, destinations, around)),
    goesWith: id === item.id ? undefined : id,
    waitsForWindow: id === item.id && alone.waitsForWindow,
    mayBeSooner: around.runAt(othersFrom) < first.at,
  };
}
