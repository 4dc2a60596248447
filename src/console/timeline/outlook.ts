import { forecastRows, type RowForecast } from "../../forecast/forecast.ts";
import type { State } from "../../notification/row.ts";
import { startRun } from "../../runtime/run.ts";
import { createChannels } from "../../sends/channels.ts";
import { type Destination, readDestinations } from "../../sends/destinations.ts";
import type { WholeRow } from "../../store/notifications/read.ts";
import type { ConsoleContext } from "../context.ts";

/** A row, with its destinations as a tick would read them. */
export interface Outlook {
  row: WholeRow;
  state: State;
  destinations: Destination[];
  /** There is none for a dead letter, or while it is being sent. */
  forecast: RowForecast | undefined;
}

export async function readOutlook(c: ConsoleContext, row: WholeRow, state: State, now: number): Promise<Outlook> {
  const ids = state === "dead" || state === "sending" ? [] : [row.id];
  const forecast = (await forecastRows(c.env, c.var.options, ids, now)).get(row.id);
  return forecast ? { row, state, destinations: forecast.destinations, forecast } : withoutForecast(c, row, state, now);
}

/** It reads nothing from D1. */
export async function withoutForecast(c: ConsoleContext, row: WholeRow, state: State, now: number): Promise<Outlook> {
  const { options } = c.var;
  const channels = createChannels(startRun(c.env, options, now), options);
  const destinations = await readDestinations({ ...row, occurrence_at: row.occurrence_at ?? now }, channels);
  return { row, state, destinations, forecast: undefined };
}
