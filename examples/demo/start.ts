// `npm start`: `duebell dev` on the demo Worker, with a few sample rows.

import { runLocally } from "../../cli/dev/dev.ts";
import { insertSamples } from "./samples.ts";

await runLocally({ config: "wrangler.toml", entrypoint: "examples/demo/worker.ts" }, {}, insertSamples);
