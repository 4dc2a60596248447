import { readdir, readFile } from "node:fs/promises";
import type { Miniflare } from "miniflare";

type D1 = Awaited<ReturnType<Miniflare["getD1Database"]>>;

const MIGRATIONS = new URL("../../migrations/", import.meta.url);
const ROWS_PER_INSERT = 5000;

/** Rows that are alike but for their number, which takes the place of `{n}` in any of their text. */
export interface Rows {
  count: number;
  channels: object[];
  /** The numbers start again after this many, as for rows that share a few Slack channels. */
  distinct?: number;
  columns?: Record<string, string | number>;
}

export interface Usage {
  rowsRead: number;
  rowsWritten: number;
}

/** The Worker's D1 as its owner sees it: without the limits and the delay of an invocation. */
export class Database {
  readonly #d1: D1;

  constructor(d1: D1) {
    this.#d1 = d1;
  }

  async migrate(): Promise<void> {
    const names = (await readdir(MIGRATIONS)).filter((name) => name.endsWith(".sql")).sort();
    const files = await Promise.all(names.map((name) => readFile(new URL(name, MIGRATIONS), "utf8")));
    const statements = files.flatMap((file) => file.split("--> statement-breakpoint"));
    await this.#d1.batch(statements.map((statement) => this.#d1.prepare(statement)));
  }

  async insert({ count, channels, distinct = count, columns }: Rows): Promise<Usage> {
    const row = {
      title: "Your call starts in an hour",
      body: "Booking {n}: join from the link in your calendar, or reply to move it to another day.",
      channels: JSON.stringify(channels),
      ...columns,
    };
    const values = Object.values(row);
    const slots = values.map((value) => (typeof value === "string" ? `replace(?, '{n}', n % ${distinct})` : "?"));
    const usage = { rowsRead: 0, rowsWritten: 0 };
    for (let first = 0; first < count; first += ROWS_PER_INSERT) {
      const last = Math.min(first + ROWS_PER_INSERT, count) - 1;
      const sql = `WITH RECURSIVE numbers (n) AS (SELECT ${first} UNION ALL SELECT n + 1 FROM numbers WHERE n < ${last})
        INSERT INTO notifications (${Object.keys(row)}) SELECT ${slots} FROM numbers`;
      const { meta } = await this.run(sql, ...values);
      usage.rowsRead += meta.rows_read;
      usage.rowsWritten += meta.rows_written;
    }
    return usage;
  }

  run(sql: string, ...params: (string | number)[]) {
    return this.#d1
      .prepare(sql)
      .bind(...params)
      .run();
  }

  /** `from` is a table or a view, with or without a WHERE clause. */
  async count(from: string): Promise<number> {
    return Number(await this.#d1.prepare(`SELECT count(*) AS n FROM ${from}`).first("n"));
  }

  async sizeInBytes(): Promise<number> {
    return (await this.run("SELECT 1")).meta.size_after;
  }
}
