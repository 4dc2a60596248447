import { type Env, readText } from "../runtime/settings.ts";
import { type Deferred, held } from "./outcome.ts";

export type SecretKind = "SLACK_BOT_TOKEN" | "SLACK_WEBHOOK" | "WEBHOOK_SECRET";

/** Looks up a secret that a row names. Answer nothing to fall back on the variable `<kind>_<name>`. */
export type ResolveSecret<Bindings = Env> = (
  secret: { kind: SecretKind; name: string },
  env: Bindings,
) => string | null | undefined | Promise<string | null | undefined>;

/** The default secret of a kind, or a named one. A named secret never falls back on the default. */
export type Secrets = (
  kind: SecretKind,
  name: string | undefined,
  hold: Deferred["hold"],
) => Promise<string | Deferred>;

export function createSecrets(env: Env, resolveSecret?: ResolveSecret): Secrets {
  const resolved = new Map<string, string>();
  return async (kind, name, hold) => {
    const variable = name ? `${kind}_${name}` : kind;
    try {
      const secret =
        resolved.get(variable) ||
        (name && (await resolveSecret?.({ kind, name }, env))?.trim()) ||
        readText(env, variable);
      if (!secret) return missingCredential(variable, hold);
      resolved.set(variable, secret);
      return secret;
    } catch {
      return held("secret_lookup_failed", `resolveSecret threw while looking up ${variable}`, hold);
    }
  };
}

export function missingCredential(variable: string, hold: Deferred["hold"] = "provider"): Deferred {
  return held("missing_credential", `${variable} is not set`, hold);
}
