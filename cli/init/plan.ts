// Decides where duebell goes, and gives the files that put it there: a pure function.

import { readBasePath, readTablePrefix } from "../../src/input/prefixes.ts";
import { EXIT, Failure } from "../exit.ts";
import { type Flags, readFlag } from "../flags.ts";
import { type Files, isDuebellMigration, planMigrations, prefixIn } from "../migrations/plan.ts";
import {
  BINDING,
  type DatabaseConfig,
  environmentsOf,
  labelOf,
  OWN_CONFIG,
  OWN_WORKER,
  type WranglerConfig,
} from "../wrangler-config.ts";
import { type App, findOwnUse, findTakenRoute, findTakenTable, TYPED_CONFIG } from "./app.ts";
import type { Choices, Plan } from "./choices.ts";
import { readConfig } from "./config-file.ts";
import { notesOnDeploying } from "./deploying.ts";
import { planInApp } from "./in-app.ts";
import { checkWorkerInUse, findObstacle, findObstacleInEntry } from "./obstacles.ts";
import { planOwnWorker } from "./own-worker.ts";
import { notesOnPreviews } from "./previews.ts";
import { notesOnRemote } from "./remote-databases.ts";
import { type Choose, chooseSender, findNamed } from "./sender.ts";
import { withVitePlugin } from "./vite-plugin.ts";

export interface Surroundings {
  /** Resolves with `otherwise` under `--yes`. */
  ask(question: string, otherwise: boolean): Promise<boolean>;
  choose: Choose;
  /** A person is at the terminal. A script gives answers only to the questions that it knows. */
  isAttended: boolean;
  ownMigrations: Files;
  /** The package's own folder of them, from the configuration's. */
  packageMigrations: string;
  now: number;
}

export async function planSetUp(app: App, flags: Flags, around: Surroundings): Promise<Plan> {
  const notes: string[] = [];
  const inUse = findOwnUse(app);
  const ownConfig = app.files.get(OWN_CONFIG);
  refuseChanges(flags, ownConfig ? readConfig(OWN_CONFIG, ownConfig) : app.config, inUse ?? findOwnEntry(app));
  if (ownConfig) {
    const plan = { files: new Map(), notes, migrationsDir: `${OWN_WORKER}/migrations` };
    return addMigrations(app, withVitePlugin(app, plan, true), undefined, around);
  }

  const optionInUse = (name: string) => inUse && optionIn(inUse, name);
  const askedPath = optionInUse("basePath") ?? readFlag(flags, "base-path", readBasePath);
  const takenRoute = askedPath === undefined ? findTakenRoute(app) : undefined;
  const basePath = askedPath ?? (takenRoute ? "/_duebell" : "");

  if (inUse && flags["own-worker"])
    throw new Failure(EXIT.usage, "--own-worker: this Worker calls createWorker already");
  if (inUse) notes.push(...checkWorkerInUse(app, basePath));
  const obstacle = inUse || flags["own-worker"] ? undefined : (findObstacle(app, basePath) ?? findObstacleInEntry(app));
  if (obstacle)
    notes.push(`duebell gets a small Worker of its own. It cannot live safely in yours, because ${obstacle}.`);
  const isOwnWorker =
    Boolean(obstacle) || flags["own-worker"] || (!inUse && (await offerOwnWorker(app, around, notes)));
  if (takenRoute && !isOwnWorker) notes.push(`duebell's routes go below ${basePath}, because ${takenRoute}.`);

  const shared = await chooseDatabase(app, flags, isOwnWorker, around, notes);
  const askedPrefix =
    (inUse && prefixIn(app.files)) ?? optionInUse("tablePrefix") ?? readFlag(flags, "table-prefix", readTablePrefix);
  const takenTable = shared && askedPrefix === undefined ? findTakenTable(app) : undefined;
  if (takenTable) notes.push(`duebell's tables get the prefix duebell_, because ${takenTable} has one of their names.`);

  const choices: Choices = {
    shared,
    tablePrefix: askedPrefix ?? (takenTable ? "duebell_" : ""),
    basePath: isOwnWorker ? (askedPath ?? "") : basePath,
    sender: await chooseSender(app, flags.env, shared, around.choose),
    packageMigrations: around.packageMigrations,
    inUse,
  };
  const plan = withVitePlugin(app, (isOwnWorker ? planOwnWorker : planInApp)(app, choices), isOwnWorker);
  if (shared && [...app.files.keys()].some((path) => path.startsWith("drizzle.config.")))
    notes.push(
      "drizzle-kit push offers to drop the tables that it does not know. Use generate and migrate on this database.",
    );
  notes.push(...plan.notes, ...notesOnRemote(app, choices), ...notesOnPreviews(app, choices));
  notes.push(...notesOnDeploying(app, plan, choices.sender));
  return addMigrations(app, { ...plan, notes }, choices.tablePrefix, around);
}

function findOwnEntry({ files }: App): string | undefined {
  return files.get(`${OWN_WORKER}/index.ts`);
}

function optionIn(code: string, name: string): string {
  return new RegExp(`${name}: *["'\`](.*?)["'\`]`).exec(code)?.[1] ?? "";
}

