// Where duebell lives in an app: which database, under which table names, and below which path.

import { InvalidInput } from "../input/invalid-input.ts";
import { readBasePath, readTablePrefix } from "../input/prefixes.ts";
import type { Env } from "./env.ts";

export interface Placement<Bindings = Env> {
  /** Gives the D1 database that has duebell's migrations. By default, `env.NOTIFICATIONS_DB`. */
  database?: (env: Bindings) => D1Database;
  /** Goes before `notifications`, `dead_letters`, `delivery_log` and `held_destinations`, as in your migrations. */
  tablePrefix?: string;
  /** Goes before every route, such as `/_duebell`. */
  basePath?: string;
}

/** A Worker's handlers keep their placement under this key, for the test queue and `duebell dev`. */
export const PLACEMENT = Symbol.for("duebell.placement");

export function checkPlacement<Bindings>({ database, tablePrefix, basePath }: Placement<Bindings>) {
  if (database !== undefined && typeof database !== "function")
    throw new InvalidInput("database", "must be a function, such as (env) => env.DB");
  return { database, tablePrefix: readTablePrefix(tablePrefix), basePath: readBasePath(basePath) };
}

export function findD1<Bindings>(env: Bindings, { database }: Placement<Bindings>): D1Database {
  const d1 = database ? database(env) : (env as Env).NOTIFICATIONS_DB;
  if (typeof d1?.prepare === "function") return d1;
  throw database
    ? new InvalidInput("database", "this option gave no D1 database; check that its binding is in this environment")
    : new InvalidInput(
        "NOTIFICATIONS_DB",
        "bind a D1 database under this name, or give createWorker the option database",
      );
}

/** The URL that routes are added to in a link. `publicUrl` may have the base path already. */
export function withBasePath(publicUrl: string, { basePath = "" }: Pick<Placement, "basePath">): string {
  const url = publicUrl.replace(/\/+$/, "");
  return url.endsWith(basePath) && !url.endsWith(`/${basePath}`) ? url : url + basePath;
}
