// The plain command of an operation. Its arguments are the operation's first arguments and the keys in its route's path,
// and its flags are the other fields. So `client.eraseUser("u7", { tenant: "acme" })` is
// `duebell erase-user u7 --tenant acme`.

import * as z from "zod/mini";
import type { Definition } from "../src/operations/definition.ts";
import { type Fields, fromText, isOptional, kindOf, layoutOf, readRoute } from "../src/operations/fields.ts";
import { OPERATIONS, type OperationName } from "../src/operations/list.ts";
import type { AnswerOf } from "./api.ts";
import type { Command, Report } from "./command.ts";
import { EXIT, Failure } from "./exit.ts";
import { type Flags, readJson, toFlagName } from "./flags.ts";
import { align, type Cell, nextPageHint, shorten, table, toSeconds } from "./table.ts";

const PAGE_SIZE = 25;

/** How a command differs from the plain one. */
export interface Differences<Name extends OperationName> {
  /** A field that is given as an argument, in place of a flag. */
  argument?: string;
  /** Flags that have another name than their field. */
  renamed?: Record<string, string>;
  /** Refuses a call without asking the Worker. */
  check?(fields: Fields): void;
  show?(answer: AnswerOf<Name>, flags: Flags): Omit<Report, "json">;
}

export function plainCommand<Name extends OperationName>(name: Name, differences: Differences<Name> = {}): Command {
  const { argument, renamed = {}, check, show = showPlainly } = differences;
  const definition: Definition = OPERATIONS[name];
  const { first, last, isList, fields } = layoutOf(definition);
  const schemas = isList && last ? { [last.name]: last.schema } : fields;
  const named = [...readRoute(definition.routes[0]).keys, ...(argument ? [argument] : [])];
  const positional = isList ? Object.keys(schemas) : [...new Set([...Object.keys(first), ...named])];
  const required = positional.filter((field) => !isOptional(schemas[field] as z.ZodMiniType));
  const flagged = Object.keys(schemas).filter((field) => !positional.includes(field));
  const flagOf = (field: string) => renamed[field] ?? toFlagName(field);

  return {
    operations: [name],
    usage: positional.map((field) => (required.includes(field) ? `<${field}>` : `[<${field}>]`)).join(" "),
    summary: definition.summary,
    arity: [required.length, positional.length],
    flags: flagged.map(flagOf),
    async run(api, args, flags) {
      const typed = [
        ...args.map((text, index) => [positional[index] as string, text] as const),
        ...flagged.map((field) => [field, flags[flagOf(field)]] as const),
      ].filter(([, value]) => value !== undefined);
      const given = Object.fromEntries(typed.map(([field, value]) => [field, readValue(field, schemas[field], value)]));
      if (Object.keys(first).some((field) => given[field] === ""))
        throw new Failure(EXIT.usage, "an argument is empty");
      check?.(given);
      const rest = { ...("limit" in schemas && { limit: PAGE_SIZE }), ...given };
      const values = isList ? Object.values(given) : [...Object.keys(first).map((field) => given[field]), rest];
      const json: AnswerOf<Name> = await Reflect.apply(api.call, api, [name, ...values]);
      return { json, ...show(json, flags) };
    },
  };
}

/** An empty flag clears a field that may be null. */
function readValue(field: string, schema: z.ZodMiniType | undefined, value: unknown): unknown {
  if (typeof value !== "string" || !schema) return value;
  if (value === "" && z.safeParse(schema, null).success) return null;
  const isJson = ["json", "list", "object"].includes(kindOf(schema));
  return isJson ? readJson(value, toFlagName(field)) : fromText(field, schema, value);
}

/** Single values under each other, and then each list of objects as a table. */
function showPlainly(answer: unknown): Omit<Report, "json"> {
  const { next_cursor, ...fields }: Fields = Array.isArray(answer) ? { results: answer } : Object(answer);
  const isTable = (name: string, value: unknown) =>
    Array.isArray(value) && (next_cursor !== undefined || name === "results");
  const entries = Object.entries(fields).filter(([, value]) => value !== null);
  const singles = entries.filter(([name, value]) => !isTable(name, value));
  const lists = entries.filter(([name, value]) => isTable(name, value)) as [string, Fields[]][];
  return {
    text: [
      align(singles.map(([name, value]) => [name, toCell(name, value)])),
      ...lists.map(([name, rows]) => (rows.length > 0 ? toTable(rows) : [`No ${name}.`])),
      nextPageHint(next_cursor as string | undefined),
    ],
  };
}

/** It leaves out the columns that no row has a value for. */
function toTable(rows: Fields[]): string[] {
  const columns = [...new Set(rows.flatMap((row) => Object.keys(row).filter((name) => row[name] !== null)))];
  return table(
    columns.map((name) => name.toUpperCase().replaceAll("_", " ")),
    rows.map((row) => columns.map((name) => toCell(name, row[name]))),
  );
}

/** Ids and lanes are never shortened, since they get pasted into the next command. */
function toCell(name: string, value: unknown): Cell {
  if (value == null) return value;
  if (typeof value !== "string") return name === "selected" ? JSON.stringify(value) : shorten(JSON.stringify(value));
  if (/(^|_)(at|since)$/.test(name)) return toSeconds(value);
  return ["title", "body", "error", "last_error", "refusal"].includes(name) ? shorten(value) : value;
}
