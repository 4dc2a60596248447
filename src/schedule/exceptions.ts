// The occurrences that an owner has skipped or moved. The column `exceptions` lists them as they were written, and a later
// entry wins over an earlier one. So a statement can change them without reading the row, by adding an entry at the end.
// `foldExceptions` boils such a list down to one entry for each occurrence or stretch of time, in one spelling.

import { InvalidInput } from "../input/invalid-input.ts";
import { isDateOnly, type ParsedInstant, parseInstant } from "./instant.ts";
import { formatInstant, formatWall, nameOf, type Occurrences } from "./occurrences.ts";
import { DAY, MINUTE, startOfMinute } from "./time.ts";
import { parseZone, type Zone, zoneNamed } from "./zone.ts";

const MOST_EXCEPTIONS = 200;
/** Room for entries that have passed, or that later ones undo. */
const MOST_ENTRIES = 1000;
/** In place of the time of a `move`. A trigger writes it when `next_fire_at` alone is changed, with the row's `timezone`. */
const NEXT = "next";

type Time = string | number | Date;

/**
 * An entry of `exceptions`. A time is a local one, such as `2027-01-11T08:00`, or an instant. A date stands for all of
 * that day, and `until` is included. `restore` undoes earlier entries.
 */
export type Exception = { skip: Time; until?: Time } | { move: Time; to: Time } | { restore: Time; until?: Time };

/** A stretch of wall times that is skipped, both ends included. */
interface Range {
  from: number;
  until: number;
}

/** The occurrence in the minute that starts at this instant is skipped or, with `to`, moved. */
interface Single {
  minute: number;
  to?: number;
}

export type Folded = (Range | Single) & { entry: Exception };

/** What the entries of a list are read against. */
export interface Reading {
  occurrences: Occurrences;
  /** The occurrence in hand, and when it is to go. Undefined if there is none. */
  inHand?: { due: number; time: number };
  now: number;
  /** An entry about a time before this is of no more use. */
  pastBefore: number;
  /** Reads an entry that was written for an earlier rule or zone. */
  earlier?(entry: unknown): Earlier | undefined;
}

export interface Earlier {
  zone: Zone;
  /** From a time on the earlier clock to one on the present. */
  carry(time: ParsedInstant): number;
  /** The entry is dropped, and not refused, if it names no occurrence. It may have named one of an earlier rule. */
  isLenient?: boolean;
  /** What was the occurrence in hand. */
  due: number | null;
}

/** Reads a list that `foldExceptions` has given. That needs no search of the rule. */
export function readFolded(list: unknown, zone: Zone): Folded[] {
  return entriesOf(list).map((entry, index) => {
    const { time, until, to } = readEntry(entry, `exceptions[${index}]`, zone);
    const stored = { entry: entry as Exception };
    if (time === NEXT) throw new InvalidInput(`exceptions[${index}].move`, "names no occurrence");
    return until
      ? { ...stored, ...toRange(time, until, zone) }
      : { ...stored, minute: startOfMinute(time.instant), to: to?.instant };
  });
}

/** @throws InvalidInput naming the entry that is wrong. */
export function foldExceptions(list: unknown, reading: Reading): Folded[] {
  let folded: Folded[] = [];
  for (const [index, entry] of entriesOf(list).entries())
    folded = addException(folded, entry, reading, `exceptions[${index}]`);
  return checkCount(
    folded.filter((one) => !isPast(one, reading.occurrences, reading.inHand?.due ?? Infinity, reading.now)),
  );
}

export function checkCount(folded: Folded[]): Folded[] {
  if (folded.length <= MOST_EXCEPTIONS) return folded;
  throw new InvalidInput(
    "exceptions",
    `a row may have ${MOST_EXCEPTIONS}; skip a range in place of many single times, or restore some`,
  );
}

