import { CONNECTIONS, D1_CALL_LIMIT, D1_LATENCY_MS, type Report, SUBREQUEST_LIMIT } from "./protocol.ts";

interface Statement {
  real: D1PreparedStatement;
  bind(...values: unknown[]): Statement;
}

/** The limits that Cloudflare puts on one invocation and workerd does not, and a count of what was used. */
export class Invocation {
  readonly report: Report = {
    durationMs: 0,
    fetches: 0,
    d1Calls: 0,
    rowsRead: 0,
    rowsWritten: 0,
    sqlMs: 0,
    longestSqlMs: 0,
    logs: [],
  };
  readonly #waiting: (() => void)[] = [];
  #freeSlots = CONNECTIONS;

  /** `send` resolves with the response's headers, which is when the platform frees the slot. */
  async fetch(send: () => Promise<Response>): Promise<Response> {
    if (this.#outOfSubrequests) throw new Error("Too many subrequests.");
    this.report.fetches += 1;
    return this.#inSlot(send);
  }

  /** Offers `batch` alone, so that a call made any other way fails instead of going uncounted. */
  limit(d1: D1Database): D1Database {
    const wrap = (real: D1PreparedStatement): Statement => ({ real, bind: (...values) => wrap(real.bind(...values)) });
    return {
      prepare: (sql: string) => wrap(d1.prepare(sql)),
      batch: (statements: Statement[]) => this.#callD1(() => d1.batch(statements.map(({ real }) => real))),
    } as unknown as D1Database;
  }

  get #outOfSubrequests(): boolean {
    return this.report.fetches + this.report.d1Calls >= SUBREQUEST_LIMIT;
  }

  async #callD1(call: () => Promise<D1Result[]>): Promise<D1Result[]> {
    if (this.#outOfSubrequests || this.report.d1Calls >= D1_CALL_LIMIT) {
      throw new Error("Too many API requests by single Worker invocation.");
    }
    this.report.d1Calls += 1;
    const results = await this.#inSlot(() => scheduler.wait(D1_LATENCY_MS).then(call));
    const { sqlMs } = this.report;
    for (const { meta } of results) {
      this.report.rowsRead += meta.rows_read;
      this.report.rowsWritten += meta.rows_written;
      this.report.sqlMs += meta.duration;
    }
    this.report.longestSqlMs = Math.max(this.report.longestSqlMs, this.report.sqlMs - sqlMs);
    return results;
  }

  async #inSlot<Result>(call: () => Promise<Result>): Promise<Result> {
    if (this.#freeSlots > 0) this.#freeSlots -= 1;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await call();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#freeSlots += 1;
    }
  }
}
