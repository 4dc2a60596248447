// `npm start`: `duebell dev` on the demo Worker, with a few sample rows.

import { parseArgs } from "node:util";
import { runLocally } from "../../cli/dev/dev.ts";
import { FLAGS } from "../../cli/flags.ts";
import { insertSamples } from "./samples.ts";

const { values: flags } = parseArgs({ options: { real: FLAGS.real } });
await runLocally({ config: "wrangler.toml", entrypoint: "examples/demo/worker.ts" }, flags, insertSamples);