export function addException(folded: Folded[], entry: unknown, reading: Reading, field: string): Folded[] {
  const { occurrences } = reading;
  const earlier = reading.earlier?.(entry);
  const { verb, time, until, to } = readEntry(entry, field, earlier?.zone ?? occurrences.zone);
  if (time !== NEXT && until) {
    const range = readRange(time, until, earlier?.zone ?? occurrences.zone, field, 2 * DAY);
    if (range.until < range.from) return folded;
    return [...without(folded, range, occurrences), ...(verb === "skip" ? [skipRange(range)] : [])];
  }

  const instantOf = (given: ParsedInstant) => earlier?.carry(given) ?? given.instant;
  const named = time === NEXT ? ((earlier ?? reading.inHand)?.due ?? null) : instantOf(time);
  const due = named === null ? null : findOccurrence(named, time !== NEXT && time.wall === undefined, folded, reading);
  if (due === null) {
    if (named === null || time === NEXT || earlier?.isLenient || named < reading.pastBefore) return folded;
    throw noOccurrence(named, occurrences, within(field, verb));
  }

  const minute = startOfMinute(due);
  const wall = startOfMinute(occurrences.wallOf(due));
  // A range that has it already stays whole.
  if (verb === "skip" && folded.some((one) => "from" in one && covers(one, wall))) return folded;
  const others = without(folded, { from: wall, until: wall + MINUTE - 1 }, occurrences, minute);
  const name = occurrences.followsClock ? nameOf(occurrences, due) : formatInstant(minute);
  if (verb === "skip") return [...others, { entry: { skip: name }, minute }];
  const target = to && (time === NEXT ? onPresentClock(to.instant, entry, occurrences) : instantOf(to));
  if (target === undefined || target === due) return others;
  if (time !== NEXT && !earlier?.isLenient) checkMove(due, target, others, occurrences, within(field, "to"));
  return [...others, { entry: { move: name, to: spell(target, occurrences) }, minute, to: target }];
}

/** The zone may have changed again since the trigger wrote this entry. */
function onPresentClock(time: number, entry: unknown, { zone, followsClock }: Occurrences): number {
  const then = zoneNamed(Object(entry).timezone) ?? parseZone("UTC");
  return followsClock && then.name !== zone.name ? zone.toInstant(then.toWall(time)) : time;
}

/** Checks all that can be checked of an entry without the row that it is for. */
export function checkEntry(entry: unknown, field: string): void {
  const zone = parseZone("UTC");
  const { time, until } = readEntry(entry, field, zone);
  if (time !== NEXT && until) readRange(time, until, zone, field, DAY);
}

/** An instant may also be the time that an occurrence has been moved to, since that is what its message says. */
function findOccurrence(time: number, isInstant: boolean, folded: Folded[], reading: Reading): number | null {
  const { occurrences, inHand } = reading;
  const minute = startOfMinute(time);
  const inMinute = (start: number) => {
    const found = occurrences.after(start - 1);
    return found !== null && found < start + MINUTE ? found : null;
  };
  if (inHand && (startOfMinute(inHand.due) === minute || (isInstant && inHand.time === time))) return inHand.due;
  const moved = isInstant ? folded.find((one) => "minute" in one && one.to === time) : undefined;
  return inMinute(moved && "minute" in moved ? moved.minute : minute);
}

function noOccurrence(time: number, occurrences: Occurrences, field: string): InvalidInput {
  const before = occurrences.anchor().start - 1;
  const nearest = [occurrences.latest(before, time), occurrences.after(time)].flatMap((one) =>
    one === null || one === before ? [] : nameOf(occurrences, one),
  );
  const hint = nearest.length > 0 ? `; the nearest ${nearest.length > 1 ? "are" : "is"} ${nearest.join(" and ")}` : "";
  const { zone } = occurrences;
  return new InvalidInput(field, `${formatWall(zone.toWall(time))} is not an occurrence in ${zone.name}${hint}`);
}

export function isSkipped(folded: Folded[], occurrences: Occurrences, due: number): boolean {
  return folded.some((one) =>
    "minute" in one ? one.to === undefined && one.minute === startOfMinute(due) : covers(one, occurrences.wallOf(due)),
  );
}

export function movesIn(folded: Folded[]): Required<Single>[] {
  return folded.flatMap((one) => ("minute" in one && one.to !== undefined ? { minute: one.minute, to: one.to } : []));
}

/** Whether it is only about occurrences before `due`. A range that lies ahead may yet cover those of a new rule. */
export function isPast(one: Folded, { wallOf, zone }: Occurrences, due: number, now: number): boolean {
  if (due === Infinity) return true;
  return "minute" in one ? one.minute < startOfMinute(due) : one.until < Math.min(wallOf(due), zone.toWall(now));
}

/** The text for the column. */
export function writeExceptions(folded: Folded[]): string | null {
  return folded.length > 0 ? JSON.stringify(folded.map(({ entry }) => entry)) : null;
}

/** Occurrences go in the order of the rule, so one that passed another would be sent together with it. */
function checkMove(due: number, to: number, others: Folded[], occurrences: Occurrences, field: string): void {
  const between = occurrences.after(to < due ? to - 1 : due);
  const passed =
    between !== null && between !== due && between <= Math.max(due, to)
      ? between
      : movesIn(others).find((other) => (other.minute < due ? other.to >= to : other.to <= to))?.minute;
  if (passed === undefined) return;
  const cure = "an occurrence must stay between its neighbours, so skip it and schedule a one-shot instead";
  throw new InvalidInput(
    field,
    `is not ${passed < due ? "after" : "before"} the occurrence ${nameOf(occurrences, passed)}; ${cure}`,
  );
}

