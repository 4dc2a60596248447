// The client: a method for each entry in the list of operations. The triggers in the migrations do much of each write, so
// a row ends up the same whether it was written here or in plain SQL. statements.ts gives the same writes for a batch of
// the user's own.

import { readTablePrefix } from "../input/prefixes.ts";
import { type ArgsOf, type Context, checkArguments, type ResultOf, runChecked } from "../operations/definition.ts";
import { type ClientOptions, knownChannels } from "../operations/input/check-channels.ts";
import { ENTRIES, type Operations } from "../operations/list.ts";
import { Database } from "../runtime/database.ts";

type Methods<List> = { [Name in keyof List]: (...args: ArgsOf<List[Name]>) => Promise<ResultOf<List[Name]>> };

/** Each method checks its input before it writes, and rejects with `InvalidInput`. */
export interface Client<Custom = never> extends Methods<Operations<Custom>> {}

/** A client for any Worker that has the D1 binding. What it schedules is sent by the next tick at which it is due. */
export function createClient<Custom = never>(d1: D1Database, options: ClientOptions = {}): Client<Custom> {
  if (typeof d1?.prepare !== "function") {
    throw new TypeError("createClient takes a D1 binding, such as env.NOTIFICATIONS_DB");
  }
  return clientIn({ db: new Database(d1, readTablePrefix(options.tablePrefix)), known: knownChannels(options) });
}

export function clientIn<Custom = never>(context: Context): Client<Custom> {
  const methods = ENTRIES.map(([name, definition]) => [
    name,
    async (...args: unknown[]) => runChecked(definition, context, checkArguments(definition, args)),
  ]);
  return Object.fromEntries(methods);
}
