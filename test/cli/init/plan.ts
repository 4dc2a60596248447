import { formatOf } from "../../../cli/init/config-file.ts";
import { planSetUp } from "../../../cli/init/plan.ts";

export const WORKER = { name: "shop", main: "src/index.ts", compatibility_date: "2026-01-01" };
export const DB = { binding: "DB", database_name: "shop", database_id: "1" };
export const IN_USE = { "src/index.ts": 'import { createWorker } from "duebell";\nexport default createWorker();' };
export const CRON = "* * * * *";

/**
 * What `init --yes` makes of an app. `config` is an object or a file's text, and `answer` is the user's choice from a
 * list. It also checks that a second run does nothing.
 */
export async function init(config, { files = {}, flags = {}, configFile = "wrangler.jsonc", answer } = {}) {
  const format = formatOf(configFile);
  const all = {
    "src/index.ts": "export default { fetch() {} };\n",
    [configFile]: typeof config === "string" ? config : format.print(config),
    ...files,
  };
  const run = () =>
    planSetUp({ config: format.parse(all[configFile]), configFile, files: new Map(Object.entries(all)) }, flags, {
      ask: async (_, otherwise) => otherwise,
      choose: async (_, options) => answer && options.indexOf(answer),
      ownMigrations: new Map([["0000_duebell_tables.sql", "CREATE TABLE `notifications` (id)"]]),
      packageMigrations: "node_modules/duebell/migrations",
    });
  const plan = await run();
  const written = Object.fromEntries(plan.files);
  Object.assign(all, written);
  const again = [...(await run()).files.keys()];
  if (again.length > 0) throw new Error(`A second run changes ${again}`);
  const own = written["duebell-worker/wrangler.jsonc"];
  return {
    written,
    devCommand: plan.devCommand,
    notes: plan.notes.join("\n"),
    config: format.parse(all[configFile]),
    own: own && JSON.parse(own),
  };
}
