// Chooses the one environment that sends. It has to be the one that the user deploys to production, and a name does not
// show that: many apps deploy their top level and never use their `env.production`, and others call theirs `live`.

import { EXIT, Failure } from "../exit.ts";
import { databaseOf, type Environment, environmentsOf, labelOf } from "../wrangler-config.ts";
import { type App, isPages } from "./app.ts";

/** Resolves with the index of the user's choice. Undefined if they made none, or under `--yes`. */
export type Choose = (question: string, options: string[]) => Promise<number | undefined>;

const NOT_PRODUCTION = /^(dev|develop|development|local|test|testing|e2e|ci|qa|preview|stage|staging)$/i;

/** Gives its name, which is undefined for the top level. `asked` is the value of `--env`. */
export async function chooseSender(
  app: App,
  asked: string | undefined,
  shared: string | undefined,
  choose: Choose,
): Promise<string | undefined> {
  const all = environmentsOf(app.config);
  const sender =
    asked === undefined ? (findSender(app, shared) ?? (await askForSender(all, choose))) : findNamed(all, asked);
  if (!sender) throw new Failure(EXIT.usage, `--env: the configuration has no environment ${asked}`);
  if (shared && !databaseOf(sender.own, shared))
    throw new Failure(
      EXIT.usage,
      `${labelOf(sender)} has no binding ${shared}; name the environment that sends with --env`,
    );
  return sender.name;
}

/** As for wrangler, the empty name is the top level. */
export function findNamed(environments: Environment[], wanted: string): Environment | undefined {
  return environments.find(({ name = "" }) => name === wanted);
}

/** The one that sends already, or the only one that can be production. */
function findSender(app: App, shared: string | undefined): Environment | undefined {
  const all = environmentsOf(app.config);
  const sending = all.find(({ own }) => String(own.vars?.SCHEDULER_ENABLED) === "true");
  if (sending) return sending;
  // Pages has fixed names, and uses the top level for an environment that is left out.
  if (isPages(app)) return findNamed(all, "production") ?? all[0];
  const possible = all.filter(({ name, own }) =>
    name ? !NOT_PRODUCTION.test(name) : !shared || databaseOf(own, shared),
  );
  return possible.length === 1 ? possible[0] : undefined;
}

async function askForSender(all: Environment[], choose: Choose): Promise<Environment> {
  const index = await choose("Which do you deploy to production? Only that one will send.", all.map(labelOf));
  const chosen = index === undefined ? undefined : all[index];
  if (chosen) return chosen;
  const flags = all.map(({ name }) => (name ? `--env ${name}` : '--env="" for the top level'));
  throw new Failure(
    EXIT.usage,
    `say which environment you deploy to production, since only that one sends: ${flags.join(", or ")}`,
  );
}
