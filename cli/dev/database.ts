import { BINDING } from "../init/additions.ts";
import type { LocalWorker } from "./wrangler.ts";

export type Query = <Row>(sql: string, ...params: string[]) => Promise<Row[]>;

interface Envelope<Result> {
  result: Result[] | null;
  errors: { message: string }[];
}

const EXPLORER = "/cdn-cgi/explorer/api/d1/database";

/**
 * The Worker's D1, through wrangler's local explorer API. `getPlatformProxy` would open the same SQLite file from a
 * second runtime, whose reads could then collide with a tick's writes.
 */
export async function openDatabase(worker: LocalWorker): Promise<Query> {
  async function ask<Result>(path: string, body?: object): Promise<Result> {
    const init = body && {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    };
    const response = await worker.fetch(EXPLORER + path, init);
    const { result, errors } = (await response.json()) as Envelope<Result>;
    if (!result?.[0]) throw new Error(errors[0]?.message ?? `The Worker has no ${BINDING} binding`);
    return result[0];
  }

  const { uuid } = await ask<{ uuid: string }>(`?name=${BINDING}`);

  return async <Row>(sql: string, ...params: string[]) => {
    const { results } = await ask<{ results: { columns: string[]; rows: unknown[][] } }>(`/${uuid}/raw`, {
      sql,
      params,
    });
    return results.rows.map((row) => Object.fromEntries(results.columns.map((name, i) => [name, row[i]])) as Row);
  };
}
