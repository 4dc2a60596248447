import { BudgetSpent } from "../runtime/budget.ts";
import type { Env } from "../runtime/env.ts";
import { callHook } from "../runtime/hooks.ts";
import type { Run } from "../runtime/run.ts";
import { readText, type Settings } from "../runtime/settings.ts";
import { type CredentialKind, findCredentialProblem, findWeakness, type SecretKind } from "./credentials.ts";
import { standInSecret } from "./local.ts";
import { type Deferred, held } from "./outcome.ts";

/** Looks up a secret that a row names. Answer nothing to fall back on the variable `<kind>_<name>`. */
export type ResolveSecret<Bindings = Env> = (
  secret: { kind: SecretKind; name: string },
  env: Bindings,
) => string | null | undefined | Promise<string | null | undefined>;

/**
 * The default secret of a kind, or a named one. A named secret never falls back on the default. `origin` is where an
 * authorization is to be sent.
 * @throws BudgetSpent if the run cannot afford to look it up.
 */
export type Secrets = (
  kind: SecretKind,
  name: string | undefined,
  hold: Deferred["hold"],
  origin?: string,
) => Promise<string | Deferred>;

export function createSecrets(run: Run, resolveSecret?: ResolveSecret): Secrets {
  const { env, log, settings } = run;
  const resolved = new Map<string, string>();
  const unused = { fetch: run.fetch, signal: new AbortController().signal };
  const ask = (kind: SecretKind, name: string) =>
    resolveSecret && callHook(run, unused, (context) => resolveSecret({ kind, name }, context.env));

  return async (kind, name, hold, origin) => {
    const variable = name ? `${kind}_${name}` : kind;
    const known = resolved.get(variable);
    if (known) return known;
    let found: string | undefined;
    try {
      found = (name && (await ask(kind, name))?.trim()) || readText(env, variable);
    } catch (error) {
      if (error instanceof BudgetSpent) throw error;
      return held("secret_lookup_failed", `resolveSecret threw while looking up ${variable}`, hold);
    }
    const standIn = standInSecret(settings.local, { kind, name, origin }, found, env);
    if (standIn) return standIn;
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

/** A hold for the first of these settings that cannot be read, if one cannot. */
export function holdForSettings({ problems }: Settings, ...names: string[]): Deferred | undefined {
  const problem = names.map((name) => problems.get(name)).find(Boolean);
  return problem ? held("invalid_setting", problem) : undefined;
}
