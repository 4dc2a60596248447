// A row as a calendar entry: its occurrences, its exceptions and where it has got to, with its owner's latest edits applied.
// The planner stores this, and the operations show it meanwhile, so the two cannot disagree.

import { InvalidInput } from "../input/invalid-input.ts";
import { carryOver, type Definition, endOfGone, type Place } from "../schedule/edit.ts";
import { type Effort, EffortSpent } from "../schedule/effort.ts";
import {
  type Folded,
  foldExceptions,
  isPast,
  isSkipped,
  movesIn,
  type Reading,
  readFolded,
  writeExceptions,
} from "../schedule/exceptions.ts";
import { type Occurrences, occurrencesOf } from "../schedule/occurrences.ts";
import { parseRecurrence } from "../schedule/recurrence.ts";
import { type Anchor, anchorLazily } from "../schedule/series.ts";
import { MINUTE, startOfMinute } from "../schedule/time.ts";
import { parseZone, type Zone } from "../schedule/zone.ts";
import { parseJson } from "./json.ts";
import type { CurrentRow, Row, RowState } from "./row.ts";

export const CALENDAR_COLUMNS = [
  "recurrence",
  "timezone",
  "ends_at",
  "exceptions",
  "start_wall",
  "starts_at",
  "anchor",
  "edit",
  "last_fired_at",
] as const;

export interface CalendarRow extends Pick<CurrentRow, (typeof CALENDAR_COLUMNS)[number] | "occurrence_at"> {
  /** 0 until the planner has begun the occurrence in hand. `occurrence_at` is then its `next_fire_at`. */
  has_begun: number;
}

/** A stored row at its occurrence in hand. A dead letter may have none, and is read as it would be replayed. */
export function atItsOccurrence<Some extends Pick<Row, "occurrence_at" | "next_fire_at">>(row: Some, now: number) {
  const next_fire_at = row.next_fire_at ?? now;
  const has_begun = Number(row.occurrence_at !== null);
  return { ...row, next_fire_at, occurrence_at: row.occurrence_at ?? next_fire_at, has_begun };
}

export interface Calendar extends Occurrences, Place {
  isSeries: boolean;
  readAt: number;
  /** When the occurrence in hand is to go, before its window. */
  time: number | null;
  /** It is sent by hand, and is none of the rule's. */
  isExtra: boolean;
  exceptions: Folded[];
  endsAt: number | null;
  dropsOverdue: boolean;
}

/** The column `anchor`. A row that an earlier release wrote, or that is being sent by hand, has no `due`. */
type Stored = Anchor & { due?: number | null; gone?: number };

/** The column `edit`: see drizzle/rules/calendar.ts. */
interface Edit {
  recurrence: string | null;
  timezone: string;
  exceptions: string | null;
  checked?: string | null;
  last?: [occurrenceAt: number, zone: string] | null;
  rule_changed_at?: number | null;
  restarted_at?: number | null;
  gone?: number | null;
}

/** @throws InvalidInput naming the column that cannot be read. */
export function readCalendar(row: CalendarRow, now: number, effort?: Effort): Calendar {
  const definition = readDefinition(row, effort);
  const stored: Stored | null = definition.rule && JSON.parse(row.anchor ?? "null");
  return row.edit === null ? asPlanned(row, definition, stored, now) : asEdited(row, definition, stored, now, effort);
}

function readDefinition(
  { recurrence, timezone }: Pick<CalendarRow, "recurrence" | "timezone">,
  effort?: Effort,
): Definition {
  const zone = parseZone(timezone);
  const rule = recurrence === null ? null : parseRecurrence(String(recurrence));
  return { zone, rule: rule?.kind === "rrule" ? { ...rule, effort } : rule };
}

/** `start_wall` outlives a new start, and then no longer describes it. */
function startOf({ starts_at, occurrence_at, start_wall }: CalendarRow, zone: Zone) {
  const start = Math.floor(starts_at ?? occurrence_at);
  return { start, wall: start_wall !== null && zone.toInstant(start_wall) === start ? start_wall : zone.toWall(start) };
}

