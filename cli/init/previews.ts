// A `previews` block has the variables and bindings of a Worker's previews, which inherit none.

import { BINDING, databaseOf, type Environment, environmentsOf, labelOf } from "../wrangler-config.ts";
import type { App } from "./app.ts";
import type { Choices } from "./choices.ts";

/** `wrangler d1` does not read the block, so the usual command would migrate production's database. */
const HOW = 'See "Previews" in node_modules/duebell/docs/guides/deploying.md.';

/** The block as an environment of its own, if this environment has one. */
export function previewsOf({ name, path, own: { previews } }: Environment): Environment | undefined {
  return previews && { name, path: [...path, "previews"], own: previews, all: previews };
}

export function notesOnPreviews({ config }: App, { shared = BINDING, sender }: Choices): string[] {
  const environments = environmentsOf(config);
  const production = databaseOf(environments.find(({ name }) => name === sender)?.own ?? {}, shared);
  return environments.flatMap((environment) => {
    const { previews } = environment.own;
    if (!previews) return [];
    const block = `The previews block of ${labelOf(environment)}`;
    const database = databaseOf(previews, shared);
    if (!database)
      return `${block} has no binding ${shared}, so a preview cannot schedule. Bind a database for previews there, and apply duebell's migrations to it. ${HOW}`;
    if (database.database_id && database.database_id === production?.database_id)
      return `Warning: ${block} binds production's database, so production will send what a preview schedules.`;
    return `${block} has a database of its own, which needs duebell's migrations too. ${HOW}`;
  });
}
