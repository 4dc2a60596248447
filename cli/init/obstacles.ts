// What keeps duebell from working in the app's own Worker: pure functions.

import { EXIT, Failure } from "../exit.ts";
import { environmentsOf, everyMinuteCron, labelOf, routesOf, type Section } from "../wrangler-config.ts";
import { type App, isPages, mainOf, sourcesOf, TYPED_CONFIG } from "./app.ts";
import { findSyntaxError, wrapDefaultExport } from "./source-files.ts";

/** duebell has run on nothing older. */
const OLDEST_DATE = "2024-09-23";
/** Settings whose names an app may use for something else. Keys to providers mean the same to both. */
const SETTING_IN_USE =
  /\b(API_TOKEN|(RESEND_)?WEBHOOK_SECRET|UNSUBSCRIBE_SECRET|RETENTION_DAYS|HEARTBEAT_URL|DELIVERY_QUEUE|ALERT_CHANNELS)\b|(?<=\benv\.)(PLAN|BACKOFF|MAX_WAIT|POLL_INTERVAL_MS|SCHEDULER_ENABLED)\b/;

/** Why duebell cannot live in the app's Worker, if its configuration shows that it cannot. */
export function findObstacle(app: App, basePath: string): string | undefined {
  const { config, configFile } = app;
  const environments = environmentsOf(config).map(({ all }) => all);
  if (configFile === TYPED_CONFIG) return `it is configured by ${TYPED_CONFIG}`;
  if (isPages(app)) return "Pages has no cron";
  if (config.main?.endsWith(".py")) return "it is in Python";
  if (!config.main) return "it has no main";
  if (isGenerated(app)) return `its main, ${config.main}, is generated or missing`;
  const built = findBuiltImport(app);
  if (built) return `${config.main} imports ${built}, which only a build makes`;
  if (environments.some((one) => mainOf(one) !== mainOf(config))) return "its environments have different entry files";
  if (environments.some(({ compatibility_date = "" }) => compatibility_date < OLDEST_DATE))
    return `its compatibility date is before ${OLDEST_DATE}`;
  if (environments.some(everyMinuteCron) && !environments.every(everyMinuteCron))
    return "only some of its environments have a cron for every minute";
  if (mayHaveDashboardCrons(app))
    return "its crons may be set in the dashboard, where a cron in the configuration would replace them";
  const setting = sourcesOf(app).flatMap(([, text]) => SETTING_IN_USE.exec(text)?.[0] ?? [])[0];
  if (setting) return `it uses ${setting}, which duebell would read as a setting of its own`;
  return findObstacleToRoutes(app, basePath);
}

/** @throws if the entry file cannot be read, since it then shows nothing either way. */
export function findObstacleInEntry({ config, files }: App): string | undefined {
  const main = mainOf(config);
  const text = files.get(main) ?? "";
  const syntaxError = findSyntaxError(main, text);
  if (syntaxError) {
    const cure = "Mend it, or leave it as it is with --own-worker";
    throw new Failure(EXIT.failed, `${main} has a syntax error (${syntaxError}), so nothing was changed. ${cure}`);
  }
  const name = /^export default (\w+);?\s*$/m.exec(text)?.[1];
  const isDeclared = new RegExp(`\\b(const|let|var) +${name}\\b`).test(text);
  const asClass = new RegExp(`\\bclass +${name}\\b|export default class\\b[^{]*WorkerEntrypoint`);
  const isImportedClass = name && !isDeclared && [...files.values()].some((other) => asClass.test(other));
  return !isImportedClass && wrapDefaultExport(main, text, "")
    ? undefined
    : `${main} has no default export that can be wrapped`;
}

/**
 * An app that calls `createWorker` already cannot be given a Worker of its own instead. This gives notes on what may
 * not work there.
 *
 * @throws if nothing would be sent.
 */
export function checkWorkerInUse(app: App, basePath: string): string[] {
  const refuse = (problem: string, cure: string) =>
    new Failure(
      EXIT.failed,
      `${problem}, so nothing was changed. ${cure}, or remove the call of createWorker and run this with --own-worker`,
    );
  if (isPages(app))
    throw refuse("Pages has no cron to run duebell", "If another Worker calls createWorker, name it with --config");
  const old = environmentsOf(app.config).find(({ all }) => (all.compatibility_date ?? OLDEST_DATE) < OLDEST_DATE);
  if (old)
    throw refuse(
      `${labelOf(old)} has the compatibility date ${old.all.compatibility_date}, on which duebell's sends can fail`,
      `Set compatibility_date to ${OLDEST_DATE} or later`,
    );
  const toRoutes = findObstacleToRoutes(app, basePath);
  const built = findBuiltImport(app);
  return [
    built && `${app.config.main} imports ${built}, so run your build before npx duebell dev.`,
    toRoutes && `The console and unsubscribe links may not reach this Worker, because ${toRoutes}.`,
    mayHaveDashboardCrons(app) &&
      "If this Worker has crons in the dashboard, add them to the configuration, since a deploy will replace them.",
  ].filter((note) => typeof note === "string");
}

function findObstacleToRoutes({ config }: App, basePath: string): string | undefined {
  const environments = environmentsOf(config).map(({ all }) => all);
  if (environments.some(hidesPages))
    return "its assets answer every browser first, and a run_worker_first list would change which requests reach your code";
  if (environments.some((one) => isLeftOut(one, basePath)))
    return `its routes or assets keep ${basePath || "duebell's paths"} from it`;
  return undefined;
}

function mayHaveDashboardCrons({ config, files }: App): boolean {
  const hasHandler = /\bscheduled\s*[(:,}]/.test(files.get(mainOf(config)) ?? "");
  return hasHandler && !environmentsOf(config).some(({ all }) => all.triggers);
}

function isGenerated({ config, files }: App): boolean {
  const main = mainOf(config);
  const ignored = (files.get(".gitignore") ?? "").split("\n").map((line) => line.trim().replace(/^\/|\/\*?$/g, ""));
  const isIgnored = (path: string) => `${main}/`.startsWith(`${path}/`) || main.endsWith(path.split("*.")[1] ?? "/");
  const isBuilt = config.no_bundle || (config.build?.command && !/\.tsx?$/.test(main));
  return Boolean(!files.has(main) || isBuilt || ignored.some(isIgnored));
}

/** What the entry file imports from a framework's output, as one for OpenNext does. No dev server runs such a file. */
function findBuiltImport({ config, files }: App): string | undefined {
  const imported = /\b(?:from|import)[\s(]*["']((?:\.\.?\/)+(?:\.open-next|\.svelte-kit|\.output|build|dist)\/[^"']+)/;
  return imported.exec(files.get(mainOf(config)) ?? "")?.[1];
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
