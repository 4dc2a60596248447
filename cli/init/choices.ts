// What both kinds of set-up are made from, and what they give.

import { EXIT, Failure } from "../exit.ts";
import type { Files } from "../migrations/plan.ts";
import { BINDING, type DatabaseConfig, type Environment } from "../wrangler-config.ts";
import type { App } from "./app.ts";
import { type Addition, applyAdditions, editSafely, formatOf } from "./config-file.ts";

/** The date that duebell is tested with. */
export const COMPATIBILITY_DATE = "2026-04-26";
/** It sends every fetch through the public internet, so that a webhook cannot get past the zone's security rules. */
export const PUBLIC_FETCH = "global_fetch_strictly_public";

export interface Choices {
  /** The app's binding of the database that duebell shares, if it shares one. */
  shared: string | undefined;
  tablePrefix: string;
  basePath: string;
  /** The environment that sends. Undefined for the top level. */
  sender: string | undefined;
  packageMigrations: string;
  /** The text of the file in which the app calls `createWorker` already. */
  inUse: string | undefined;
}

export interface Plan {
  /** The files to write, whole. */
  files: Files;
  notes: string[];
  /** The folder that must have a copy of the migrations, unless the package's own is used. */
  migrationsDir?: string;
  /** The binding through which wrangler applies them. */
  binding?: string;
  /** If it is not `npx duebell dev`. */
  devCommand?: string;
  /** The environment to develop in, if the top level has no database. */
  devEnvironment?: string;
}

/** The argument of `createWorker`. `binding` is left out for `NOTIFICATIONS_DB`. */
export function optionsText(
  { tablePrefix, basePath }: Pick<Choices, "tablePrefix" | "basePath">,
  binding: string,
  isTyped: boolean,
): string {
  const options = [
    binding !== BINDING && `database: (env${isTyped ? `: { ${binding}: D1Database }` : ""}) => env.${binding}`,
    tablePrefix && `tablePrefix: "${tablePrefix}"`,
    basePath && `basePath: "${basePath}"`,
  ].filter(Boolean);
  return options.length > 0 ? `{ ${options.join(", ")} }` : "";
}

/** What makes two bindings the same database. */
export function identityOf(database: DatabaseConfig): DatabaseConfig {
  return Object.fromEntries(
    Object.entries(database).filter(
      ([key, value]) => value && /^((preview_)?database_(name|id)|jurisdiction)$/.test(key),
    ),
  );
}

/** It will hold the addresses of the app's users, so it stays in the jurisdiction of the app's own data. */
export function newDatabase({ config }: App, { name }: Pick<Environment, "name">): DatabaseConfig {
  const { d1_databases = [] } = (name ? config.env?.[name] : config) ?? {};
  const jurisdiction = d1_databases.find((one) => one.jurisdiction)?.jurisdiction;
  const database_name = [config.name, "notifications", name].filter(Boolean).join("-");
  return { binding: BINDING, database_name, ...(jurisdiction && { jurisdiction }) };
}

export function createCommand({ database_name, jurisdiction }: DatabaseConfig): string {
  return `npx wrangler d1 create ${database_name}${jurisdiction ? ` --jurisdiction ${jurisdiction}` : ""}`;
}

/** The configuration with these additions, if there are any. */
export function editConfig({ config, configFile, files }: App, additions: Addition[]): Files {
  if (additions.length === 0) return new Map();
  const format = formatOf(configFile);
  const edited = editSafely(files.get(configFile) ?? "", format, additions);
  if (edited !== undefined) return new Map([[configFile, edited]]);
  const changed = Object.entries(applyAdditions(config, additions)).filter(([key]) =>
    additions.some(({ path }) => path[0] === key),
  );
  const toPaste = `Give it these values, and run this again:\n\n${format.print(Object.fromEntries(changed))}`;
  throw new Failure(EXIT.failed, `${configFile} cannot be edited safely, so nothing was changed`, toPaste);
}
