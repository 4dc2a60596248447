import { type SQL, sql } from "drizzle-orm";
import { SQLiteAsyncDialect } from "drizzle-orm/sqlite-core";
import { OWNERSHIP, OWNERSHIP_COLUMNS, withPrefix } from "../../drizzle/prefix.ts";
import type { Budget } from "./budget.ts";
import { sleep } from "./clock.ts";
import type { Env } from "./env.ts";
import { findD1, type Placement } from "./placement.ts";

/** Which of D1's errors pass, and the pause before each retry. A quick retry only adds to an overload. */
const RETRIES = [
  { error: /is overloaded/i, delaysMs: [2000, 6000] },
  {
    error:
      /Network connection lost|caused object to be reset|reset because its code was updated|transient issue|(client|replica) disconnected|internal error; reference/i,
    delaysMs: [50, 250, 1000],
  },
];

const dialect = new SQLiteAsyncDialect();

/**
 * Statements that commit together, and how to read their rows. A write can commit and still report failure, so every
 * operation must be safe to run twice.
 */
export interface Operation<Result = void> {
  statements: SQL[];
  read(rows: unknown[][]): Result;
}

/** Runs an operation. */
export type Call = <Result>(operation: Operation<Result>) => Promise<Result>;

export function write(...statements: SQL[]): Operation {
  return { statements, read: () => undefined };
}

/** Gives the rows of the last statement. */
export function query<Row>(...statements: SQL[]): Operation<Row[]> {
  return { statements, read: (rows) => rows.at(-1) as Row[] };
}

/** Stands in for an operation that need not run. */
export function constant<Result>(result: Result): Operation<Result> {
  return { statements: [], read: () => result };
}

/** The column `count` of the one row that the statements give. */
export function queryCount(...statements: SQL[]): Operation<number> {
  return mapResult(query<{ count: number }>(...statements), ([row]) => row?.count ?? 0);
}

export function mapResult<From, To>(operation: Operation<From>, map: (result: From) => To): Operation<To> {
  return { statements: operation.statements, read: (rows) => map(operation.read(rows)) };
}

/** Several operations as one: a single D1 call, and a single transaction. */
export function together<const Results extends readonly unknown[]>(
  ...operations: { [Index in keyof Results]: Operation<Results[Index]> }
): Operation<Results> {
  return {
    statements: operations.flatMap((operation) => operation.statements),
    read(rows) {
      const unread = [...rows];
      const results = operations.map((operation) => operation.read(unread.splice(0, operation.statements.length)));
      return results as unknown as Results;
    },
  };
}

/** Goes first in every batch. With the wrong prefix it fails, so that nothing after it can touch a table of the app's. */
export const CHECK_PREFIX = sql.raw(`SELECT 1 FROM ${OWNERSHIP}`);

const SCHEMA_CURE =
  "apply the migrations (npx duebell dev does so locally; for a deployed Worker, run npx wrangler d1 migrations apply NOTIFICATIONS_DB --remote, adding --config if duebell has a Worker of its own), and check that tablePrefix is the one that they were written with";

/**
 * The same check for a batch that the app runs, where duebell cannot catch the error to explain it. SQLite has RAISE
 * only in triggers, but it quotes a malformed JSON path in its error, so the cure is given as that path.
 */
export const CHECK_PREFIX_WITH_CURE = sql.raw(
  `SELECT json_extract('0', iif(count(*), '$', 'no such table for duebell: ${SCHEMA_CURE}')) FROM ${OWNERSHIP_COLUMNS}`,
);

export function toQuery(statement: SQL, tablePrefix: string): { sql: string; params: unknown[] } {
  const { sql, params } = dialect.sqlToQuery(statement);
  return { sql: withPrefix(sql, tablePrefix), params };
}

export function prepareStatement(d1: D1Database, statement: SQL, tablePrefix: string): D1PreparedStatement {
  const { sql, params } = toQuery(statement, tablePrefix);
  return d1.prepare(sql).bind(...params);
}

export function openDatabase(env: Env, placement: Placement, budget?: Budget): Database {
  return new Database(findD1(env, placement), placement.tablePrefix, budget);
}

/** What to do about an error that comes from missing tables. Undefined for any other. */
export function cureForSchema(error: unknown): string | undefined {
  if (!/no such (table|column)|has no column/.test(String(error))) return undefined;
  return `the database lacks duebell's tables; ${SCHEMA_CURE}`;
}

/** D1 with a meter and retries. Statements bypass drizzle's driver, whose errors would put bound values in logs. */
export class Database {
  readonly usage = { d1_queries: 0, rows_read: 0, rows_written: 0 };
  /** Whether the latest call failed. */
  failing = false;
  /** How many calls have been made again after an error. */
  retries = 0;
  readonly #d1: D1Database;
  readonly #tablePrefix: string;
  readonly #budget: Budget | undefined;

  constructor(d1: D1Database, tablePrefix = "", budget?: Budget) {
    this.#d1 = d1;
    this.#tablePrefix = tablePrefix;
    this.#budget = budget;
  }

  /** The same database, with a meter of its own. */
  spending(budget: Budget): Database {
    return new Database(this.#d1, this.#tablePrefix, budget);
  }

  /** The same database and meter, behind a check that may refuse a call by throwing. */
  behind(admit: () => void): Database {
    const run: Call = async (operation) => {
      if (operation.statements.length > 0) admit();
      return this.run(operation);
    };
    return Object.assign(new Database(this.#d1), { run });
  }

  async run<Result>({ statements, read }: Operation<Result>): Promise<Result> {
    if (statements.length === 0) return read([]);
    const prepared = [CHECK_PREFIX, ...statements].map((one) => prepareStatement(this.#d1, one, this.#tablePrefix));
    for (let retries = 0; ; retries++) {
      try {
        const [, ...rows] = await this.#batch(prepared);
        this.failing = false;
        return read(rows);
      } catch (error) {
        this.failing = true;
        const delay = RETRIES.find((kind) => kind.error.test(String(error)))?.delaysMs[retries];
        if (delay === undefined) throw explained(error);
        this.retries += 1;
        // Runs that failed together must not all come back together.
        await sleep(Math.round(delay * (0.5 + Math.random())));
      }
    }
  }

  async #batch(statements: D1PreparedStatement[]): Promise<unknown[][]> {
    this.#budget?.spendD1Call();
    this.usage.d1_queries += 1;
    const results = await this.#d1.batch(statements);
    for (const { meta } of results) {
      this.usage.rows_read += meta.rows_read;
      this.usage.rows_written += meta.rows_written;
    }
    return results.map((result) => result.results);
  }
}

function explained(error: unknown): unknown {
  const isUnowned = /no such table: (main\.)?duebell_owns_/.test(String(error));
  return isUnowned ? new Error(`${(error as Error).message}: ${cureForSchema(error)}`, { cause: error }) : error;
}
