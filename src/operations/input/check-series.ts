import { InvalidInput } from "../../input/invalid-input.ts";
import type { ParsedInstant } from "../../schedule/instant.ts";
import { parseRecurrence, type Recurrence } from "../../schedule/recurrence.ts";
import { anchorSeries, nextOccurrence } from "../../schedule/series.ts";
import { toIso } from "../../schedule/time.ts";
import type { Zone } from "../../schedule/zone.ts";

/** The most occurrences that one call counts out, so that a list of long rules cannot use up a Worker's CPU time. */
const MAX_COUNTED = 10_000;

/** Refuses a series that would never occur. */
export type CheckSeries = (recurrence: string, zone: Zone, start: ParsedInstant | undefined, endsAt: number) => void;

/** For the rows of one call. They tend to share a rule, and counting out a COUNT is slow, so it is done once. */
export function seriesChecker(now: number): CheckSeries {
  const rules = new Map<string, Recurrence>();
  const firsts = new Map<string, number | null>();
  let counted = 0;

  function firstOccurrence(text: string, zone: Zone, { instant, wall }: ParsedInstant): number | null {
    const rule = rules.get(text) ?? parseRecurrence(text);
    rules.set(text, rule.kind === "rrule" ? { ...rule, count: null } : rule);
    if (rule.kind === "rrule") counted += rule.count ?? 0;
    if (counted > MAX_COUNTED) {
      throw new InvalidInput(
        "recurrence",
        `makes the COUNTs of the rules in this list add up to more than ${MAX_COUNTED}; split the list`,
      );
    }
    return nextOccurrence(rule, zone, anchorSeries(rule, zone, instant, wall), instant - 1);
  }

  return (recurrence, zone, start = { instant: now }, endsAt) => {
    const series = JSON.stringify([recurrence, zone.name, start]);
    const first = firsts.get(series) ?? firstOccurrence(recurrence, zone, start);
    firsts.set(series, first);
    if (first !== null && first > endsAt) {
      throw new InvalidInput("ends_at", `is before the first occurrence, ${toIso(first)}, so nothing would be sent`);
    }
  };
}
