// From what a caller gives, once it has the right shape, to what a statement writes.
// Everything here throws InvalidInput, naming the field.

import { InvalidInput } from "../../input/invalid-input.ts";
import { channelFor, type KnownChannels } from "../../notification/address.ts";
import { atItsOccurrence, type Calendar, calendarToMend, readingOf } from "../../notification/calendar.ts";
import { keepingBytesAndHeaders } from "../../notification/email-input.ts";
import { readFollowUps } from "../../notification/follow-ups.ts";
import { byteLength, nestingOf } from "../../notification/json.ts";
import { MAX_ROW_BYTES, type Row } from "../../notification/row.ts";
import { JsonText } from "../../notification/written-data.ts";
import { parseBackoff } from "../../schedule/duration.ts";
import { type ParsedInstant, parseEnd, parseInstant } from "../../schedule/instant.ts";
import { parseSendWindow } from "../../schedule/send-window.ts";
import { parseZone, type Zone, zoneNamed } from "../../schedule/zone.ts";
import type { OwnerValues } from "../../store/notifications/columns.ts";
import type { Insertion } from "../../store/notifications/insert.ts";
import { readingFrom, toExceptions, withCalendarText } from "./calendar.ts";
import { checkChannels, checkItem, checkPayloads, recipientOf } from "./check-channels.ts";
import { seriesChecker } from "./check-series.ts";
import type { FollowUp, NewNotification, NotificationChanges, Time } from "./notification.ts";

const MAX_NESTING = 60;

type Fields = Omit<NotificationChanges<unknown>, "if_updated_at">;

export interface NewRow {
  values: Insertion;
  /** Its id was made up here, before the write, so that a write that is tried twice makes one row. */
  anonymous: boolean;
}

/** For a row that replaces another. `stored` is that row, if it has been read. */
export interface Replacing {
  stored: Row | undefined | "unread";
}

export function toNewRow(
  given: NewNotification<unknown>,
  known: KnownChannels,
  replacing?: Replacing,
  checkSeries = seriesChecker(Date.now()),
): NewRow {
  const now = Date.now();
  const { fields, hasStart } = withCalendarText(given);
  const { id, ...rest } = fields;
  const { recurrence, exceptions } = fields;
  const { values, start, zone = parseZone("UTC") } = toValues(rest, undefined, known);
  checkPayloads(values);
  const endsAt = values.ends_at ?? Infinity;
  if (typeof recurrence === "string") {
    checkSeries(recurrence, zone, start, endsAt);
    values.start_wall = start?.wall;
    // A calendar's start lies in the past once it has begun, and so does that of a series that is saved again.
    if (hasStart || replacing) values.starts_at = start?.instant;
  } else if (endsAt < (start?.instant ?? now)) {
    throw new InvalidInput("ends_at", "is before next_fire_at, so nothing would be sent");
  }

  if (exceptions !== undefined) {
    const { stored } = replacing ?? {};
    const kept = recurrence && typeof stored === "object" && stored.recurrence ? calendarOf(stored) : undefined;
    const entry = { recurrence, zone, endsAt, start: startOf(start, kept, zone) ?? { instant: now } };
    const from = hasStart || replacing ? now : entry.start.instant;
    const isKnown = stored !== "unread" || start !== undefined;
    values.exceptions = toExceptions(exceptions, isKnown ? readingFrom(entry, from, now) : undefined, kept);
  }
  const entries: { fallback?: unknown }[] = JSON.parse(values.channels ?? "[]");
  const recipients = entries.filter(({ fallback }) => !fallback).map((entry) => recipientOf(entry, known));
  return {
    values: { ...values, id: id ?? crypto.randomUUID().replaceAll("-", ""), recipients },
    anonymous: id === undefined,
  };
}

export function toNewRows(inputs: readonly NewNotification<unknown>[], known: KnownChannels): NewRow[] {
  const checkSeries = seriesChecker(Date.now());
  const contents = new Map<string, string>();
  return inputs.map((input, index) => {
    try {
      const row = toNewRow(input, known, undefined, checkSeries);
      const content = JSON.stringify(row.values);
      if ((contents.get(row.values.id) ?? content) !== content) {
        throw new InvalidInput(
          "id",
          "is also the id of a different notification in this list; give each notification its own id",
        );
      }
      contents.set(row.values.id, content);
      return row;
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      throw new InvalidInput(`[${index}].${error.field}`, error.problem);
    }
  });
}

/** `stored` is the row as it stands, if it has been read. */
export function toRescheduling(time: Time, stored?: Row): OwnerValues {
  return { next_fire_at: parseInstant(time, "next_fire_at", zoneNamed(stored?.timezone)).instant, occurrence_at: null };
}

