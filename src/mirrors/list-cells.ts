// Cells in three forms: as `load` gives them, as Slack gives them, and the one form in which the two are compared.

import * as z from "zod/mini";
import { InvalidInput } from "../input/invalid-input.ts";
import { quote } from "../input/text.ts";

const several = z.union([z.string(), z.array(z.string())]);

/** What `load` may give for each type of column. */
const VALUES = {
  text: { schema: z.union([z.string(), z.number()]), expected: "text" },
  number: { schema: z.number(), expected: "a number" },
  rating: { schema: z.int(), expected: "a whole number" },
  checkbox: { schema: z.boolean(), expected: "true or false" },
  date: { schema: z.iso.date(), expected: "a date as YYYY-MM-DD" },
  select: { schema: several, expected: "an option's id, or an array of them" },
  user: { schema: several, expected: "a user's id, or an array of them" },
  channel: { schema: several, expected: "a channel's id, or an array of them" },
  email: { schema: several, expected: "an address, or an array of them" },
  phone: { schema: several, expected: "a phone number as text, or an array of them" },
  link: { schema: several, expected: "a URL, or an array of them" },
};

/** A column of a Slack List. */
export interface ListColumn {
  /** Slack's id for the column, such as `Col0123ABCD`. */
  id: string;
  /** Its type in Slack. */
  type: keyof typeof VALUES;
}

/** Values by column name. One that is left out, or null, empties its cell. */
export type ListRow<Name extends string = string> = {
  [Column in Name]?: string | number | boolean | readonly string[] | null;
};

/** A cell as Slack returns it. */
export type Field = { column_id: string } & Record<string, unknown>;

/** A cell's values, sorted. It is empty for a blank cell or an unticked box. */
export type Content = (string | number | boolean)[];

export function isColumnType(type: string): boolean {
  return Object.hasOwn(VALUES, type);
}

export function loadedContent({ type }: ListColumn, value: unknown, field: string): Content {
  if (value === undefined || value === null || value === "") return [];
  const { schema, expected } = VALUES[type];
  if (!schema.safeParse(value).success)
    throw new InvalidInput(field, `must be ${expected}, not ${quote(String(value))}`);
  return toContent(type === "text" ? String(value).trim() : value);
}

export function storedContent({ id, type }: ListColumn, fields: Field[]): Content {
  const field = fields.find(({ column_id }) => column_id === id);
  if (type === "text") return toContent((textOf(field?.rich_text) || String(field?.text ?? "")).trim());
  if (type !== "link") return toContent(field?.[type]);
  // Slack takes `original_url`, and may answer with `originalUrl`.
  return toContent([field?.link].flat().map((link) => Object(link).original_url ?? Object(link).originalUrl));
}

/** A cell as Slack takes it. Text goes in a text element, where nothing is markup. */
export function toField({ id: column_id, type }: ListColumn, content: Content): Field {
  if (type === "checkbox") return { column_id, checkbox: content.length > 0 };
  if (type === "link") return { column_id, link: content.map((url) => ({ original_url: url })) };
  if (type !== "text") return { column_id, [type]: content };
  const section = (text: unknown) => ({ type: "rich_text_section", elements: [{ type: "text", text }] });
  return { column_id, rich_text: content.map((text) => ({ type: "rich_text", elements: [section(text)] })) };
}

function toContent(value: unknown): Content {
  return ([value].flat() as Content).filter((part) => part || part === 0).sort();
}

function textOf(node: unknown): string {
  if (Array.isArray(node)) return node.map(textOf).join("");
  const { text, url, elements } = Object(node);
  return elements ? textOf(elements) : String(text ?? url ?? "");
}
