import { createChannels } from "../../delivery/channels.ts";
import { type Destination, readDestinations } from "../../delivery/rules/destinations.ts";
import { forecastRows, type RowForecast } from "../../forecast/forecast.ts";
import type { Row, State } from "../../notification/row.ts";
import { startRun } from "../../runtime/run.ts";
import type { ConsoleContext } from "../context.ts";

/** A row, with its destinations as a tick would read them. */
export interface Outlook {
  row: Row;
  state: State;
  destinations: Destination[];
  /** There is none for a dead letter, or while it is being sent. */
  forecast: RowForecast | undefined;
}

export async function readOutlook(c: ConsoleContext, row: Row, state: State, now: number): Promise<Outlook> {
  const { options } = c.var;
  const ids = state === "dead" || state === "sending" ? [] : [row.id];
  const forecast = (await forecastRows(c.env, options, ids, now)).get(row.id);
  const destinations =
    forecast?.destinations ??
    (await readDestinations(
      { ...row, occurrence_at: row.occurrence_at ?? now },
      createChannels(startRun(c.env, options, now), options),
    ));
  return { row, state, destinations, forecast };
}
