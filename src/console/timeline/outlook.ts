import { forecastRows, type RowForecast } from "../../forecast/forecast.ts";
import { constant, together } from "../../runtime/database.ts";
import { startRun } from "../../runtime/run.ts";
import { parseBackoff } from "../../schedule/duration.ts";
import { createChannels } from "../../sends/channels.ts";
import { type Destination, readDestinations } from "../../sends/destinations.ts";
import { readRow, type WholeRow } from "../../store/notifications/read.ts";
import { listPausedTenants, type PausedTenant } from "../../store/tenants.ts";
import type { ConsoleContext } from "../context.ts";

/** A row, with its destinations as a tick would read them. */
export interface Outlook {
  row: WholeRow;
  /** The row that its sends belong to: itself, or the digest that has taken it. */
  carrier: WholeRow;
  destinations: Destination[];
  /** There is none for a dead letter, or while it is being sent. */
  forecast: RowForecast | undefined;
  /** After the next attempt. */
  retriesLeft: number;
  pausedTenant: PausedTenant | undefined;
}

export async function readOutlook(
  c: ConsoleContext,
  row: WholeRow,
  now: number,
  wanted: "as it is" | "if sent" | "none" = "as it is",
): Promise<Outlook> {
  const { options, db } = c.var;
  const ids = wanted === "none" || row.state === "dead" || row.state === "sending" ? [] : [row.id];
  const [forecasts, [digest, [pausedTenant]]] = await Promise.all([
    forecastRows(c.env, options, ids, now, wanted === "if sent"),
    db.run(
      together(
        row.digest_id === null ? constant(undefined) : readRow(row.digest_id),
        row.tenant === null || row.event !== null ? constant([]) : listPausedTenants(1, { only: row.tenant }),
      ),
    ),
  ]);
  const run = startRun(c.env, options, now);
  const forecast = forecasts.get(row.id);
  const destinations =
    forecast?.destinations ??
    (await readDestinations({ ...row, occurrence_at: row.occurrence_at ?? now }, createChannels(run, options)));
  const retriesLeft = countRetries(row, run.settings.backoff) - row.error_count;
  return { row, carrier: digest ?? row, destinations, forecast, retriesLeft, pausedTenant };
}

/** Plain SQL can store a `backoff` that cannot be read. */
function countRetries({ backoff }: WholeRow, usual: number[]): number {
  try {
    return (backoff === null ? usual : parseBackoff(backoff, "backoff")).length;
  } catch {
    return 0;
  }
}
