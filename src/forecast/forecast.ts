// What the coming runs will do with pending rows. This file reads what the planner would, and play.ts follows each row
// with `decide`. No rule about rows is written here a second time.

import { readLimits } from "../notification/limits.ts";
import type { CurrentRow } from "../notification/row.ts";
import { expiryOf } from "../notification/timing.ts";
import { momentOf } from "../planner/moment.ts";
import type { DueRow, Send } from "../planner/occurrence.ts";
import { readPlacesOf } from "../planner/sql/places.ts";
import { type Found, readPending } from "../planner/sql/read.ts";
import { together } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { Log } from "../runtime/log.ts";
import { startRun } from "../runtime/run.ts";
import type { DeliveryOptions } from "../sender/options.ts";
import { createChannels } from "../sends/channels.ts";
import { lanesOf, readDestinations } from "../sends/destinations.ts";
import { readSuppressionsOn } from "../sends/suppression.ts";
import { readLaneStates } from "../store/lanes.ts";
import { readCurrentRows } from "../store/notifications/read.ts";
import { readTickOffset } from "../store/ticks.ts";
import { type Companions, readCompanions } from "./companions.ts";
import { findObstacle } from "./obstacles.ts";
import { type Forecast, play, type Surroundings, timetable } from "./play.ts";

export interface RowForecast extends Forecast {
  /** For an item: the other item whose time takes it along. */
  goesWith?: string;
  /** There are more items than were looked at, and one of them may take it along earlier. */
  mayBeSooner?: boolean;
  /** `prepare` has yet to be asked, and may skip it. */
  awaitsPrepare?: boolean;
}

class SilentLog extends Log {
  override write(): void {}
}

/**
 * By id, for those of these rows that are pending. For a paused one, it tells what would follow if it were resumed now.
 * With `asIfSent`, it tells what would follow from the operation `send`.
 */
export async function forecastRows(
  env: Env,
  options: DeliveryOptions,
  ids: string[],
  now: number,
  asIfSent = false,
): Promise<Map<string, RowForecast>> {
  const forecasts = new Map<string, RowForecast>();
  if (ids.length === 0) return forecasts;
  const run = { ...startRun(env, options, now), log: new SilentLog() };
  const channels = createChannels(run, { ...options, resolveSecret: undefined });
  const [found, contents, tickOffsetMs] = await run.db.run(
    together(readPending(ids), readCurrentRows(ids), readTickOffset()),
  );
  const pending = await Promise.all(
    found.map(async (stored) => {
      const { row, sends } = asIfSent ? madeDue(stored, now) : resumed(stored, now);
      return { row: { ...row, destinations: await readDestinations(row, channels) }, sends };
    }),
  );

  const destinations = pending.flatMap(({ row }) => row.destinations);
  const limits = readLimits(options.limits);
  const [suppressions, lanes, places] = await run.db.run(
    together(
      readSuppressionsOn(destinations.map(({ route }) => route)),
      readLaneStates([...new Set(destinations.flatMap(lanesOf))]),
      readPlacesOf(pending, limits, now),
    ),
  );
  for (const one of pending) one.row = places.withPlaces(one.row);
  const asked = pending.filter(({ row }) => ids.includes(row.id));
  const items = asked.filter(({ row }) => row.digest !== null && row.digest_id === null).map(({ row }) => row);
  const companions = await readCompanions(run.db, items);

  const moment = { ...momentOf(run, false), limits };
  for (const { row, sends } of asked) {
    const sent = row.digest_id === null ? { row, sends } : pending.find((one) => one.row.id === row.digest_id);
    const content = contents.find(({ id }) => id === sent?.row.id) as CurrentRow | undefined;
    if (!sent || !content) continue;
    const awaitsPrepare = Boolean(options.prepare) && content.prepared === null;
    const known = {
      suppressions,
      content: awaitsPrepare ? undefined : content,
      resolvesSecrets: Boolean(options.resolveSecret),
    };
    const around: Surroundings = {
      moment,
      runAt: timetable(now, tickOffsetMs, moment.polls || asIfSent),
      lanesOf: (destination) =>
        lanesOf(destination).flatMap((lane) => {
          const state = lanes.get(lane);
          return state ? { ...state, lane } : [];
        }),
      obstacleTo: (current, send, at) => findObstacle(current, send, known, at),
    };
    const others = companions.get(row.id);
    const forecast = others
      ? await playItem(row, sends, others, around)
      : await play(sent.row === row ? row : { ...sent.row, items: [row] }, sent.sends, around);
    forecasts.set(row.id, { ...forecast, awaitsPrepare });
  }
  return forecasts;
}