export function toChanges(given: Fields, stored: Row, known: KnownChannels): OwnerValues {
  if (Object.values(given).every((value) => value === undefined)) {
    throw new InvalidInput("changes", "give at least one field to change");
  }
  const now = Date.now();
  const { fields, hasStart } = withCalendarText(given);
  const { values, start, zone } = toValues(fields, zoneNamed(stored.timezone), known);
  const { recurrence = stored.recurrence, timezone = stored.timezone, ends_at = stored.ends_at } = values;
  const { channels = stored.channels, data = stored.data, digest = stored.digest } = values;
  if (["channels", "data", "digest"].some((name) => name in fields)) checkPayloads({ channels, data, digest });

  const isRedefined = hasStart || recurrence !== stored.recurrence || timezone !== stored.timezone;
  if (!isRedefined && fields.exceptions === undefined) return values;
  const calendar = calendarOf(stored);
  const clock = zone ?? parseZone(timezone);
  const kept = startOf(undefined, calendar, clock);
  if (hasStart && start?.instant === kept?.instant && stored.recurrence !== null) values.next_fire_at = undefined;
  const restarts = values.next_fire_at !== undefined && (isRedefined || recurrence === null);
  const entry = { recurrence, zone: clock, endsAt: ends_at, start: (restarts ? start : kept) ?? { instant: now } };
  if (recurrence !== null && isRedefined) seriesChecker(now)(recurrence, clock, entry.start, Infinity);
  if (recurrence !== null && restarts)
    Object.assign(values, { starts_at: start?.instant, start_wall: start?.wall ?? null });

  if (fields.exceptions !== undefined) {
    const isSame = calendar && !isRedefined && !restarts && ends_at === stored.ends_at;
    const reading = isSame ? readingOf(calendar, now) : readingFrom(entry, Math.min(now, calendar?.due ?? now), now);
    values.exceptions = toExceptions(fields.exceptions, reading, calendar);
  }
  return values;
}

function calendarOf(stored: Row): Calendar | undefined {
  return calendarToMend(atItsOccurrence(stored, Date.now()), Date.now());
}

/** The start that is given, or else the one that is stored, on this zone's clock. */
function startOf(
  given: ParsedInstant | undefined,
  stored: Calendar | undefined,
  zone: Zone,
): ParsedInstant | undefined {
  if (!stored || (given && (given.wall !== undefined || given.instant !== stored.time))) return given;
  const { start, wall } = stored.anchor();
  return stored.followsClock && stored.zone.name !== zone.name
    ? { instant: zone.toInstant(wall), wall }
    : { instant: start };
}

/** It leaves out `exceptions`, which can only be read against the rest. */
function toValues(fields: Fields, storedZone: Zone | undefined, known: KnownChannels) {
  const { data, channels, next_fire_at, timezone, ends_at, paused, exceptions: _, follow_ups, ...plain } = fields;
  const zone = timezone === undefined ? storedZone : parseZone(timezone);
  const start = next_fire_at === undefined ? undefined : parseInstant(next_fire_at, "next_fire_at", zone);
  if (typeof plain.send_window === "string") parseSendWindow(plain.send_window);
  if (typeof plain.backoff === "string") parseBackoff(plain.backoff, "backoff");
  const values: OwnerValues = {
    ...plain,
    data: data === undefined || data === null ? data : toJson(data, "data"),
    channels: channels && toJson(toEntries(channels, known), "channels", keepingBytesAndHeaders),
    follow_ups: follow_ups && toFollowUps(follow_ups, known),
    next_fire_at: start?.instant,
    timezone: timezone === undefined ? undefined : zone?.name,
    ends_at: ends_at === undefined || ends_at === null ? ends_at : parseEnd(ends_at, "ends_at", zone),
    paused: paused === undefined ? undefined : Number(paused),
  };
  checkSize(values);
  // The tick reads the stored text, so that is what is checked.
  if (values.channels) checkChannels(JSON.parse(values.channels), known);
  if (values.digest) checkItem(values.recurrence, JSON.parse(values.channels ?? "[]"));
  return { values, start, zone };
}

function toEntries(channels: readonly unknown[], known: KnownChannels): unknown[] {
  return channels.map((entry, index) => channelFor(entry, `channels[${index}]`, known).entry);
}

function toFollowUps(list: readonly FollowUp<unknown>[], known: KnownChannels): string | null {
  const checked = list.map(({ channels, ...rest }, index) => {
    try {
      const json = channels && toJson(toEntries(channels, known), "channels", keepingBytesAndHeaders);
      if (json) checkChannels(JSON.parse(json), known);
      return { ...rest, channels: json ? JSON.parse(json) : undefined };
    } catch (error) {
      if (!(error instanceof InvalidInput)) throw error;
      throw new InvalidInput(`follow_ups[${index}].${error.field}`, error.problem);
    }
  });
  const json = list.length > 0 ? JSON.stringify(checked) : null;
  readFollowUps(json);
  return json;
}

function toJson(value: unknown, field: string, replacer?: (key: string, value: unknown) => unknown): string {
  let json: string | undefined;
  try {
    json = value instanceof JsonText ? value.text : JSON.stringify(value, replacer);
  } catch {
    // Refused below.
  }
  if (json === undefined) throw new InvalidInput(field, "cannot be written as JSON; leave out BigInts and cycles");
  if (nestingOf(json) > MAX_NESTING) throw new InvalidInput(field, `is nested more than ${MAX_NESTING} levels deep`);
  return json;
}

/** The trigger has the last word, since it counts the id too, and on an update the columns that stay. */
function checkSize({ priority: _, on_partial: __, on_expiry: ___, ...values }: OwnerValues): void {
  const sizes = Object.entries(values).map(([field, value]) => ({
    field,
    bytes: typeof value === "string" ? byteLength(value) : 0,
  }));
  if (sizes.reduce((sum, { bytes }) => sum + bytes, 0) <= MAX_ROW_BYTES) return;
  const largest = sizes.reduce((a, b) => (b.bytes > a.bytes ? b : a));
  throw new InvalidInput(
    largest.field,
    "takes the notification over 256 KB; keep large content elsewhere, and link to it",
  );
}
