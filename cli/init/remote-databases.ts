// What it means for duebell that a binding has `"remote": true`, so that development uses a deployed database.

import { BINDING, type DatabaseConfig, databaseOf, environmentsOf } from "../wrangler-config.ts";
import type { App } from "./app.ts";
import type { Choices } from "./choices.ts";

/** A note for each remote binding through which the app can write duebell's rows. */
export function notesOnRemote({ config }: App, { shared = BINDING, sender }: Choices): string[] {
  const environments = environmentsOf(config);
  const sending = databaseOf(environments.find(({ name }) => name === sender)?.own ?? {}, shared);
  const remote = environments.flatMap(({ own }) => own.d1_databases ?? []).filter((one) => one.remote);
  const notes = remote.flatMap((one) => {
    const start = `${one.binding} has "remote": true, so rows that you write through it in development`;
    if (sending && reaches(one, sending))
      return `Warning: ${start} go to production's database, and the deployed Worker will send them for real. Remove that setting before you schedule anything in development.`;
    return one.binding === shared ? `${start} will not reach the local inbox.` : [];
  });
  return [...new Set(notes)];
}

/** In development, wrangler prefers a binding's preview database. */
function reaches(remote: DatabaseConfig, deployed: DatabaseConfig): boolean {
  const id = remote.preview_database_id ?? remote.database_id;
  if (id && deployed.database_id) return id === deployed.database_id;
  return (
    !remote.preview_database_id &&
    (remote.database_name ?? remote.binding) === (deployed.database_name ?? deployed.binding)
  );
}
