// From what a caller gives, once it has the right shape, to what a statement writes.
// Everything here throws InvalidInput, naming the field.

import { InvalidInput } from "../../input/invalid-input.ts";
import { channelFor, type KnownChannels } from "../../notification/address.ts";
import { keepingBytesAndHeaders } from "../../notification/email-input.ts";
import { byteLength, nestingOf } from "../../notification/json.ts";
import { MAX_ROW_BYTES } from "../../notification/row.ts";
import { JsonText } from "../../notification/written-data.ts";
import { parseBackoff } from "../../schedule/duration.ts";
import { parseInstant } from "../../schedule/instant.ts";
import { parseSendWindow } from "../../schedule/send-window.ts";
import { parseZone, type Zone, zoneNamed } from "../../schedule/zone.ts";
import type { OwnerValues, PublicRow } from "../../store/notifications/columns.ts";
import type { Insertion } from "../../store/notifications/insert.ts";
import { checkChannels, checkItem, checkPayloads, recipientOf } from "./check-channels.ts";
import { seriesChecker } from "./check-series.ts";
import type { NewNotification, NotificationChanges, Time } from "./notification.ts";

const MAX_NESTING = 60;

type Fields = Omit<NotificationChanges<unknown>, "if_updated_at">;

export interface NewRow {
  values: Insertion;
  /** Its id was made up here, before the write, so that a write that is tried twice makes one row. */
  anonymous: boolean;
}

export function toNewRow(
  { id, ...fields }: NewNotification<unknown>,
  known: KnownChannels,
  checkSeries = seriesChecker(Date.now()),
): NewRow {
  const { values, start, zone = parseZone("UTC") } = toValues(fields, undefined, known);
  checkPayloads(values);
  const endsAt = values.ends_at ?? Infinity;
  if (typeof fields.recurrence === "string") {
    checkSeries(fields.recurrence, zone, start, endsAt);
    values.start_wall = start?.wall;
  } else if (endsAt < (start?.instant ?? Date.now())) {
    throw new InvalidInput("ends_at", "is before next_fire_at, so nothing would be sent");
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
      const row = toNewRow(input, known, checkSeries);
      const content = JSON.stringify(row.values);
      if ((contents.get(row.values.id) ?? content) !== content) {
        throw new InvalidInput("id", "is also the id of a different notification in this list; give each its own");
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
export function toRescheduling(time: Time, stored?: PublicRow): OwnerValues {
  return { next_fire_at: parseInstant(time, "next_fire_at", zoneNamed(stored?.timezone)).instant, occurrence_at: null };
}

export function toChanges(fields: Fields, stored: PublicRow, known: KnownChannels): OwnerValues {
  if (Object.values(fields).every((value) => value === undefined)) {
    throw new InvalidInput("changes", "give at least one field to change");
  }
  const { values, start, zone } = toValues(fields, zoneNamed(stored.timezone), known);
  const { recurrence = stored.recurrence, timezone = stored.timezone } = values;
  const { channels = stored.channels, data = stored.data, digest = stored.digest } = values;
  if (["channels", "data", "digest"].some((name) => name in fields)) checkPayloads({ channels, data, digest });
  if (typeof recurrence === "string" && (recurrence !== stored.recurrence || timezone !== stored.timezone)) {
    seriesChecker(Date.now())(recurrence, zone ?? parseZone(timezone), start, Infinity);
    values.start_wall = start?.wall ?? null;
  }
  return values;
}

function toValues(fields: Fields, storedZone: Zone | undefined, known: KnownChannels) {
  const { data, channels, next_fire_at, timezone, ends_at, paused, ...plain } = fields;
  const zone = timezone === undefined ? storedZone : parseZone(timezone);
  const start = next_fire_at === undefined ? undefined : parseInstant(next_fire_at, "next_fire_at", zone);
  if (typeof plain.send_window === "string") parseSendWindow(plain.send_window);
  if (typeof plain.backoff === "string") parseBackoff(plain.backoff, "backoff");
  const values: OwnerValues = {
    ...plain,
    data: data === undefined || data === null ? data : toJson(data, "data"),
    channels:
      channels &&
      toJson(
        channels.map((entry, index) => channelFor(entry, `channels[${index}]`, known).entry),
        "channels",
        keepingBytesAndHeaders,
      ),
    next_fire_at: start?.instant,
    timezone: timezone === undefined ? undefined : zone?.name,
    ends_at: ends_at === undefined || ends_at === null ? ends_at : parseInstant(ends_at, "ends_at", zone).instant,
    paused: paused === undefined ? undefined : Number(paused),
  };
  checkSize(values);
  // The tick reads the stored text, so that is what is checked.
  if (values.channels) checkChannels(JSON.parse(values.channels), known);
  if (values.digest) checkItem(values.recurrence, JSON.parse(values.channels ?? "[]"));
  return { values, start, zone };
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
