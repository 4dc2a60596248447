// What `init` can tell about an app from its files: pure functions.

import { type Files, isDuebellMigration } from "../migrations/plan.ts";
import {
  type Environment,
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
/** A file by the name of one of those paths, as routers that go by files have, or a library that adds such routes. */
const ROUTE_BY_FILE = /\/(console|v1|unsubscribe|health|metrics|openapi)[./]/;
const ROUTE_BY_LIBRARY = /from\s*["'][^"'.]*(chanfana|openapi|swagger|prometheus)/;
/** Settings whose names an app may use for something else. Keys to providers mean the same to both. */
const SETTING_IN_USE =
  /\b(API_TOKEN|(RESEND_)?WEBHOOK_SECRET|UNSUBSCRIBE_SECRET|RETENTION_DAYS|HEARTBEAT_URL|DELIVERY_QUEUE|ALERT_CHANNELS)\b|(?<=\benv\.)(PLAN|BACKOFF|MAX_WAIT|POLL_INTERVAL_MS|SCHEDULER_ENABLED)\b/;

function sourcesOf({ files }: App): [string, string][] {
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
  if (
    !environments.some(({ triggers }) => triggers) &&
    /\bscheduled\s*[(:,}]/.test(app.files.get(mainOf(config)) ?? "")
  )
    return "its crons may be set in the dashboard, where a cron in the configuration would replace them";
  const setting = sourcesOf(app).flatMap(([, text]) => SETTING_IN_USE.exec(text)?.[0] ?? [])[0];
  if (setting) return `it uses ${setting}, which duebell would read as a setting of its own`;
  if (environments.some(hidesPages))
    return "its assets answer every browser first, and a run_worker_first list would change which requests reach your code";
  if (environments.some((one) => isLeftOut(one, basePath)))
    return `its routes or assets keep ${basePath || "duebell's paths"} from it`;
  return undefined;
}

function isGenerated({ config, files }: App): boolean {
  const main = mainOf(config);
  const ignored = (files.get(".gitignore") ?? "").split("\n").map((line) => line.trim().replace(/^\/|\/\*?$/g, ""));
  const isIgnored = (path: string) => `${main}/`.startsWith(`${path}/`) || main.endsWith(path.split("*.")[1] ?? "/");
  const isBuilt = config.no_bundle || (config.build?.command && !/\.tsx?$/.test(main));
  return Boolean(!files.has(main) || isBuilt || ignored.some(isIgnored));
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
