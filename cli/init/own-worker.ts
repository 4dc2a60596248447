// Gives duebell a small Worker of its own, on the app's database. The app then needs only the client.

import {
  BINDING,
  CRON,
  databaseOf,
  type Environment,
  environmentsOf,
  labelOf,
  OWN_CONFIG,
  OWN_WORKER,
  type Section,
} from "../wrangler-config.ts";
import { type App, isPages } from "./app.ts";
import {
  type Choices,
  COMPATIBILITY_DATE,
  createCommand,
  editConfig,
  identityOf,
  newDatabase,
  optionsText,
  type Plan,
  PUBLIC_FETCH,
} from "./choices.ts";
import { append } from "./config-file.ts";

export function planOwnWorker(app: App, choices: Choices): Plan {
  const { config } = app;
  const { shared, sender, tablePrefix } = choices;
  const environments = environmentsOf(config);
  const theirsIn = (one: Environment) => (shared ? databaseOf(one.own, shared) : newDatabase(app, one));
  // Locally, a database that has no id is known by the name of its binding.
  const lacksId = environments.map(theirsIn).some((one) => one && !one.database_id);
  const binding = lacksId ? (shared ?? BINDING) : BINDING;

  function sectionFor(environment: Environment): Section {
    const theirs = theirsIn(environment);
    const sends = environment.name === sender;
    const ours = theirs && {
      binding,
      // This is the name that wrangler gives the app's database if it has none. It would make another for this Worker.
      database_name: theirs.database_id ? undefined : provisionedName(environment, binding),
      ...identityOf(theirs),
      migrations_dir: "migrations",
      migrations_table: "duebell_migrations",
    };
    return {
      account_id: environment.own.account_id,
      triggers: { crons: sends ? [CRON] : [] },
      vars: { SCHEDULER_ENABLED: String(sends) },
      d1_databases: ours && [ours],
    };
  }
  const [top, ...named] = environments as [Environment];
  const own = {
    name: `${config.name ?? "app"}-duebell`,
    main: "index.ts",
    compatibility_date: COMPATIBILITY_DATE,
    compatibility_flags: [PUBLIC_FETCH],
    observability: { enabled: true },
    ...sectionFor(top),
    env:
      named.length > 0 ? Object.fromEntries(named.map((one: Environment) => [one.name, sectionFor(one)])) : undefined,
  };
  const entry = `import { createWorker } from "duebell";\n\nexport default createWorker(${optionsText(choices, binding, true)});\n`;

  // A Pages project does not build with a binding that has no id, and the new database has none yet.
  const isBoundLater = !shared && isPages(app);
  const bindings = (shared || isBoundLater ? [] : environments).map((one) =>
    append([...one.path, "d1_databases"], one.own.d1_databases, newDatabase(app, one)),
  );
  const client = `createStatements(env.${shared ?? BINDING}${tablePrefix && `, { tablePrefix: "${tablePrefix}" }`})`;
  const notes = [`In your app, schedule with ${client} from "duebell/client", or in SQL.`];
  if (named.length > 0) notes.push(`Only ${labelOf({ name: sender })} sends.`);
  if (isBoundLater) notes.unshift(noteOnPages(app, sender));
  else if (lacksId)
    notes.push(`Once the database has a database_id, put that in both ${app.configFile} and this Worker's.`);
  return {
    devEnvironment: theirsIn(top) ? undefined : sender,
    files: new Map([
      ...editConfig(app, bindings),
      [OWN_CONFIG, `${JSON.stringify(own, null, 2)}\n`],
      [`${OWN_WORKER}/index.ts`, entry],
    ]),
    notes,
    binding,
    migrationsDir: `${OWN_WORKER}/migrations`,
  };
}

function noteOnPages(app: App, sender: string | undefined): string {
  const place = app.config.pages_build_output_dir
    ? `${labelOf({ name: sender })} of ${app.configFile}`
    : "the dashboard";
  return [
    "Your Pages project is left as it is, since Pages cannot bind a database that does not exist yet.",
    `Run ${createCommand(newDatabase(app, { name: sender }))}, and put its database_id in ${OWN_CONFIG}.`,
    `Then bind that database as ${BINDING} in ${place}.`,
  ].join(" ");
}

function provisionedName({ name, own, all }: Environment, binding: string): string {
  const worker = own.name ?? [all.name, name].filter(Boolean).join("-");
  return `${worker}-${binding.toLowerCase().replaceAll("_", "-")}`;
}
