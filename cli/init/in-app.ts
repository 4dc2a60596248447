// Puts duebell in the app's own Worker. It only ever adds: a value that the user has set stays.

import { EXIT, Failure } from "../exit.ts";
import {
  BINDING,
  CRON,
  databaseOf,
  type Environment,
  environmentsOf,
  everyMinuteCron,
  labelOf,
} from "../wrangler-config.ts";
import { type App, mainOf } from "./app.ts";
import { type Choices, editConfig, identityOf, newDatabase, optionsText, type Plan } from "./choices.ts";
import { addFlags, notesOnFlags } from "./compatibility-flags.ts";
import { type Addition, append } from "./config-file.ts";
import { covers } from "./obstacles.ts";
import { previewsOf } from "./previews.ts";
import { wrapDefaultExport } from "./source-files.ts";

const GENERATED_TYPES = "worker-configuration.d.ts";
const PREFIXED_MIGRATIONS = "duebell-migrations";

export function planInApp(app: App, choices: Choices): Plan {
  const { config } = app;
  const { shared, tablePrefix, inUse } = choices;
  const environments = environmentsOf(config);
  const sharedIn = environments.flatMap(({ own }) => (shared && databaseOf(own, shared)) || []);
  // A database is bound twice, so that each set of migrations has its own folder and its own record. That takes an id.
  // Without one, duebell uses the app's binding, and its migrations join the app's.
  const binding =
    /\bdatabase:.*env\.(\w+)/.exec(inUse ?? "")?.[1] ??
    (sharedIn.some((one) => !one.database_id) ? shared : undefined) ??
    BINDING;
  const existing = environments.map(({ own }) => databaseOf(own, binding)).find(Boolean);
  const usual =
    shared === BINDING || binding !== BINDING
      ? "migrations"
      : tablePrefix
        ? PREFIXED_MIGRATIONS
        : choices.packageMigrations;
  const migrationsDir = existing?.migrations_dir ?? usual;
  const isPackages = migrationsDir.includes("node_modules");
  if (isPackages && tablePrefix)
    throw new Failure(EXIT.usage, `${BINDING} takes the package's own migrations, which have no table prefix`);

  const additions = environments.flatMap((one) => [
    ...cronFor(app, one, choices),
    ...assetsFor(one, choices),
    ...schedulerFor(one, one.name === choices.sender),
    ...(binding === BINDING ? bindingFor(app, one, choices, migrationsDir) : []),
  ]);
  for (const previews of environments.flatMap((one) => previewsOf(one) ?? [])) {
    additions.push(...schedulerFor(previews, false));
    // Only the user can say which database a preview is to have.
    if (binding === BINDING && databaseOf(previews.own, shared))
      additions.push(...bindingFor(app, previews, choices, migrationsDir));
  }
  const plan: Plan = {
    files: editConfig(app, [...addFlags(app), ...additions]),
    notes: notesOn(app, choices),
    binding,
    migrationsDir: isPackages ? undefined : migrationsDir,
  };
  if (!inUse) {
    const main = mainOf(config);
    const wrapOptions = everyMinuteCron(config) ? "{ everyMinute: true }" : "";
    const options = optionsText(choices, binding, /\.[cm]?tsx?$/.test(main) && !app.files.has(GENERATED_TYPES));
    plan.files.set(main, wrapDefaultExport(main, app.files.get(main) ?? "", options, wrapOptions) ?? "");
  }
  return plan;
}

function schedulerFor({ own, path }: Environment, sends: boolean): Addition[] {
  if (own.vars?.SCHEDULER_ENABLED !== undefined) return [];
  return [{ path: [...path, "vars", "SCHEDULER_ENABLED"], value: String(sends) }];
}

function cronFor(app: App, { name, own, all, path }: Environment, { sender, inUse }: Choices): Addition[] {
  if (name !== sender || everyMinuteCron(all)) return [];
  const inherited = all.triggers?.crons ?? [];
  if (inUse && inherited.length > 0 && !/\.wrap\(/.test(app.files.get(mainOf(all)) ?? "")) {
    const cure = "Export duebell.wrap(app), and run this again";
    throw new Failure(EXIT.failed, `a cron for duebell could run your own scheduled handler every minute. ${cure}`);
  }
  const crons = [...path, "triggers", "crons"];
  return [own.triggers?.crons ? append(crons, inherited, CRON) : { path: crons, value: [...inherited, CRON] }];
}

/** With a list, whatever it leaves out goes to the assets. */
function assetsFor({ own, path }: Environment, { basePath }: Choices): Addition[] {
  const listed = own.assets?.run_worker_first;
  if (!Array.isArray(listed)) return [];
  const paths = basePath
    ? [`${basePath}/*`]
    : ["/console", "/console/*", "/unsubscribe/*", "/v1/*", "/health", "/metrics", "/openapi.json"];
  return paths
    .filter((one) => !listed.some((pattern) => pattern === one || covers(pattern, one.replace(/\/?\*$/, ""))))
    .map((value, index) => ({ path: [...path, "assets", "run_worker_first", listed.length + index], value }));
}

function bindingFor(app: App, environment: Environment, { shared }: Choices, migrations_dir: string): Addition[] {
  const path = [...environment.path, "d1_databases"];
  const databases = environment.own.d1_databases;
  const existing = databaseOf(environment.own);
  if (databases && existing)
    return existing.migrations_dir
      ? []
      : [{ path: [...path, databases.indexOf(existing), "migrations_dir"], value: migrations_dir }];
  const theirs = shared && databaseOf(environment.own, shared);
  const added = theirs
    ? { binding: BINDING, ...identityOf(theirs), migrations_dir, migrations_table: "duebell_migrations" }
    : { ...newDatabase(app, environment), migrations_dir };
  return [append(path, databases, added)];
}

function notesOn(app: App, { sender, inUse }: Choices): string[] {
  const { config, files } = app;
  const environments = environmentsOf(config);
  const { all } = environments.find(({ name }) => name === sender) as Environment;
  const enabled = String(all.vars?.SCHEDULER_ENABLED ?? true).toLowerCase();
  return [
    enabled !== "true" && "SCHEDULER_ENABLED is not true, so a deployed Worker will send nothing.",
    environments.length > 1 && `Only ${labelOf({ name: sender })} sends.`,
    inUse &&
      !/createWorker|\.(wrap|scheduled)\(/.test(files.get(mainOf(all)) ?? "") &&
      `No tick runs unless ${config.main} exports duebell's handlers, as with export default duebell.wrap(app).`,
    ...notesOnFlags(app, all),
    files.has(GENERATED_TYPES) && "Run npx wrangler types, so that your Env has the new bindings.",
  ].filter((note) => typeof note === "string");
}
