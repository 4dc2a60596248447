// Between a row and the fields of the form that edits it: pure functions. The operation `update` checks what they give.

import { InvalidInput } from "../../input/invalid-input.ts";
import type { Row } from "../../notification/row.ts";
import { isTime } from "../../notification/stored-values.ts";
import { toIso } from "../../schedule/time.ts";
import { zoneNamed } from "../../schedule/zone.ts";
import type { WholeRow } from "../../store/notifications/read.ts";
import { capitalized } from "../format.ts";
import { timeOf } from "./current-row.ts";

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
    time: shownTime(row),
  };
}

export interface Edit {
  channels: unknown[];
  /** The form's name for each of those: its place in the row, or `new`. None if they were typed as JSON. */
  places?: string[];
  /** Undefined if it is as it was shown. */
  next_fire_at: number | string | undefined;
}

export function readEdit(typed: Fields, row: Row): Edit {
  const shown = fieldsOf(row);
  const given = (name: string) => typed[name]?.replaceAll("\r\n", "\n").trim();
  const time = given("time") === shown.time ? undefined : given("time") || undefined;
  const next_fire_at = time && /^\d+$/.test(time) ? Number(time) : time;
  const json = given("json");
  if (json !== undefined) return { channels: readJson(json), next_fire_at };

  const kept = entriesOf(row).flatMap((entry, index): [string, unknown][] => {
    if (typed[`${index}.remove`]) return [];
    const edits = addressFieldsOf(entry).flatMap((name) => {
      const text = given(`${index}.${name}`);
      if (text === undefined) return [];
      const value = readAddresses(name, text);
      // Several addresses that were stored as one text look just like a list, and saving makes them one.
      const isOneText = Array.isArray(value) && [entry[name]].flat().length < value.length;
      return text !== shown[`${index}.${name}`]?.trim() || isOneText ? [[name, value]] : [];
    });
    return [[String(index), { ...entry, ...Object.fromEntries(edits) }]];
  });
  const { "new.type": type = "", "new.address": address = "" } = typed;
  const [name = "to"] = ADDRESS_FIELDS.get(type) ?? [];
  if (address.trim()) kept.push(["new", { type, [name]: readAddresses(name, address.trim()) }]);
  return { channels: kept.map(([, entry]) => entry), places: kept.map(([place]) => place), next_fire_at };
}

export const FIELD_NAMES: Fields = { to: "To", cc: "Cc", bcc: "Bcc", channel: "Channel id", url: "URL" };

export function nameOfPlace(place: string): string {
  return place === "new" ? "the new destination" : `destination ${Number(place) + 1}`;
}

/** What is wrong, in the form's own words, and which of its inputs that is about. */
export function describeMistake({ field, problem }: InvalidInput, places: Edit["places"]): Mistake {
  if (field === "next_fire_at") return { input: "time", text: `The time ${problem.replace(", or set timezone", "")}.` };
  if (field === "changes") return { text: "You have changed nothing." };
  if (!field.startsWith("channels"))
    return { text: `The notification's ${field} cannot be used, and this form cannot change that field: ${problem}.` };
  if (!places) return { input: "json", text: `${field}: ${problem}.` };
  if (places.length === 0) return { text: "Keep at least one destination, or add a new one." };

  const placeAt = (index: string) => places[Number(index)] ?? index;
  const said = problem
    .replace("give them as a list", "separate them with commas")
    .replace(/channels\[(\d+)\]/g, (_, index) => nameOfPlace(placeAt(index)));
  const [, index, name] = /^channels\[(\d+)\]\.?(\w+)?/.exec(field) ?? [];
  if (index === undefined) return { text: `Destinations: ${said}.` };
  const place = placeAt(index);
  if (place === "new") return { input: "new.address", text: `The new destination ${said}.` };
  if (name === undefined) return { text: `${capitalized(nameOfPlace(place))} ${said}.` };
  const cure = FIELD_NAMES[name] ? "" : " Edit it as JSON.";
  return { input: `${place}.${name}`, text: `“${FIELD_NAMES[name] ?? name}” of ${nameOfPlace(place)} ${said}.${cure}` };
}

export interface Mistake {
  input?: string;
  text: string;
}

function readAddresses(name: string, text: string): string | string[] | undefined {
  if (!ADDRESS_FIELDS.get("email")?.includes(name)) return text || undefined;
  const mailboxes = text.split(BETWEEN_MAILBOXES).flatMap((one) => one.trim() || []);
  return mailboxes.length > 1 ? mailboxes : mailboxes[0];
}

function readJson(text: string): unknown[] {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidInput("channels", `is not JSON: ${error instanceof Error ? error.message : error}`);
  }
}

/** Empty for a dead letter, which has no time. */
function shownTime(row: Row): string {
  const { next_fire_at, timezone } = row;
  const time = timeOf(row);
  if (next_fire_at === null || time === null || !isTime(time)) return "";
  const zone = zoneNamed(timezone);
  return toIso(zone?.toWall(time) ?? time).replace(/T(.{8}).*/, zone ? " $1" : " $1Z");
}
