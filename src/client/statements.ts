import { type SQL, sql } from "drizzle-orm";
import type { BatchItem } from "drizzle-orm/batch";
import type { DrizzleD1Database } from "drizzle-orm/d1";
import { readTablePrefix } from "../input/prefixes.ts";
import type { KnownChannels } from "../notification/address.ts";
import { type ArgsOf, checkArguments } from "../operations/definition.ts";
import { type ClientOptions, knownChannels } from "../operations/input/check-channels.ts";
import { ENTRIES, type Operations } from "../operations/list.ts";
import { CHECK_PREFIX_WITH_CURE, prepareStatement, toQuery } from "../runtime/database.ts";

type Builders<List, Statement> = {
  [Name in keyof List as List[Name] extends { statement: unknown } ? Name : never]: (
    ...args: ArgsOf<List[Name]>
  ) => Statement[];
};

/** The client's writes, validated but not run. Spread them into a batch, and they commit with your own. */
export interface Statements<Statement, Custom = never> extends Builders<Operations<Custom>, Statement> {}

export type DrizzleDatabase = Pick<DrizzleD1Database, "run"> & { $client: Pick<D1Database, "prepare"> };

/** Statements for D1's own `batch()`. */
export function createStatements<Custom = never>(
  d1: D1Database,
  options: ClientOptions = {},
): Statements<D1PreparedStatement, Custom> {
  const prefix = readTablePrefix(options.tablePrefix);
  return statementsAs((statement) => prepareStatement(d1, statement, prefix), knownChannels(options));
}

/** Statements for drizzle's `db.batch()`. */
export function createDrizzleStatements<Custom = never>(
  db: DrizzleDatabase,
  options: ClientOptions = {},
): Statements<BatchItem<"sqlite">, Custom> {
  return statementsAs(asDrizzleItem(db, readTablePrefix(options.tablePrefix)), knownChannels(options));
}

export function asDrizzleItem(db: DrizzleDatabase, tablePrefix: string): (statement: SQL) => BatchItem<"sqlite"> {
  return (statement) => {
    const query = toQuery(statement, tablePrefix);
    const item = db.run(Object.assign(sql.empty(), { toQuery: () => query }));
    // A batch binds each item's parameters to its `stmt`, which drizzle sets on all but raw statements.
    return Object.assign(item, { stmt: db.$client.prepare(query.sql) });
  };
}

export function statementsAs<Statement, Custom>(
  convert: (statement: SQL) => Statement,
  known: KnownChannels,
): Statements<Statement, Custom> {
  const builders = ENTRIES.flatMap(([name, definition]) => {
    const { statement } = definition;
    if (!statement) return [];
    const build = (...args: unknown[]) =>
      [CHECK_PREFIX_WITH_CURE, ...statement(known, ...checkArguments(definition, args)).statements].map(convert);
    return [[name, build]];
  });
  return Object.fromEntries(builders);
}
