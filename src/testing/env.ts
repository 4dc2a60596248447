// The `env` that the Worker gets under a test queue.

import type { Env } from "../runtime/env.ts";
import { storeSecretNames, withAllSecrets } from "../runtime/secret-store.ts";
import { isSet, readText } from "../runtime/settings.ts";
import { isD1, type Watcher, watchBinding } from "../runtime/watch-binding.ts";
import { withoutDevVars } from "./dev-vars.ts";

const signingSecret = (letter: string) => `whsec_${btoa(letter.repeat(32))}`;

export const RESEND_API_KEY = "re_test";

/** These replace whatever the real `env` has, so that no real credential is used and nothing is pinged. */
const ALWAYS = {
  SCHEDULER_ENABLED: "true",
  SLACK_BOT_TOKEN: "xoxb-test",
  RESEND_API_KEY,
  VAPID_SUBJECT: "mailto:test@example.com",
  // The sender's pair in the example of RFC 8291.
  VAPID_PUBLIC_KEY: "BP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A8",
  VAPID_PRIVATE_KEY: "yfWPiYE-n46HLnH0KqZOF1fJJU3MYrct3AELtAQ-oRw",
  SLACK_API_URL: undefined,
  RESEND_BASE_URL: undefined,
  HEARTBEAT_URL: undefined,
  DELIVERY_QUEUE: undefined,
  DUEBELL_INBOX_URL: undefined,
};

const UNLESS_SET = {
  EMAIL_FROM: "duebell <test@example.com>",
  API_TOKEN: "test-api-token",
  PUBLIC_URL: "https://worker.example.com",
  WEBHOOK_SECRET: signingSecret("w"),
  RESEND_WEBHOOK_SECRET: signingSecret("r"),
  UNSUBSCRIBE_SECRET: signingSecret("u"),
};

/** Any secret that a row names exists, but for an authorization, whose origin only the test can know. */
function namedSecret(name: string): string | undefined {
  if (name.startsWith("SLACK_BOT_TOKEN_")) return ALWAYS.SLACK_BOT_TOKEN;
  if (name.startsWith("SLACK_WEBHOOK_"))
    return `https://hooks.slack.com/services/${name.slice("SLACK_WEBHOOK_".length)}`;
  return name.startsWith("WEBHOOK_SECRET_") ? UNLESS_SET.WEBHOOK_SECRET : undefined;
}

/**
 * Bindings to use in place of those from Secrets Store, which the virtual clock would not wait for. A test's own store
 * is usually empty, so a secret that cannot be read is treated as one that is unset.
 */
export async function standInsForStore(given: Env): Promise<object> {
  const env = await withAllSecrets(given);
  function textOf(name: string): string | undefined {
    if (name in ALWAYS) return Reflect.get(ALWAYS, name);
    const madeUp: string | undefined = Reflect.get(UNLESS_SET, name) ?? namedSecret(name);
    try {
      return readText(env, name) ?? madeUp;
    } catch {
      return madeUp;
    }
  }
  return Object.fromEntries(storeSecretNames(env).map((name) => [name, { get: async () => textOf(name) ?? "" }]));
}

/** `watcher` is told of every call to a D1 binding. */
export function createTestEnv(given: Env, settings: object, watcher: Watcher): Env {
  const env = withoutDevVars(given);
  const defaults = Object.entries(UNLESS_SET).filter(([name]) => !isSet(env, name));
  const databases = Object.entries(env).flatMap(([name, binding]) =>
    isD1(binding) ? [[name, watchBinding(binding, watcher)]] : [],
  );
  const all = { ...env, ...Object.fromEntries([...defaults, ...databases]), ...ALWAYS, ...settings };
  return new Proxy(all, { get: (target, name) => Reflect.get(target, name) ?? namedSecret(String(name)) }) as Env;
}
