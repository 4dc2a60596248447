// HTTP and the command line have no arguments in an order, only fields with names. The fields of an operation are its
// first arguments, and those of the object that is its last. This file goes between the two forms.

import * as z from "zod/mini";
import type { $ZodType, $ZodTypes } from "zod/v4/core";
import { InvalidInput } from "../input/invalid-input.ts";
import { parseInput } from "../notification/parse-input.ts";
import type { Definition, Route } from "./definition.ts";

export type Fields = Record<string, unknown>;
type Takes = Pick<Definition, "input" | "pack">;

/** How a value is written in a query or a flag. Only a `time` may be either a number or text. */
export type Kind = "text" | "number" | "time" | "flag" | "list" | "object" | "json";

const KINDS: Partial<Record<string, Kind>> = {
  string: "text",
  enum: "text",
  number: "number",
  custom: "time",
  boolean: "flag",
  literal: "flag",
  array: "list",
  object: "object",
};

function innermost(schema: $ZodType): $ZodTypes["_zod"]["def"] {
  const { def } = (schema as $ZodTypes)._zod;
  if (def.type === "pipe") return innermost(def.out);
  return "innerType" in def ? innermost(def.innerType) : def;
}

export function kindOf(schema: $ZodType): Kind {
  return KINDS[innermost(schema).type] ?? "json";
}

export function isOptional(schema: $ZodType): boolean {
  return schema._zod.optin === "optional";
}

export function layoutOf({ input }: Takes) {
  const all = Object.entries(input);
  const [name = "", schema] = all.at(-1) ?? [];
  const def = schema && innermost(schema);
  const last = schema && (def?.type === "object" || def?.type === "array") ? { name, schema } : undefined;
  const first = Object.fromEntries(last ? all.slice(0, -1) : all);
  const shape = def?.type === "object" ? (def.shape as Record<string, z.ZodMiniType>) : {};
  return { first, last, isList: def?.type === "array", fields: { ...first, ...shape } };
}

export function toArguments(definition: Takes, fields: Fields): unknown[] {
  const { first, last } = layoutOf(definition);
  const rest = Object.fromEntries(Object.entries(fields).filter(([name]) => !Object.hasOwn(first, name)));
  if (!last) parseInput(z.strictObject({}), rest, "request");
  return [...Object.keys(first).map((name) => fields[name]), rest];
}

export function toFields(definition: Takes, args: unknown[]): Fields {
  if (definition.pack) return { ...definition.pack(...(args as never[])) };
  const names = Object.keys(layoutOf(definition).first);
  return { ...Object.fromEntries(names.map((name, index) => [name, args[index]])), ...Object(args[names.length]) };
}

/** Text that is not of its field's kind stays text, for the field's schema to refuse in its own words. */
export function fromText(name: string, schema: $ZodType | undefined, text: string): unknown {
  const kind = schema ? kindOf(schema) : "text";
  if (kind === "text") return text;
  if (kind === "number" || kind === "time") return /^\s*-?\d+(\.\d+)?\s*$/.test(text) ? Number(text) : text;
  if (kind === "flag") return z.safeParse(z.stringbool(), text).data ?? text;
  try {
    return JSON.parse(text);
  } catch {
    throw new InvalidInput(name, "must be JSON");
  }
}

export function readRoute({ at, fixedBody }: Route) {
  const [method = "", path = ""] = at.split(" ");
  const keys = Array.from(path.matchAll(/:(\w+)/g), ([, name = ""]) => name);
  return { method, path, keys, inBody: ["POST", "PUT", "PATCH"].includes(method) && !fixedBody };
}
