// What `init` can tell about an app from its files: pure functions.

import { type Files, isDuebellMigration } from "../migrations/plan.ts";
import {
  type Environment,
  environmentsOf,
  OWN_WORKER,
  routesOf,
  type Section,
  type WranglerConfig,
} from "../wrangler-config.ts";

export interface App {
  /** For an app on cloudflare.config.ts, which `init` does not edit, only its name and its databases. */
  config: WranglerConfig;
  configFile: string;
  /** Its source, migrations and public files, by their paths from the configuration's folder. No build output. */
  files: Files;
}

export const TYPED_CONFIG = "cloudflare.config.ts";
const TABLES = "(notifications|dead_letters|delivery_log|held_destinations)";
const TABLE_IN_USE = new RegExp(
  `(\\b(table|view|exists|to|into|from|update|model)\\s+(main\\.)?|(table|view|from|into|map)\\w*\\(\\s*|table_?name_*\\s*[:=]\\s*)["'\`[]?${TABLES}\\b(?![/.-])`,
  "i",
);
/** One of duebell's paths, or a route that would match any. */
const ROUTE_IN_USE =
  /["'`/^]\\?\/?(console|v1|unsubscribe|health|metrics|openapi\\?\.json)["'`/\\$]|["'`]\/(:\w|\*)|\.(all|get)\(\s*["'`]\*/;
/** A file by the name of one of those paths, as routers that go by files have, or a library that adds such routes. */
const ROUTE_BY_FILE = /\/(console|v1|unsubscribe|health|metrics|openapi)[./]/;
const ROUTE_BY_LIBRARY = /from\s*["'][^"'.]*(chanfana|openapi|swagger|prometheus)/;

export function sourcesOf({ files }: App): [string, string][] {
  return [...files].filter(([path]) => !path.startsWith(`${OWN_WORKER}/`) && !isDuebellMigration(path));
}

function codeOf(app: App): [string, string][] {
  return sourcesOf(app).filter(([path]) => /(?<!\.(d|test|spec))\.[cm]?[jt]sx?$/.test(path));
}

/** Whether the Worker may be on a route of a zone. With `workers_dev` off, its routes may be in the dashboard. */
export function mayHaveRoutes(app: App): boolean {
  const isRouted = ({ all }: Environment) => routesOf(all).length > 0 || all.workers_dev === false;
  return environmentsOf(app.config).some(isRouted) || findProxy(app) !== undefined;
}

/** The file that passes a request on as it came. */
function findProxy(app: App): string | undefined {
  return codeOf(app).find(([, text]) => /(return|await|=>)\s+fetch\(\s*(new Request|r\b|req|c\.req)/.test(text))?.[0];
}

export function mainOf({ main }: Section): string {
  return main?.replace(/^\.\//, "") ?? "";
}

/** The file in which the app already calls duebell's `createWorker`. Other packages have one of that name too. */
export function findOwnUse(app: App): string | undefined {
  const imports = /import\s*\{[^}]*\bcreateWorker\b[^}]*\}\s*from\s*["']duebell["']/;
  return sourcesOf(app).find(([path, text]) => !/\.(test|spec)\./.test(path) && imports.test(text))?.[1];
}

/** The file that has a table by one of duebell's names. */
export function findTakenTable(app: App): string | undefined {
  return sourcesOf(app).find(([, text]) => TABLE_IN_USE.test(text))?.[0];
}

/** Why duebell's routes need a path of their own, if they do. */
export function findTakenRoute(app: App): string | undefined {
  if (environmentsOf(app.config).some(({ all }) => all.assets)) return "its static assets may have the same paths";
  const hasRoute = ([path, text]: [string, string]) =>
    ROUTE_IN_USE.test(text) || ROUTE_BY_LIBRARY.test(text) || ROUTE_BY_FILE.test(path);
  const file = codeOf(app).find(hasRoute)?.[0] ?? findProxy(app);
  return file && `${file} may use the same paths`;
}

/** Without `pages_build_output_dir`, a Pages project has its settings in the dashboard. */
export function isPages({ config, files }: App): boolean {
  const hasFunctions = [...files.keys()].some((path) => path.startsWith("functions/"));
  return Boolean(config.pages_build_output_dir) || (!config.main && !config.assets && hasFunctions);
}

/** Whether duebell sends mail through Cloudflare's e-mail service, or has a binding with which it could. */
export function mayUseCloudflareEmail(app: App): boolean {
  const hasBinding = environmentsOf(app.config).some(({ own }) => own.send_email?.length);
  return hasBinding || codeOf(app).some(([, text]) => /\bcloudflareEmail\b/.test(text));
}
