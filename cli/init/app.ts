// What `init` can tell about an app from its files: pure functions.

import { type Files, isDuebellMigration } from "../migrations/plan.ts";
import {
  environmentsOf,
  everyMinuteCron,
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
/** duebell has run on nothing older. */
const OLDEST_DATE = "2024-09-23";
const TABLES = "(notifications|dead_letters|delivery_log|held_destinations)";
const TABLE_IN_USE = new RegExp(
  `(\\b(table|view|exists|to|into|from|update|model)\\s+(main\\.)?|(table|view|from|into|map)\\w*\\(\\s*|table_?name_*\\s*[:=]\\s*)["'\`[]?${TABLES}\\b(?![/.-])`,
  "i",
);
/** One of duebell's paths, or a route that would match any. */
const ROUTE_IN_USE =
  /["'`/^]\\?\/?(console|v1|unsubscribe|health|metrics|openapi\\?\.json)["'`/\\$]|["'`]\/(:\w|\*)|\.(all|get)\(\s*["'`]\*/;

function sourcesOf({ files }: App): [string, string][] {
  return [...files].filter(([path]) => !path.startsWith(`${OWN_WORKER}/`) && !isDuebellMigration(path));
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
  const file = sourcesOf(app).find(([path, text]) => /\.[cm]?[jt]sx?$/.test(path) && ROUTE_IN_USE.test(text))?.[0];
  return file && `${file} may use the same paths`;
}

/** Why duebell cannot live in the app's Worker, if its configuration shows that it cannot. */
export function findObstacle(app: App, basePath: string): string | undefined {
  const { config, configFile } = app;
  const environments = environmentsOf(config).map(({ all }) => all);
  if (configFile === TYPED_CONFIG) return `it is configured by ${TYPED_CONFIG}`;
  if (config.pages_build_output_dir) return "Pages has no cron";
  if (config.main?.endsWith(".py")) return "it is in Python";
  if (!config.main) return "it has no main";
  if (isGenerated(app)) return `its main, ${config.main}, is generated or missing`;
  if (environments.some((one) => mainOf(one) !== mainOf(config))) return "its environments have different entry files";
  if (environments.some(({ compatibility_date = "" }) => compatibility_date < OLDEST_DATE))
    return `its compatibility date is before ${OLDEST_DATE}`;
  if (environments.some(everyMinuteCron) && !environments.every(everyMinuteCron))
    return "only some of its environments have a cron for every minute";
  if (environments.some(hidesPages))
    return "its assets answer every browser first, and a run_worker_first list would change which requests reach your code";
  if (environments.some((one) => isLeftOut(one, basePath)))
    return `its routes or assets keep ${basePath || "duebell's paths"} from it`;
  return undefined;
}

function isGenerated({ config, files }: App): boolean {
  const main = mainOf(config);
  const ignored = (files.get(".gitignore") ?? "").split("\n").map((line) => line.trim().replace(/^\/|\/\*?$/g, ""));
  const isBuilt = config.no_bundle || (config.build?.command && !/\.tsx?$/.test(main));
  return Boolean(!files.has(main) || isBuilt || ignored.some((path) => `${main}/`.startsWith(`${path}/`)));
}

function hidesPages({ assets }: Section): boolean {
  return (assets?.not_found_handling ?? "none") !== "none" && !assets?.run_worker_first;
}

/** Whether a pattern, in which `*` stands for anything, covers every path below `basePath`. */
export function covers(pattern: string, basePath: string): boolean {
  return pattern.endsWith("*") && `${basePath}/`.startsWith(pattern.slice(0, -1));
}

function isLeftOut(section: Section, basePath: string): boolean {
  const listed = section.assets?.run_worker_first;
  const paths = routesOf(section).map((route) => {
    if (typeof route !== "string" && route.custom_domain) return "/*";
    return (typeof route === "string" ? route : (route.pattern ?? "")).replace(/^(https?:\/\/)?[^/]*/, "");
  });
  const isExcluded =
    Array.isArray(listed) && listed.some((one) => one.startsWith("!") && covers(one.slice(1), basePath));
  return isExcluded || (paths.length > 0 && !paths.some((path) => covers(path, basePath)));
}
