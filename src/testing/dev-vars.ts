// Cloudflare's vitest plugin puts `.dev.vars` in `env`, where nothing tells it from the configuration's `vars`. A test
// would then pass or fail by whose machine it runs on. So the file is read here too, through Vite.

import type { Env } from "../runtime/env.ts";

declare global {
  interface ImportMeta {
    glob(patterns: string[], options: object): Record<string, unknown>;
  }
}

/** duebell's settings. The app's own variables are left as they are. */
const OURS = new RegExp(
  `^(${[
    "(SLACK_BOT_TOKEN|WEBHOOK_SECRET)(_.+)?|(SLACK_WEBHOOK|WEBHOOK_AUTHORIZATION)_.+|SLACK_API_URL|SLACK_MESSAGES_PER_MINUTE",
    "RESEND_(API_KEY|BASE_URL|REQUESTS_PER_SECOND|WEBHOOK_SECRET)|EMAIL_FROM|PUBLIC_URL|UNSUBSCRIBE_SECRET",
    "WEBHOOK_ALLOWED_HOSTS|OUTCOME_(WEBHOOK_URL|TYPES)|API_TOKEN|ALERT_CHANNELS|(DEAD_LETTER_)?RETENTION_DAYS|KEEP_SENT_DAYS",
    "PLAN|BACKOFF|MAX_WAIT|CHANNEL_TIMEOUT_MS|POLL_INTERVAL_MS|TICK_LIMIT|TICK_BUDGET_MS|MAX_CONSUMERS",
  ].join("|")})$`,
);

function readDevVars(): string {
  try {
    const files = import.meta.glob(["/.dev.vars*", "/.env*", "!**/*.example"], {
      query: "?raw",
      import: "default",
      eager: true,
      exhaustive: true,
    });
    return Object.values(files).join("\n");
  } catch {
    // A runner that is not built on Vite loads no such file.
    return "";
  }
}

export function withoutDevVars(env: Env, devVars = readDevVars()): Env {
  const lines = [...devVars.matchAll(/^\s*(?:export\s+)?(\w+)\s*=(.*)/gm)];
  const isFromFile = (name: string, value: unknown) =>
    OURS.test(name) && lines.some(([, key, text]) => key === name && text?.includes(String(value)));
  return Object.fromEntries(Object.entries(env).filter(([name, value]) => !isFromFile(name, value))) as unknown as Env;
}