/** Sending a row early also starts its `expires_after_ms` early, and a lane that is held may outlast that. */
export async function whyLostIfDue(env: Env, options: DeliveryOptions, id: string, now: number) {
  const forecast = (await forecastRows(env, options, [id], now, true)).get(id);
  if (!forecast) return undefined;
  const { end, fates } = forecast;
  const expires = end?.kind === "discarded" || (end?.kind === "dead" && end.reason === "expired");
  const waits = [...fates.values()].some(({ kind }) => kind === "waits");
  return expires && waits
    ? "it would wait for a lane that is failing, and could expire first; mend that first"
    : undefined;
}

function resumed({ row, sends }: Found, now: number): Found {
  const wasSetAside = row.wait_reason === "tenant";
  const resumed_at = (row.paused || row.tenant_paused || wasSetAside) && row.recurrence !== null ? now : row.resumed_at;
  return { row: { ...row, resumed_at, tenant_paused: 0, review_at: wasSetAside ? 0 : row.review_at }, sends };
}

/** What `makeDue` and the triggers write. */
function madeDue({ row, sends }: Found, now: number): Found {
  const next_fire_at = Math.min(row.next_fire_at, now);
  const extra = row.recurrence !== null && {
    has_begun: 1,
    anchor: row.anchor && JSON.stringify({ ...JSON.parse(row.anchor), due: undefined }),
    starts_at: row.starts_at ?? row.occurrence_at,
  };
  const moved = { occurrence_at: next_fire_at, markers: {}, starts_at: null, ...extra };
  return {
    row: { ...row, next_fire_at, review_at: row.review_at && 0, postponed_until: null, ...(!row.has_begun && moved) },
    sends: sends.map((send) => ({ ...send, not_before: send.not_before && Math.min(send.not_before, now) })),
  };
}

/** An item goes with the first of its group to be gathered, if it can still be sent then. */
async function playItem(
  item: DueRow,
  sends: Send[],
  { rows, othersFrom }: Companions,
  around: Surroundings,
): Promise<RowForecast> {
  const { destinations } = item;
  const alone = await play(item, sends, around);
  const all = [alone];
  for (const row of alone.fates.size === 0 ? rows : []) all.push(await play({ ...row, destinations }, [], around));
  const [first] = all
    .flatMap(({ row, end }) => (end?.kind === "gathered" ? { row, at: end.at } : []))
    .sort((a, b) => a.at - b.at || a.row.occurrence_at - b.row.occurrence_at);
  const isTaken = first && first.at <= expiryOf(item) && item.occurrence_at <= (item.ends_at ?? Infinity);
  if (!isTaken) return alone;

  const { id, occurrence_at, timezone, send_window, backoff, on_partial } = first.row;
  const digest: DueRow = {
    ...{ ...item, occurrence_at, timezone, send_window, backoff, on_partial },
    ...{ next_fire_at: first.at, review_at: null, digest: null, expires_after_ms: null, ends_at: null, items: [item] },
  };
  return {
    ...(await play(digest, [], around)),
    goesWith: id === item.id ? undefined : id,
    waitsForWindow: id === item.id && alone.waitsForWindow,
    mayBeSooner: around.runAt(othersFrom) < first.at,
  };
}
