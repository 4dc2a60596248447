// A secret in `env` is text, or a Secrets Store binding: an object whose `get()` gives the text. Each way into the Worker
// calls `withSecrets`, so that the code below it can read secrets without waiting. The bindings stay in `env` as they
// are, since the app's hooks may use them too.

import { InvalidInput } from "../input/invalid-input.ts";
import { SECOND } from "../schedule/time.ts";
import { withTimeout } from "./clock.ts";
import type { Env, SecretBinding } from "./env.ts";

const READ_TIMEOUT_MS = 3 * SECOND;

/** The settings that may hold a secret. */
export const FIXED_NAMES = [
  "API_TOKEN",
  "SLACK_BOT_TOKEN",
  "SLACK_API_URL",
  "RESEND_API_KEY",
  "RESEND_BASE_URL",
  "RESEND_WEBHOOK_SECRET",
  "EMAIL_FROM",
  "UNSUBSCRIBE_SECRET",
  "WEBHOOK_SECRET",
  "OUTCOME_WEBHOOK_URL",
  "VAPID_SUBJECT",
  "VAPID_PUBLIC_KEY",
  "VAPID_PRIVATE_KEY",
  "HEARTBEAT_URL",
  "ALERT_CHANNELS",
] satisfies (keyof Env)[];

/** The secrets that rows name. There may be many, so each is read only when a send needs it. */
const NAMED = /^(SLACK_BOT_TOKEN|SLACK_WEBHOOK|WEBHOOK_SECRET|WEBHOOK_AUTHORIZATION)_./;

/** One invocation's reads. `texts` lacks those that failed. */
interface Reads {
  started: Map<string, Promise<void>>;
  texts: Map<string, string>;
}

const READS = Symbol("duebell.secrets");

export function isSecretName(name: string): boolean {
  return NAMED.test(name) || FIXED_NAMES.some((fixed) => fixed === name);
}

/** The names of duebell's secrets that are bound from Secrets Store. */
export function storeSecretNames(env: Env): string[] {
  const names = [...FIXED_NAMES, ...Object.keys(env).filter((name) => NAMED.test(name))];
  return names.filter((name) => isBinding(Reflect.get(env, name)));
}

/** Gives an `env` that remembers what one invocation has read from Secrets Store. It never rejects. */
export async function withSecrets(env: Env): Promise<Env> {
  if (readsOf(env) || storeSecretNames(env).length === 0) return env;
  const reads: Reads = { started: new Map(), texts: new Map() };
  const remembering = new Proxy(env, { get: (_, name) => (name === READS ? reads : Reflect.get(env, name)) });
  await Promise.all(FIXED_NAMES.map((name) => loadSecret(remembering, name)));
  return remembering;
}

/** The same, with the named secrets read too. */
export async function withAllSecrets(given: Env): Promise<Env> {
  const env = await withSecrets(given);
  await Promise.all(storeSecretNames(env).map((name) => loadSecret(env, name)));
  return env;
}

/** Reads a secret from Secrets Store, unless this invocation has. `pay` is called first, and may refuse by throwing. */
export async function loadSecret(env: Env, name: string, pay?: () => void): Promise<void> {
  const [binding, reads] = [Reflect.get(env, name), readsOf(env)];
  if (!reads || !isBinding(binding)) return;
  if (!reads.started.has(name)) {
    pay?.();
    const keep = (text: unknown) => void (typeof text === "string" && reads.texts.set(name, text));
    const reading = withTimeout(READ_TIMEOUT_MS, () => binding.get());
    reads.started.set(
      name,
      reading.then(keep, () => undefined),
    );
  }
  await reads.started.get(name);
}

/** How many calls this invocation has made to Secrets Store. */
export function countSecretReads(env: Env): number {
  return readsOf(env)?.started.size ?? 0;
}

/**
 * The text of `value`, which `env` has under the name of a secret.
 * @throws InvalidInput if there is none, so that a secret which cannot be read is never taken for one that is unset.
 */
export function secretText(env: Env, name: string, value: unknown): string {
  if (typeof value === "string") return value;
  if (!isBinding(value)) throw new InvalidInput(name, "must be text, or a Secrets Store binding");
  const text = readsOf(env)?.texts.get(name);
  if (text === undefined) throw new InvalidInput(name, "could not be read from Secrets Store; check that it is there");
  return text;
}

function readsOf(env: Env): Reads | undefined {
  return Reflect.get(env, READS);
}

function isBinding(value: unknown): value is SecretBinding {
  return typeof (value as Partial<SecretBinding> | null | undefined)?.get === "function";
}
