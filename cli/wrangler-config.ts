// The parts of a wrangler configuration that `init` and `dev` look at.

import { isEveryMinute } from "../src/schedule/time.ts";

export const BINDING = "NOTIFICATIONS_DB";
export const CRON = "* * * * *";
/** Where `init` puts a Worker of duebell's own. */
export const OWN_WORKER = "duebell-worker";
export const OWN_CONFIG = `${OWN_WORKER}/wrangler.jsonc`;

export interface DatabaseConfig {
  binding?: string;
  database_name?: string;
  database_id?: string;
  preview_database_id?: string;
  jurisdiction?: string;
  migrations_dir?: string;
  migrations_table?: string;
  remote?: boolean;
}

export type RouteConfig = string | { pattern?: string; custom_domain?: boolean };

/** The top level, or one environment. An environment inherits all but `vars` and the bindings. */
export interface Section {
  name?: string;
  account_id?: string;
  main?: string;
  compatibility_date?: string;
  compatibility_flags?: string[];
  workers_dev?: boolean;
  route?: RouteConfig;
  routes?: RouteConfig[];
  triggers?: { crons?: string[] };
  vars?: Record<string, unknown>;
  d1_databases?: DatabaseConfig[];
  send_email?: unknown[];
  assets?: { directory?: string; not_found_handling?: string; run_worker_first?: boolean | string[] };
  build?: { command?: string };
  no_bundle?: boolean;
  /** A preview inherits neither `vars` nor bindings. */
  previews?: Pick<Section, "vars" | "d1_databases">;
}

export interface WranglerConfig extends Section {
  pages_build_output_dir?: string;
  env?: Record<string, Section>;
}

export interface Environment {
  /** Undefined for the top level. */
  name: string | undefined;
  /** Where its keys are in the configuration. */
  path: string[];
  own: Section;
  /** With what it inherits. */
  all: Section;
}

export function environmentsOf(config: WranglerConfig): Environment[] {
  const { vars: _, d1_databases: __, send_email: ___, ...inherited } = config;
  return [
    { name: undefined, path: [], own: config, all: config },
    ...Object.entries(config.env ?? {}).map(([name, own]) => ({
      name,
      path: ["env", name],
      own,
      all: { ...inherited, ...own },
    })),
  ];
}

/** What a message calls it. */
export function labelOf({ name }: Pick<Environment, "name">): string {
  return name ? `the environment ${name}` : "the top level";
}

export function databaseOf({ d1_databases }: Section, binding = BINDING): DatabaseConfig | undefined {
  return d1_databases?.find((database) => database.binding === binding);
}

/** The user's own spelling of it, if they have one. */
export function everyMinuteCron({ triggers }: Section): string | undefined {
  return triggers?.crons?.find(isEveryMinute);
}

export function routesOf({ route, routes = [] }: Section): RouteConfig[] {
  return route ? [route, ...routes] : routes;
}
