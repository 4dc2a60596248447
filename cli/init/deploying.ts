// Says what the deployed database needs before the first deploy. The local one is migrated by `dev`.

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

  const flags = [file === OWN_CONFIG && `--config ${file}`, sender ? `--env ${sender}` : config.env && '--env=""'];
  const migrate = [`npx wrangler d1 migrations apply ${binding} --remote`, ...flags.filter(Boolean)].join(" ");
  // A Pages project has its own note on creating the database.
  if (database.database_id || !database.database_name || isPages(app))
    return [`Before you deploy, create duebell's tables: ${migrate}`];
  return [
    `Before you deploy, create the database if it does not exist: ${createCommand(database)}`,
    `Copy its database_id into the binding ${binding}, and then create duebell's tables: ${migrate}`,
  ];
}
