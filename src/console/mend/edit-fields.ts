// Between a row and the fields of the form that edits it: pure functions. The client checks what they give.

import { InvalidInput } from "../../input/invalid-input.ts";
import type { Row } from "../../notification/row.ts";
import { isTime } from "../../notification/stored-values.ts";
import { toIso } from "../../schedule/time.ts";
import { zoneNamed } from "../../schedule/zone.ts";
import type { WholeRow } from "../../store/notifications/read.ts";

/** By the name of each field. Those of the destination at index 0 are `0.to`, `0.remove` and so on. */
export type Fields = Record<string, string | undefined>;

/** For each built-in type, the fields that hold its addresses. The first is the one that it needs. */
export const ADDRESS_FIELDS = new Map([
  ["email", ["to", "cc", "bcc"]],
  ["slack", ["channel"]],
  ["webhook", ["url"]],
]);

/** A comma or semicolon parts two addresses only after a whole one, so that a name can hold one. */
const BETWEEN_MAILBOXES = /\n|(?<=@[^\s,;@]{1,255}\.[^\s,;@]{1,64} ?)[,;]/;

export function entriesOf({ channels }: Row): Record<string, unknown>[] {
  return (JSON.parse(channels) as unknown[]).map((entry) => Object(entry));
}

/** None for an entry that only JSON can show. */
export function addressFieldsOf(entry: Record<string, unknown>): string[] {
  return "webhook" in entry ? [] : (ADDRESS_FIELDS.get(textOf(entry.type).trim().toLowerCase()) ?? []);
}

/** The places of the destinations that have had the row's only occurrence. To change one would send it again, or to nobody. */
export function settledSlots({ recurrence, sends }: WholeRow): number[] {
  return recurrence === null
    ? sends.flatMap(({ state, slots }) => (state === "delivered" ? JSON.parse(slots) : []))
    : [];
}

/** Plain SQL can store anything in a field. */
function textOf(value: unknown): string {
  return typeof value === "string" ? value : (JSON.stringify(value) ?? "");
}

export function fieldsOf(row: Row): Fields {
  const addresses = entriesOf(row).flatMap((entry, index) =>
    addressFieldsOf(entry).map((name) => [`${index}.${name}`, [entry[name] ?? []].flat().map(textOf).join(", ")]),
  );
  return {
    ...Object.fromEntries(addresses),
    json: JSON.stringify(JSON.parse(row.channels), null, 2),
    time: timeOf(row),
  };
}

/** What the operator has changed, as `update` takes it. A field that is as it was shown changes nothing. */
export function changesIn(typed: Fields, row: Row): { channels?: unknown; next_fire_at?: number | string } {
  const shown = fieldsOf(row);
  const changed = (name: string) => {
    const text = typed[name]?.replaceAll("\r\n", "\n").trim();
    return text === shown[name]?.trim() ? undefined : text;
  };
  const channels = typed.json === undefined ? readEntries(typed, row, changed) : readJson(changed("json"));
  const time = changed("time");
  return {
    ...(channels !== undefined &&
      JSON.stringify(channels) !== JSON.stringify(JSON.parse(row.channels)) && { channels }),
    ...(time && { next_fire_at: /^\d+$/.test(time) ? Number(time) : time }),
  };
}

function readEntries(typed: Fields, row: Row, changed: (name: string) => string | undefined): unknown[] {
  const kept = entriesOf(row).flatMap((entry, index) => {
    if (typed[`${index}.remove`]) return [];
    const edits = addressFieldsOf(entry).flatMap((name) => {
      const text = changed(`${index}.${name}`);
      return text === undefined ? [] : [[name, readAddresses(name, text)]];
    });
    return [{ ...entry, ...Object.fromEntries(edits) }];
  });
  const { "new.type": type = "", "new.address": address = "" } = typed;
  const [name = "to"] = ADDRESS_FIELDS.get(type) ?? [];
  return address.trim() ? [...kept, { type, [name]: readAddresses(name, address.trim()) }] : kept;
}

function readAddresses(name: string, text: string): string | string[] | undefined {
  if (!ADDRESS_FIELDS.get("email")?.includes(name)) return text || undefined;
  const mailboxes = text.split(BETWEEN_MAILBOXES).flatMap((one) => one.trim() || []);
  return mailboxes.length > 1 ? mailboxes : mailboxes[0];
}

function readJson(text: string | undefined): unknown {
  try {
    return text === undefined ? undefined : JSON.parse(text);
  } catch (error) {
    throw new InvalidInput("channels", `is not JSON: ${error instanceof Error ? error.message : error}`);
  }
}

/** Empty for a dead letter, which has no time. */
function timeOf({ occurrence_at, next_fire_at, timezone }: Row): string {
  const time = occurrence_at ?? next_fire_at;
  if (next_fire_at === null || time === null || !isTime(time)) return "";
  const zone = zoneNamed(timezone);
  return toIso(zone?.toWall(time) ?? time).replace(/T(.{8}).*/, zone ? " $1" : " $1Z");
}
