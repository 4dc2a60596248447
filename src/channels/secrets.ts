import type { Env } from "../runtime/env.ts";
import type { Run } from "../runtime/run.ts";
import { readText } from "../runtime/settings.ts";
import { type CredentialKind, findCredentialProblem, findWeakness } from "./credentials.ts";
import { type Deferred, held } from "./outcome.ts";

export type SecretKind = "SLACK_BOT_TOKEN" | "SLACK_WEBHOOK" | "WEBHOOK_SECRET" | "WEBHOOK_AUTHORIZATION";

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

export function createSecrets({ env, log }: Pick<Run, "env" | "log">, resolveSecret?: ResolveSecret): Secrets {
  const resolved = new Map<string, string>();
  return async (kind, name, hold) => {
    const variable = name ? `${kind}_${name}` : kind;
    const known = resolved.get(variable);
    if (known) return known;
    let found: string | undefined;
    try {
      found = (name && (await resolveSecret?.({ kind, name }, env))?.trim()) || readText(env, variable);
    } catch {
      return held("secret_lookup_failed", `resolveSecret threw while looking up ${variable}`, hold);
    }
    const secret = checkCredential(kind, variable, found, hold);
    if (typeof secret !== "string") return secret;
    const weakness = kind === "WEBHOOK_SECRET" && !resolved.has(variable) && findWeakness(secret);
    if (weakness) log.write("secret.weak", { name: variable, reason: weakness });
    resolved.set(variable, secret);
    return secret;
  };
}

/** The value if it can be used, or else a hold that names its variable. */
export function checkCredential(
  kind: CredentialKind,
  variable: string,
  value: string | undefined,
  hold: Deferred["hold"],
): string | Deferred {
  if (!value) return held("missing_credential", `${variable} is not set`, hold);
  const problem = findCredentialProblem(kind, value);
  return problem ? held("invalid_credential", `${variable} ${problem}`, hold) : value;
}
