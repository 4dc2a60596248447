import { readTiming } from "../notification/timing.ts";
import type { Forecast } from "./play.ts";

/** A series' next few occurrences after `now`. None for a one-shot, or a series that cannot be read. */
export function nextOccurrences({ row, end }: Forecast, count: number, now: number): number[] {
  if (end?.kind === "ended" || (end?.kind === "dead" && end.reason === "invalid")) return [];
  const { series } = readTiming(row);
  const times: number[] = [];
  let next = series && (row.occurrence_at > now ? row.occurrence_at : series.after(now));
  for (; series && next !== null && times.length < count; next = series.after(next)) times.push(next);
  return times;
}
