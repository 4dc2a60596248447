import * as z from "zod/mini";
import { isRecord } from "../request.ts";
import { plainText } from "./blocks.ts";

const strings = z.array(z.string());
const numbers = z.array(z.number());

/** For each type of column, what a cell's value must look like. */
const VALUES = {
  text: z.array(z.object({ type: z.literal("rich_text"), elements: z.array(z.unknown()) })),
  number: numbers,
  select: strings,
  date: strings,
  user: strings,
  checkbox: z.boolean(),
  channel: strings,
  email: strings,
  phone: strings,
  rating: numbers,
  link: z.array(z.object({ original_url: z.string() })),
};

export type ColumnType = keyof typeof VALUES;

/** What each value must be besides, and Slack's error if it is not. */
const FORMATS: Partial<Record<ColumnType, [z.ZodMiniType, string]>> = {
  date: [z.iso.date(), "invalid_date"],
  email: [z.email(), "invalid_email"],
  phone: [z.string().check(z.regex(/^\+?[\d ().-]{5,}$/)), "invalid_phone_number"],
  link: [z.object({ original_url: z.url() }), "invalid_link"],
  user: [z.string().check(z.regex(/^[UW][A-Z\d]+$/)), "user_not_found"],
};

/** A cell as Slack returns it: the value under its type's key, and for text also the plain `text`. */
export type Field = { key: string; column_id: string; value: unknown; text?: string } & Record<string, unknown>;

/** The field that a cell of a request would write, or Slack's error code for it. */
export function readCell(cell: unknown, columns: Readonly<Record<string, ColumnType>>): Field | string {
  if (!isRecord(cell) || typeof cell.column_id !== "string") return "invalid_arguments";
  const { column_id } = cell;
  const type = Object.hasOwn(columns, column_id) ? columns[column_id] : undefined;
  if (!type) return "invalid_column_id";

  const valueKey = type === "text" ? "rich_text" : type;
  const value = cell[valueKey];
  if (!VALUES[type].safeParse(value).success) return "invalid_input_type";
  const [format, error = ""] = FORMATS[type] ?? [];
  if (format && !z.array(format).safeParse(value).success) return error;

  const field = { key: column_id, column_id, [valueKey]: value };
  if (type === "text") return { ...field, value: JSON.stringify(value), text: plainText(value) };
  return { ...field, value: Array.isArray(value) ? flatten(value) : value };
}

function flatten(values: unknown[]): unknown {
  const parts = values.map((value) => (isRecord(value) ? JSON.stringify(value) : value));
  return parts.length === 1 ? parts[0] : parts.join("|");
}