/** `init` only adds. So a flag that asks for something other than what is set up already cannot be obeyed. */
function refuseChanges(flags: Flags, config: WranglerConfig, code: string | undefined): void {
  const refuse = (flag: string, cure: string) =>
    new Failure(EXIT.usage, `--${flag}: duebell is set up otherwise already, and init changes no value. ${cure}`);
  const asked = flags.env === undefined ? undefined : findNamed(environmentsOf(config), flags.env);
  if (asked && String(asked.own.vars?.SCHEDULER_ENABLED) === "false")
    throw refuse("env", `Move the every-minute cron and SCHEDULER_ENABLED = "true" to ${labelOf(asked)} by hand`);
  const differs = (name: string, wanted: string | undefined) =>
    code !== undefined && wanted !== undefined && wanted !== optionIn(code, name);
  if (differs("basePath", readFlag(flags, "base-path", readBasePath)))
    throw refuse("base-path", "Change basePath in createWorker by hand");
  if (differs("tablePrefix", readFlag(flags, "table-prefix", readTablePrefix)))
    throw refuse("table-prefix", "If no migration has been applied yet, undo what init wrote, and run it again");
}

async function offerOwnWorker({ config }: App, { ask, isAttended }: Surroundings, notes: string[]): Promise<boolean> {
  const wanted =
    isAttended && (await ask(`Give duebell a small Worker of its own, and leave ${config.main} as it is?`, false));
  if (!wanted) notes.push("duebell goes in your Worker. With --own-worker it would get a small one of its own.");
  return wanted;
}

/** The app's database that duebell is to share, if any. */
async function chooseDatabase(
  app: App,
  { share }: Flags,
  isOwnWorker: boolean,
  { ask }: Surroundings,
  notes: string[],
) {
  const all = environmentsOf(app.config).flatMap(({ own }) => own.d1_databases ?? []);
  if (share !== undefined) return findShared(all, share);
  const named = all.find(({ binding }) => binding === BINDING);
  if (named) return isOwnWorker || hasAppsMigrations(app, named, all) ? BINDING : findTwin(named, all);
  const bindings = [...new Set(all.flatMap(({ binding }) => binding ?? []))];
  const benefit = "your rows and their notifications can then commit together";
  for (const binding of bindings) {
    if (await ask(`Keep duebell's tables in ${binding}? (${benefit})`, isOwnWorker && bindings.length === 1))
      return binding;
  }
  if (isOwnWorker && (bindings.length > 1 || app.configFile === TYPED_CONFIG))
    throw new Failure(EXIT.usage, `say which database to share: --share ${bindings.join(", or ")}`);
  if (bindings[0])
    notes.push(`duebell gets a database of its own. With --share ${bindings[0]} it would use that one: ${benefit}.`);
  return undefined;
}

/** The app's own binding of duebell's database, if an earlier run bound it twice. That takes an id in each environment. */
function findTwin({ database_id }: DatabaseConfig, all: DatabaseConfig[]): string | undefined {
  const twin = all.find((one) => one.binding !== BINDING && one.database_id === database_id)?.binding;
  return all.some((one) => one.binding === twin && !one.database_id) ? undefined : twin;
}

/** The app may have had a binding by duebell's name before it had duebell. */
function hasAppsMigrations({ files }: App, named: DatabaseConfig, all: DatabaseConfig[]): boolean {
  const folderOf = ({ migrations_dir = "migrations" }) => migrations_dir.replace(/^\.\/|\/$/g, "");
  const isAlone = !all.some((other) => other.binding !== BINDING && folderOf(other) === folderOf(named));
  const isApps = (path: string) => path.startsWith(`${folderOf(named)}/`) && path.endsWith(".sql");
  return isAlone && [...files.keys()].some((path) => isApps(path) && !isDuebellMigration(path));
}

/** The binding of the database that `--share` names, by its binding or its name. */
function findShared(databases: DatabaseConfig[], name: string): string {
  const refuse = (problem: string) => new Failure(EXIT.usage, `--share: ${name} ${problem}`);
  const named = databases.find(({ binding, database_name }) => binding === name || database_name === name);
  if (!named?.binding) throw refuse("is no D1 binding of this Worker");
  const own = databases.filter(({ binding }) => binding === BINDING);
  if (own.length > 0 && !own.some(({ database_id }) => database_id === named.database_id))
    throw refuse(`is not the database of ${BINDING}; delete that binding and run this again. Its rows are not moved`);
  return named.binding;
}

function addMigrations({ files }: App, plan: Plan, tablePrefix: string | undefined, around: Surroundings): Plan {
  if (plan.migrationsDir === undefined) return plan;
  const start = `${plan.migrationsDir.replace(/^\.\/|\/$/g, "")}/`;
  const folder = new Map(
    [...files].filter(([path]) => path.startsWith(start)).map(([path, text]) => [path.slice(start.length), text]),
  );
  const added = planMigrations(around.ownMigrations, { path: start, files: folder }, tablePrefix, around.now);
  return {
    ...plan,
    files: new Map([...plan.files, ...[...added].map(([path, text]) => [start + path, text] as const)]),
  };
}
