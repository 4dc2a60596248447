// What a wrangler configuration lacks for duebell. It only ever adds: a value that the user has set stays.

import { EXIT, Failure } from "../exit.ts";

export const BINDING = "NOTIFICATIONS_DB";
export const CRON = "* * * * *";
const FLAG = "global_fetch_strictly_public";

export interface DatabaseConfig {
  binding?: string;
  database_name?: string;
  database_id?: string;
  preview_database_id?: string;
  migrations_dir?: string;
  migrations_table?: string;
}

export interface WranglerConfig {
  name?: string;
  main?: string;
  pages_build_output_dir?: string;
  compatibility_flags?: string[];
  triggers?: { crons?: string[] };
  vars?: Record<string, unknown>;
  d1_databases?: DatabaseConfig[];
  assets?: { not_found_handling?: string; run_worker_first?: boolean | string[] };
  env?: Record<string, unknown>;
}

/** Sets the key at `path`, which is not there yet. A number as its last part is the end of a list. */
export interface Addition {
  path: (string | number)[];
  value: unknown;
}

export interface Choices {
  /** From the configuration's folder. */
  migrationsDir: string;
  shared?: DatabaseConfig;
}

export function findAdditions(config: WranglerConfig, choices: Choices): Addition[] {
  const { compatibility_flags: flags, triggers, vars, d1_databases: databases } = config;
  const hasFlag = flags?.some((flag) => flag === FLAG || flag === "global_fetch_private_origin");
  return [
    ...(hasFlag ? [] : [append(["compatibility_flags"], flags, FLAG)]),
    ...(everyMinuteCron(config) ? [] : [append(["triggers", "crons"], triggers?.crons, CRON)]),
    ...(vars?.SCHEDULER_ENABLED === undefined ? [{ path: ["vars", "SCHEDULER_ENABLED"], value: "true" }] : []),
    ...(ownDatabase(config)
      ? completeBinding(databases ?? [], choices)
      : [append(["d1_databases"], databases, newBinding(config, choices))]),
  ];
}

export function ownDatabase({ d1_databases }: WranglerConfig): DatabaseConfig | undefined {
  return d1_databases?.find(({ binding }) => binding === BINDING);
}

/** The database that `--share` names, by its binding or its name. */
export function findShared(config: WranglerConfig, name: string): DatabaseConfig {
  const refuse = (problem: string) => new Failure(EXIT.usage, `--share: ${name} ${problem}`);
  const named = config.d1_databases?.find(({ binding, database_name }) => binding === name || database_name === name);
  if (!named) throw refuse("is no D1 binding of this Worker");
  if (!named.database_id) throw refuse("has no database_id; create it with wrangler d1 create, and add its id");
  const own = ownDatabase(config);
  if (own && own.database_id !== named.database_id) {
    throw refuse(`is not the database of ${BINDING}; delete that binding and run this again. Its rows are not moved`);
  }
  return named;
}

/** The user's own spelling of it, if they have one. */
export function everyMinuteCron({ triggers }: WranglerConfig): string | undefined {
  return triggers?.crons?.find((cron) => /^\s*(\*|\*\/1|0-59)(\s+\*){4}\s*$/.test(cron));
}

function append(path: string[], list: unknown[] | undefined, value: unknown): Addition {
  return list ? { path: [...path, list.length], value } : { path, value: [value] };
}

/** A shared database is bound twice, so that each set of migrations has its own folder and its own record. */
function newBinding({ name }: WranglerConfig, { migrationsDir, shared }: Choices): DatabaseConfig {
  if (!shared)
    return {
      binding: BINDING,
      database_name: name ? `${name}-notifications` : "notifications",
      migrations_dir: migrationsDir,
    };
  const identity = Object.entries(shared).filter(([key]) => /^(preview_)?database_(name|id)$/.test(key));
  return {
    binding: BINDING,
    ...Object.fromEntries(identity),
    migrations_dir: migrationsDir,
    migrations_table: "duebell_migrations",
  };
}

function completeBinding(databases: DatabaseConfig[], { migrationsDir }: Choices): Addition[] {
  const index = databases.findIndex(({ binding }) => binding === BINDING);
  return databases[index]?.migrations_dir
    ? []
    : [{ path: ["d1_databases", index, "migrations_dir"], value: migrationsDir }];
}

/** What the user has set that keeps duebell from working, or that they should know of. */
export function findWarnings(config: WranglerConfig): string[] {
  const enabled = config.vars?.SCHEDULER_ENABLED;
  const migrations = ownDatabase(config)?.migrations_dir;
  const environments = Object.keys(config.env ?? {});
  return [
    enabled !== undefined &&
      String(enabled).toLowerCase() !== "true" &&
      "SCHEDULER_ENABLED is not true, so a deployed Worker will send nothing.",
    migrations &&
      !migrations.includes("duebell") &&
      `${BINDING} takes its migrations from ${migrations}. Make sure that duebell's are there.`,
    config.compatibility_flags?.includes("global_fetch_private_origin") &&
      "With global_fetch_private_origin, a webhook to your own zone skips Cloudflare's security rules.",
    (config.assets?.not_found_handling ?? "none") !== "none" &&
      config.assets?.run_worker_first !== true &&
      "Your static assets answer a browser first. For duebell's pages, assets.run_worker_first must cover /console* and /unsubscribe/*.",
    environments.length > 0 &&
      `The environments (${environments.join(", ")}) are left as they are, and inherit the cron unless they have triggers of their own. One that is to send needs its own ${BINDING} and SCHEDULER_ENABLED.`,
  ].filter((warning) => typeof warning === "string");
}

export function applyAdditions(config: object, additions: Addition[]): WranglerConfig {
  const copy = structuredClone(config);
  for (const { path, value } of additions) {
    let parent = copy as Record<string | number, unknown>;
    for (const key of path.slice(0, -1)) {
      parent[key] ??= {};
      parent = parent[key] as typeof parent;
    }
    parent[path.at(-1) as string] = value;
  }
  return copy;
}
