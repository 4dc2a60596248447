// A rule as calendar libraries write it, in RFC 5545's lines:
//
//   DTSTART;TZID=Europe/Berlin:20270111T080000
//   RRULE:FREQ=WEEKLY;COUNT=6
//   EXDATE;TZID=Europe/Berlin:20270118T080000

import { InvalidInput } from "../input/invalid-input.ts";
import { quote } from "../input/text.ts";
import { toWallTime } from "./calendar.ts";
import { formatInstant } from "./occurrences.ts";
import { parseZone } from "./zone.ts";

/** Room for a few hundred EXDATE lines. */
const LONGEST = 30_000;

/** Times are in ISO 8601: local ones, dates, or instants. */
export interface CalendarText {
  recurrence: string;
  timezone: string | undefined;
  start: string | undefined;
  /** Undefined if there is no EXDATE line. */
  skipped: string[] | undefined;
}

/** Undefined if the text is only a rule. */
export function readCalendarText(text: string): CalendarText | undefined {
  if (!/DTSTART|EXDATE/i.test(text)) return undefined;
  if (text.length > LONGEST)
    throw refusal(`is over ${LONGEST} characters; leave out the EXDATE lines that have passed`);
  const lines = linesOf(text);
  const named = (wanted: string) => lines.filter(({ name }) => name === wanted);
  const other = lines.find(({ name }) => !["DTSTART", "RRULE", "EXDATE"].includes(name));
  if (other) throw refusal(`has the line ${quote(other.name)}; give only DTSTART, RRULE and EXDATE`);
  const [[start, ...otherStarts], [rule, ...otherRules]] = [named("DTSTART"), named("RRULE")];
  if (!rule || otherRules.length + otherStarts.length > 0)
    throw refusal("needs one RRULE line, and at most one DTSTART; use a notification for each rule");

  const exdates = named("EXDATE");
  const timezone = start?.zone;
  return {
    recurrence: rule.value,
    timezone,
    start: start && toIsoTime(start.value, start, timezone),
    skipped:
      exdates.length > 0
        ? exdates.flatMap((line) =>
            line.value
              .split(",")
              .filter((one) => one.trim())
              .map((one) => toIsoTime(one, line, timezone)),
          )
        : undefined,
  };
}

interface Line {
  name: string;
  zone: string | undefined;
  value: string;
}

/** A long line may be folded. In JSON or a form, the line breaks may have become spaces or a written `\n`. */
function linesOf(text: string): Line[] {
  const texts = text
    .replace(/(\\r)?\\n/g, "\n")
    .replace(/\s+(?=(?:DTSTART|RRULE|EXDATE)\b)/gi, "\n")
    .replace(/\r?\n[ \t]/g, "")
    .split(/[\r\n]+/)
    .flatMap((line) => line.trim() || []);
  return texts.map((line) => {
    if (/^FREQ ?=/i.test(line)) return { name: "RRULE", zone: undefined, value: line };
    const [, name = line, parameters = "", value = ""] = /^([\w-]+) ?(;[^:]*)?:(.*)$/.exec(line) ?? [];
    const zone = /;\s*TZID="?([^;"]+)/i.exec(parameters)?.[1];
    return { name: name.toUpperCase(), zone: zone && readZone(zone), value: value.trim() };
  });
}

function readZone(name: string): string {
  try {
    return parseZone(name).name;
  } catch (error) {
    throw refusal(`TZID: ${InvalidInput.from(error, "TZID").problem}`);
  }
}

/** A time in another zone than the start's becomes an instant. */
function toIsoTime(value: string, { name, zone }: Line, startZone: string | undefined): string {
  const [, year, month, day, hour, minute, second, utc] =
    /^(\d{4})(\d\d)(\d\d)(?:T(\d\d)(\d\d)(\d\d)(Z)?)?$/.exec(value.trim().toUpperCase()) ?? [];
  const date = `${year}-${month}-${day}`;
  const local = `${date}T${hour ?? "00"}:${minute ?? "00"}:${second ?? "00"}`;
  const wall = toWallTime(local);
  if (wall === null) throw refusal(`${name} has ${quote(value)}, which is not a time; write it as 20270111T080000`);
  if (hour === undefined) return date;
  if (utc) return `${local}Z`;
  return zone === undefined || zone === startZone ? local : formatInstant(parseZone(zone).toInstant(wall));
}

function refusal(problem: string): InvalidInput {
  return new InvalidInput("recurrence", problem);
}