/** Takes out whatever is about these wall times, or given a `minute`, about that one occurrence. */
function without(folded: Folded[], range: Range, { wallOf }: Occurrences, minute?: number): Folded[] {
  return folded.flatMap((one): Folded[] => {
    if ("minute" in one)
      return (minute === undefined ? covers(range, wallOf(one.minute)) : one.minute === minute) ? [] : [one];
    if (one.until < range.from || one.from > range.until) return [one];
    const parts = [
      { from: one.from, until: range.from - 1 },
      { from: range.until + 1, until: one.until },
    ];
    return parts.filter(({ from, until }) => from <= until).map(skipRange);
  });
}

function covers({ from, until }: Range, wall: number): boolean {
  return from <= wall && wall <= until;
}

function skipRange({ from, until }: Range): Folded {
  const spelled = (wall: number, isWholeDay: boolean) => formatWall(startOfMinute(wall)).slice(0, isWholeDay ? 10 : 16);
  return {
    from,
    until,
    entry: { skip: spelled(from, from % DAY === 0), until: spelled(until, (until + 1) % DAY === 0) },
  };
}

/** A local time if the rule follows the clock, so that it stays the same in another zone. */
function spell(instant: number, { zone, followsClock }: Occurrences): string {
  const wall = zone.toWall(instant);
  return followsClock && zone.toInstant(wall) === instant ? formatWall(wall) : formatInstant(instant);
}

interface Given extends ParsedInstant {
  isDate: boolean;
}

function toRange(from: Given, until: Given, zone: Zone): Range {
  const wallOf = ({ wall, instant }: Given) => startOfMinute(wall ?? zone.toWall(instant));
  return { from: wallOf(from), until: wallOf(until) + (until.isDate ? DAY : MINUTE) - 1 };
}

/** From an instant to a local time, such as from now until today, a range may be empty in some zones and not in others. */
function readRange(from: Given, until: Given, zone: Zone, field: string, slackMs: number): Range {
  const range = toRange(from, until, zone);
  const isMixed = (from.wall === undefined) !== (until.wall === undefined);
  if (range.from <= range.until + (isMixed ? slackMs : 0)) return range;
  throw new InvalidInput(within(field, "until"), "is before the start of the range");
}

const FORMS = 'must be {"skip": time}, {"skip": from, "until": until} or {"move": time, "to": time}';
const SHAPES = ["skip", "skip,until", "move,to", "move,timezone,to", "restore", "restore,until"];

function entriesOf(list: unknown): unknown[] {
  if (!Array.isArray(list)) throw new InvalidInput("exceptions", `must be a JSON list, each entry of which ${FORMS}`);
  if (list.length > MOST_ENTRIES)
    throw new InvalidInput("exceptions", `has ${list.length} entries; a row may have ${MOST_EXCEPTIONS}`);
  return list;
}

/** A date by itself is read as a range. */
function readEntry(entry: unknown, field: string, zone: Zone) {
  const fields = Object.fromEntries(Object.entries<unknown>(Object(entry)).filter(([, value]) => value != null));
  const shape = Object.keys(fields).sort().join();
  if (!SHAPES.includes(shape) || "timezone" in fields !== (fields.move === NEXT))
    throw new InvalidInput(field || "exceptions", FORMS);
  const [verb] = shape.split(",") as ["skip" | "move" | "restore"];

  const read = (name: string): Given => {
    const value = fields[name];
    const place = within(field, name === verb && !field && "until" in fields ? "from" : name);
    if (typeof value !== "string" && typeof value !== "number" && !(value instanceof Date))
      throw new InvalidInput(place, "must be a time, such as 2027-01-11T08:00");
    const isDate = isDateOnly(value);
    if (isDate && verb === "move") throw new InvalidInput(place, "needs a time of day, as in 2027-01-11T08:00");
    return { ...parseInstant(value, place, zone), isDate };
  };
  if (verb === "move")
    return { verb, time: fields.move === NEXT ? (NEXT as typeof NEXT) : read("move"), to: read("to") };
  const time = read(verb);
  return { verb, time, until: "until" in fields ? read("until") : time.isDate ? time : undefined };
}

/** An entry that an operation has made from its arguments has no field, and its parts go by those arguments' names. */
function within(field: string, name: string): string {
  return field ? `${field}.${name}` : ["from", "to", "until"].includes(name) ? name : "occurrence";
}
