// The tool's side of worker/control.ts: the entry file that puts it in place, and the orders that are sent to it.

import { randomUUID } from "node:crypto";
import { sep } from "node:path";
import { fileURLToPath } from "node:url";
import { withPrefix } from "../../drizzle/prefix.ts";
import { EXIT, Failure } from "../exit.ts";
import type { Section } from "../wrangler-config.ts";
import type { Vars } from "./settings.ts";

export type Query = <Row>(sql: string, ...params: string[]) => Promise<Row[]>;

export interface LocalWorker {
  binding: string;
  basePath: string;
  tablePrefix: string;
  query: Query;
  /** Calls the Worker's `scheduled` handler. */
  tick(cron: string, scheduledTime: number): Promise<void>;
}

const CONTROL = fileURLToPath(new URL("./worker/control.ts", import.meta.url));
const SECRET = randomUUID();

/** A module that exports what `main` does. `vars` are for a tool that cannot bind its settings. */
export function entryFor(main: string, vars?: Vars): string {
  const quote = (path: string) => JSON.stringify(path.replaceAll(sep, "/"));
  return [
    `import { controlled } from ${quote(CONTROL)};`,
    `import app from ${quote(main)};`,
    `export * from ${quote(main)};`,
    `export default controlled(app, "${SECRET}", ${JSON.stringify(vars)});`,
  ].join("\n");
}

/** A path that static assets leave to the Worker. Orders are known by their header, so any such path will do. */
export function controlPath({ assets }: Section, base = "/"): string {
  const listed = Array.isArray(assets?.run_worker_first) ? assets.run_worker_first : [];
  const reached = listed.filter((pattern) => pattern.startsWith("/"));
  return (reached.find((pattern) => pattern.endsWith("*")) ?? reached[0] ?? `${base}*`).replaceAll(
    "*",
    "duebell-control",
  );
}

/** `current` gives the Worker's origin and settings, which change when Vite restarts on another port. */
export async function connect(
  config: Section,
  current: () => { origin: string; base?: string; vars?: Vars },
): Promise<LocalWorker> {
  async function send<Answer>(order: object): Promise<Answer> {
    const { origin, base, vars } = current();
    const response = await fetch(origin + controlPath(config, base), {
      method: "POST",
      headers: { "duebell-control": SECRET },
      body: JSON.stringify({ ...order, vars }),
    });
    if (!response.ok) throw new Error(`${response.status}: ${(await response.text()).slice(0, 300)}`);
    return (await response.json()) as Answer;
  }

  const { binding, tablePrefix, basePath } = await send<Omit<LocalWorker, "query" | "tick">>({ run: "describe" });
  if (!binding) {
    const cure = "run npx duebell init, or apply the migrations to the local database";
    throw new Failure(EXIT.failed, `the Worker's database lacks duebell's tables; ${cure}`);
  }
  return {
    ...{ binding, tablePrefix, basePath },
    query: (sql, ...params) => send({ run: "query", binding, sql: withPrefix(sql, tablePrefix), params }),
    tick: (cron, scheduledTime) => send({ run: "tick", cron, scheduledTime }),
  };
}
