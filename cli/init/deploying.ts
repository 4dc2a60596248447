// Gives the steps of the first deploy, in their order. The local database is migrated by `dev`.

import { databaseOf, OWN_CONFIG } from "../wrangler-config.ts";
import { type App, isPages } from "./app.ts";
import { createCommand, type Plan } from "./choices.ts";
import { readConfig } from "./config-file.ts";

export function notesOnDeploying(app: App, { files, binding }: Plan, sender: string | undefined): string[] {
  const file = files.has(OWN_CONFIG) ? OWN_CONFIG : app.configFile;
  const text = files.get(file);
  if (text === undefined) return [];
  const config = readConfig(file, text);
  const database = databaseOf((sender ? config.env?.[sender] : config) ?? {}, binding);
  if (!database) return [];

  const isOwnWorker = file === OWN_CONFIG;
  const flags = [isOwnWorker && `--config ${file}`, sender ? `--env ${sender}` : config.env && '--env=""'];
  const wrangler = (command: string) => ["npx wrangler", command, ...flags.filter(Boolean)].join(" ");
  const migrate = wrangler(`d1 migrations apply ${binding} --remote`);
  // A Pages project has its own note on creating the database.
  const notes =
    database.database_id || !database.database_name || isPages(app)
      ? [`Before you deploy, create duebell's tables: ${migrate}`]
      : [
          `Before you deploy, create the database if it does not exist: ${createCommand(database)}`,
          `Copy its database_id into the binding ${binding}, and then create duebell's tables: ${migrate}`,
        ];
  return isOwnWorker ? [...notes, `Then deploy duebell's Worker: ${wrangler("deploy")}`] : notes;
}
