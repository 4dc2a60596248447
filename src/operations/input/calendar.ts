// The fields that make a notification a calendar entry: its rule, its start and its exceptions.

import { InvalidInput } from "../../input/invalid-input.ts";
import { type Calendar, readingOf } from "../../notification/calendar.ts";
import { readCalendarText } from "../../schedule/calendar-text.ts";
import { checkEntry, type Folded, foldExceptions, type Reading, writeExceptions } from "../../schedule/exceptions.ts";
import { type ParsedInstant, parseInstant } from "../../schedule/instant.ts";
import { occurrencesOf } from "../../schedule/occurrences.ts";
import { parseRecurrence } from "../../schedule/recurrence.ts";
import { anchorLazily } from "../../schedule/series.ts";
import { parseZone, type Zone } from "../../schedule/zone.ts";
import type { NewNotification } from "./notification.ts";

type CalendarFields = Pick<NewNotification, "recurrence" | "timezone" | "next_fire_at" | "exceptions">;

class Exdate {
  readonly skip: string;

  constructor(skip: string) {
    this.skip = skip;
  }
}

/**
 * Turns the DTSTART and EXDATE lines of a `recurrence` into the fields that they stand for. A local time with no TZID
 * is read in `timezone`.
 */
export function withCalendarText<Fields extends CalendarFields>(given: Fields): { fields: Fields; hasStart: boolean } {
  const text = readCalendarText(given.recurrence ?? "");
  if (!text) return { fields: given, hasStart: false };
  const { recurrence, start, skipped } = text;
  const timezone = text.timezone ?? given.timezone;
  if (given.timezone !== undefined && parseZone(given.timezone).name !== parseZone(timezone ?? "").name)
    throw new InvalidInput("timezone", `differs from the TZID in recurrence, ${timezone}; leave one of them out`);
  if (start !== undefined && given.next_fire_at !== undefined) {
    const zone = parseZone(timezone ?? "UTC");
    if (
      parseInstant(given.next_fire_at, "next_fire_at", zone).instant !== parseInstant(start, "recurrence", zone).instant
    )
      throw new InvalidInput("next_fire_at", "differs from the DTSTART in recurrence; leave one of them out");
  }
  const exceptions = skipped
    ? [...skipped.map((skip) => new Exdate(skip)), ...(given.exceptions ?? [])]
    : given.exceptions;
  const fields = { ...given, recurrence, timezone, next_fire_at: start ?? given.next_fire_at, exceptions };
  return { fields, hasStart: start !== undefined };
}

export interface Entry {
  recurrence: string | null | undefined;
  zone: Zone;
  start: ParsedInstant;
  endsAt: number | null | undefined;
}

/** What exceptions are read against, for a row that sends nothing from before `from`. */
export function readingFrom({ recurrence, zone, start, endsAt }: Entry, from: number, now: number): Reading {
  const { instant, wall = zone.toWall(instant) } = start;
  const rule = typeof recurrence === "string" ? parseRecurrence(recurrence) : null;
  const anchor = rule ? anchorLazily(rule, zone, instant, wall) : { start: instant, wall, last: null };
  const occurrences = occurrencesOf(rule, zone, anchor, endsAt ?? Infinity);
  const due = rule ? occurrences.after(from - 1) : instant;
  return readingOf({ ...occurrences, due, time: due, gone: undefined }, now);
}

/**
 * The text for the column. Entries that `stored` has already are not checked again. With no `reading`, the occurrences
 * that the entries name are left for the planner to check.
 */
export function toExceptions(list: readonly unknown[] | null, reading?: Reading, stored?: Calendar): string | null {
  if (!list?.length) return null;
  if (!reading) {
    for (const [index, entry] of list.entries()) checkEntry(entry, `exceptions[${index}]`);
    return JSON.stringify(list);
  }
  return writeExceptions(readExceptions(list, reading, stored));
}

export function readExceptions(list: readonly unknown[], reading: Reading, stored?: Calendar): Folded[] {
  const known = new Set(stored?.exceptions.map(({ entry }) => JSON.stringify(entry)));
  const asBefore = {
    zone: reading.occurrences.zone,
    carry: (time: ParsedInstant) => time.instant,
    due: null,
    isLenient: true,
  };
  const { occurrences } = reading;
  // A calendar keeps its EXDATEs when its series is cut short.
  const isAfterEnd = (entry: unknown) =>
    entry instanceof Exdate &&
    occurrences.after(parseInstant(entry.skip, "recurrence", occurrences.zone).instant - 1) === null;
  const earlier = (entry: unknown) => (known.has(JSON.stringify(entry)) || isAfterEnd(entry) ? asBefore : undefined);
  return foldExceptions(list, { ...reading, earlier });
}
