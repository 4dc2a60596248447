// What `init` prints last.

import { CRON, everyMinuteCron, type WranglerConfig } from "./additions.ts";

export const NEW_WORKER = `import { createWorker } from "duebell";

export default createWorker();
`;

/** Other packages have a `createWorker` too, and a file may import only a type from duebell. */
export function hasWorkerLines(source: string): boolean {
  return source.includes("createWorker") && /from\s*["']duebell["']/.test(source);
}

export function linesToAdd(config: WranglerConfig): string {
  const cron = everyMinuteCron(config) ?? CRON;
  const hasOtherCrons = config.triggers?.crons?.some((other) => other !== cron);
  const tick = "duebell.scheduled(controller, env, ctx);";
  const scheduled = hasOtherCrons
    ? `if (controller.cron === ${JSON.stringify(cron)}) return ${tick}\n      // Your own crons go on from here. If you have work of your own for every minute, change that return to await.`
    : `await ${tick}`;
  return `Add these lines to ${config.main ?? "your Worker"}:

  import { createWorker } from "duebell";

  const duebell = createWorker();

  export default {
    async fetch(request, env, ctx) {
      // duebell's routes. If you already use one of these paths, such as /health or /v1/users, answer it above this.
      if (/^\\/(console|v1|unsubscribe|health|metrics|openapi\\.json)(\\/|$)/.test(new URL(request.url).pathname)) {
        return duebell.fetch(request, env, ctx);
      }
      // Your own routes go on from here.
    },
    async scheduled(controller, env, ctx) {
      ${scheduled}
    },
  };

If the Worker does nothing else, "export default createWorker();" is enough.`;
}

export const NEXT_COMMAND = "Then run it, with a local inbox in place of Slack and Resend:\n\n  npx duebell dev";
