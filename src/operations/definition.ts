// An operation is defined once, as an entry of the list in list.ts. The client, statements, RPC, HTTP, the OpenAPI
// document and the command line are all made from that list, and the console calls it. So to add an operation, write its
// entry and its function in one of the files here.
//
// Nothing in this folder needs more than a D1 binding, so that `duebell/client` stays small.

import type * as z from "zod/mini";
import type { KnownChannels } from "../notification/address.ts";
import { parseInput } from "../notification/parse-input.ts";
import type { Database, Operation } from "../runtime/database.ts";
import type { AsRead } from "../store/notifications/edit.ts";
import { rethrowRefusal } from "./errors.ts";

export interface Context {
  db: Database;
  known: KnownChannels;
  /** What only the Worker that sends can do. */
  worker?: {
    /** Starts to send those of these rows that are due, if it has an `ExecutionContext` to do that in. */
    sendIfDue(rows: { id: string; next_fire_at: Date | null }[]): void;
    /** Why this row would be given up if it were made due now, if it would. */
    whyLostIfDue(id: string): Promise<string | undefined>;
  };
  /** The row that the caller has looked at. If it has been written since, the operation changes nothing. */
  asRead?: AsRead;
  /** Told how many rows each of the operation's writes has changed, for the record of actions. */
  onChange?(rows: number): void;
}

export interface Definition<Args extends unknown[] = never[], Result = unknown, Given = Context> {
  /** One line, for the OpenAPI document and the command line's help. */
  summary: string;
  /** A viewer may only `read`. A `write` by staff is recorded, and a `schedule` is not. */
  access: "read" | "schedule" | "write";
  /** Its arguments, in their order. Only the last may be an object or a list. */
  input: Record<string, z.ZodMiniType>;
  /** The body of its HTTP answer. A result that is a count, or true or false, becomes the one field of this. */
  output: z.ZodMiniType;
  /** The command line uses the first. */
  routes: [Route<Result>, ...Route<Result>[]];
  /** What a 404 says. HTTP answers so for a result that is null, or for a count of none by a key in the path. */
  missing?: string;
  /** Set by `packed`. */
  pack?(...args: never[]): object;
  /** Its arguments have been checked against `input`. */
  run(context: Given, ...args: Args): Promise<Result>;
}

/** A write that can also go in the caller's own batch. */
export interface InBatch<Args extends unknown[] = never[]> {
  statement(known: KnownChannels, ...args: Args): Operation<unknown>;
}

export interface Route<Result = unknown> {
  /** Such as `GET /v1/notifications/:id`. The other arguments are in the body of a POST, PUT or PATCH, or else in the query. */
  at: `${"GET" | "POST" | "PUT" | "PATCH" | "DELETE"} /${string}`;
  /** The body that means this operation, at an address that it shares. Its arguments are then in the query. */
  fixedBody?: Record<string, boolean>;
  /** Those that mean success. The first is used unless `answer` gives another. By default, 200. */
  statuses?: Success[];
  /** Changes the usual answer. `path` has the keys in the path. */
  answer?(result: Result, context: Context, path: Record<string, string>): Answer | Promise<Answer>;
}

type Success = 200 | 201 | 202;

export interface Answer {
  status?: Success;
  body?: unknown;
  /** Without the base path. */
  location?: string;
}

/** It only infers the types. */
export function define<Args extends unknown[], Result, Given = Context>(
  definition: Definition<Args, Result, Given> & InBatch<NoInfer<Args>>,
): Definition<Args, Result, Given> & InBatch<Args>;
export function define<Args extends unknown[], Result, Given = Context>(
  definition: Definition<Args, Result, Given>,
): Definition<Args, Result, Given>;
export function define(definition: object): object {
  return definition;
}

/**
 * For a method whose arguments are not laid out as `input` needs, such as an id or a selector and then a time. `pack`
 * makes of them the one object that is its `input`. Given only that object, as over HTTP, it must give the same back.
 */
export function packed<Args extends unknown[], One>(pack: (...args: Args) => object, definition: One) {
  return { ...definition, pack } as One & { pack(...args: Args): object };
}

export type AnyDefinition<Given = Context> = Definition<never[], unknown, Given> & Partial<InBatch>;

export type ArgsOf<One> = One extends { pack(...args: infer Args): object }
  ? Args
  : One extends Definition<infer Args, infer _Result, never>
    ? Args
    : never;
export type ResultOf<One> = One extends Definition<infer _Args, infer Result, never> ? Result : never;

/** @throws InvalidInput naming the first field that is wrong. */
export function checkArguments({ input, pack }: Pick<Definition, "input" | "pack">, given: unknown[]): never[] {
  const args = pack ? [pack(...(given as never[]))] : given;
  return Object.entries(input).map(([name, schema], index) => parseInput(schema, args[index], name) as never);
}

/** `args` must come from `checkArguments`. */
export function runChecked<Given>(definition: AnyDefinition<Given>, context: Given, args: never[]): Promise<unknown> {
  return definition.run(context, ...args).catch(rethrowRefusal);
}

/** Runs a write that gives how many rows it has changed. */
export async function change<Count extends number | boolean>(
  { db, onChange }: Context,
  write: Operation<Count>,
): Promise<Count> {
  const count = await db.run(write);
  onChange?.(Number(count));
  return count;
}