function asPlanned(row: CalendarRow, { rule, zone }: Definition, stored: Stored | null, now: number): Calendar {
  const { start, wall } = stored ?? startOf(row, zone);
  const anchor = stored ?? (rule ? anchorLazily(rule, zone, start, wall) : { start, wall, last: null });
  const occurrences = occurrencesOf(rule, zone, anchor, row.ends_at ?? Infinity);
  // A new series is due at its start, which need not be an occurrence.
  const isNew = rule !== null && !stored && row.starts_at === null;
  const known = isNew ? occurrences.after(start - 1) : rule ? (stored?.due ?? undefined) : start;
  const due =
    known === undefined ? Math.max(row.occurrence_at, endOfGone(stored?.gone, occurrences) - MINUTE + 1) : known;
  return {
    ...occurrences,
    isSeries: rule !== null,
    readAt: now,
    due,
    gone: stored?.gone,
    time: isNew ? due : row.occurrence_at,
    isExtra: known === undefined,
    exceptions: row.exceptions === null ? [] : readFolded(parseJson(row.exceptions), zone),
    endsAt: row.ends_at,
    dropsOverdue: false,
  };
}

function asEdited(
  row: CalendarRow,
  definition: Definition,
  stored: Stored | null,
  now: number,
  effort?: Effort,
): Calendar {
  const edit: Edit = JSON.parse(row.edit ?? "");
  const was = readEarlierDefinition(edit, definition, effort);
  const hasBegun = row.has_begun === 1;
  const { occurrences, earlier, ...carried } = carryOver(
    {
      ...was,
      ...(stored ?? startOf(row, was.zone)),
      due: stored?.due ?? (stored || (hasBegun && was.rule) ? row.occurrence_at : undefined),
      gone: stored?.gone ?? edit.gone ?? (edit.last ? parseZone(edit.last[1]).toWall(edit.last[0]) : undefined),
      hasBegun,
      endsAt: row.ends_at,
      ruleChangedAt: edit.rule_changed_at ?? undefined,
      restartedAt: edit.restarted_at ?? undefined,
    },
    definition,
  );

  const { due } = carried;
  const [before, checked] = [edit.exceptions, edit.checked].map(
    (list) => new Set([parseJson(list ?? "[]")].flat().map((entry) => JSON.stringify(entry))),
  );
  const isNewRule = edit.checked === undefined || (edit.rule_changed_at ?? edit.restarted_at) != null;
  const exceptions = foldExceptions(parseJson(row.exceptions ?? "[]"), {
    ...readingOf({ ...occurrences, ...carried, time: hasBegun ? row.occurrence_at : due }, now),
    earlier: (entry) => {
      const text = JSON.stringify(entry);
      return before?.has(text) ? { ...earlier, isLenient: isNewRule || checked?.has(text) } : undefined;
    },
  });
  const isSeries = definition.rule !== null;
  const calendar = { ...occurrences, ...carried, isSeries, readAt: now, exceptions, isExtra: false };
  if (hasBegun || due === null) return { ...calendar, time: hasBegun ? row.occurrence_at : null };
  // Deliveries are known by their instant. On a new clock, this occurrence may have that of one which has been sent.
  const time = timeOf(calendar, due);
  const mayCoincide = was.zone.name !== definition.zone.name && time <= (row.last_fired_at ?? 0);
  return { ...calendar, time: mayCoincide ? time + 1 : time };
}

/** Undefined if the row cannot be read. The planner makes it a dead letter, which says why. */
export function calendarIfValid(row: CalendarRow, now: number): Calendar | undefined {
  try {
    return readCalendar(row, now);
  } catch (error) {
    if (error instanceof InvalidInput) return undefined;
    throw error;
  }
}

/** As much of it as can be read, for the edit that is to mend it. */
export function calendarToMend(row: CalendarRow, now: number): Calendar | undefined {
  const parts = [{}, { exceptions: null }, { exceptions: null, edit: null, recurrence: null, timezone: "UTC" }];
  return parts.reduce<Calendar | undefined>(
    (read, part) => read ?? calendarIfValid({ ...row, ...part }, now),
    undefined,
  );
}

