// What the library's searches cost, in milliseconds of CPU time. The figures were measured on generated rules, and the
// benchmark `recurrence` checks the result.

const COST_MS = {
  search: 0.3,
  /** Of a search that goes on for hundreds of periods. */
  period: 0.017,
  weekWithPositions: 0.1,
  listedDayOfYear: 0.1,
  timeOfDay: 0.005,
  occurrenceCounted: 0.15,
};
/** A search that stays within this many periods nearly always ends in the first. */
const FEW_PERIODS = 40;

/** The most that a search of this many periods costs, or for a yearly rule, of this many years. */
export function searchCostMs(pattern: string, periods: number, years: number): number {
  const timesOfDay = listed(pattern, "BYHOUR") * listed(pattern, "BYMINUTE");
  const hasPositions = pattern.includes("WEEKLY") && pattern.includes("BYSETPOS");
  const perPeriod = hasPositions ? COST_MS.weekWithPositions : periods > FEW_PERIODS ? COST_MS.period : 0;
  return COST_MS.search + timesOfDay * COST_MS.timeOfDay + periods * perPeriod + years * yearCostMs(pattern);
}

export function countingCostMs(occurrences: number): number {
  return occurrences * COST_MS.occurrenceCounted;
}

/** The library works out each listed day of a year afresh. */
function yearCostMs(pattern: string): number {
  if (!pattern.includes("YEARLY")) return 0;
  const listedDays = listed(pattern, "BYYEARDAY") + listed(pattern, "BYMONTHDAY");
  const daysOfWeeks = listed(pattern, "BYWEEKNO") * (listed(pattern, "BYDAY") || (listedDays > 0 ? 7 : 1));
  return (listedDays + daysOfWeeks) * COST_MS.listedDayOfYear;
}

/** How many values the rule gives for a part. */
function listed(pattern: string, part: string): number {
  return new RegExp(`${part}=([^;]+)`).exec(pattern)?.[1]?.split(",").length ?? 0;
}