/** The edit may have been made because the rule or the zone could not be read. The new one then stands in for it. */
function readEarlierDefinition(edit: Edit, present: Definition, effort?: Effort): Definition {
  const orElse = <Value>(read: () => Value, otherwise: Value) => {
    try {
      return read();
    } catch (error) {
      if (error instanceof EffortSpent) throw error;
      return otherwise;
    }
  };
  return {
    zone: orElse(() => parseZone(edit.timezone), present.zone),
    rule: orElse(() => readDefinition({ ...edit, timezone: "UTC" }, effort).rule, present.rule),
  };
}

/** What a new exception is read against. */
export function readingOf(calendar: Occurrences & Place & Pick<Calendar, "time">, now: number): Reading {
  const { due, time, gone } = calendar;
  return {
    occurrences: calendar,
    now,
    inHand: due === null || time === null ? undefined : { due, time },
    pastBefore: Math.min(due ?? Infinity, Math.max(now, endOfGone(gone, calendar)) + 1),
  };
}

/** When an occurrence is to go, before its window. */
export function timeOf({ exceptions }: Pick<Calendar, "exceptions">, due: number): number {
  return movesIn(exceptions).find(({ minute }) => minute === startOfMinute(due))?.to ?? due;
}

/** When the rule has a series' occurrence in hand, if that is being sent earlier. */
export function movedEarlierFrom({ anchor, occurrence_at }: Pick<CalendarRow, "anchor" | "occurrence_at">) {
  const { due }: Partial<Stored> = Object(parseJson(anchor ?? "{}"));
  return due && due > occurrence_at ? due : undefined;
}

export function skips(calendar: Calendar, due: number): boolean {
  return isSkipped(calendar.exceptions, calendar, due);
}

/** The first occurrence after `due` that is to go after `time`. */
export function firstToGoAfter(calendar: Calendar, due: number, time: number): number | null {
  const putOff = movesIn(calendar.exceptions).filter(({ minute, to }) => minute > due && minute <= time && to > time);
  let next = calendar.after(Math.min(Math.max(due, time), ...putOff.map(({ minute }) => minute - 1)));
  while (next !== null && timeOf(calendar, next) <= time) next = calendar.after(next);
  return next;
}

/** The occurrence straight after one, and the one to go on to. They differ if some have collapsed. */
export interface Position {
  following: number | null;
  next: number | null;
}

/**
 * Occurrences that pass before `due` reaches anybody, at `endedAt`, collapse into it. One that has expired is not sent,
 * so it cannot count for those. The latest of them may still be in time.
 */
export function positionAfter(calendar: Calendar, due: number, endedAt: number, hasExpired: boolean): Position {
  const following = calendar.after(due);
  if (following === null || timeOf(calendar, following) > endedAt) return { following, next: following };
  return { following, next: hasExpired ? calendar.latest(following, endedAt) : firstToGoAfter(calendar, due, endedAt) };
}

type Columns = Pick<RowState, "anchor" | "starts_at" | "ends_at" | "exceptions" | "edit">;

/** The columns of a row whose occurrence in hand is `due`. `dealtWith` is one that is being sent, or has been skipped. */
export function toColumns(calendar: Calendar, due: number | undefined, dealtWith?: number): Columns {
  const { isSeries, exceptions, endsAt, zone } = calendar;
  const gone = dealtWith === undefined ? calendar.gone : Math.max(zone.toWall(dealtWith), calendar.gone ?? -Infinity);
  const anchor = calendar.anchor();
  return {
    anchor: isSeries ? JSON.stringify({ ...anchor, due, gone }) : null,
    starts_at: isSeries ? null : anchor.start,
    ends_at: endsAt,
    exceptions: writeExceptions(
      exceptions.filter((one) => due === undefined || !isPast(one, calendar, due, calendar.readAt)),
    ),
    edit: null,
  };
}
