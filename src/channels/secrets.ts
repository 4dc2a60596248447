import { InvalidInput } from "../input/invalid-input.ts";
import { Answers } from "../runtime/answers.ts";
import { callWithAll } from "../runtime/batched.ts";
import { BudgetSpent } from "../runtime/budget.ts";
import type { Env } from "../runtime/env.ts";
import { type About, aboutAll } from "../runtime/errors.ts";
import { askHook, type Run } from "../runtime/run.ts";
import { loadSecret } from "../runtime/secret-store.ts";
import { isSet, readText, type Settings } from "../runtime/settings.ts";
import {
  type CredentialKind,
  findCredentialProblem,
  findWeakness,
  type SecretKind,
  type SecretName,
} from "./credentials.ts";
import { standInSecret } from "./local.ts";
import { type Deferred, held } from "./outcome.ts";

/** A secret that a row names. */
export interface WantedSecret {
  kind: SecretKind;
  name: string;
  /** The row's, if it has one. */
  tenant?: string;
}

/** Looks up a secret that a row names. Answer nothing to fall back on the variable `<kind>_<name>`. */
export type ResolveSecret<Bindings = Env> = (
  secret: WantedSecret,
  env: Bindings,
) => string | null | undefined | Promise<string | null | undefined>;

type SecretUse = SecretName & About;

/**
 * A named secret never falls back on the default.
 * @throws BudgetSpent if the run cannot afford to look it up.
 */
export type Secrets = (use: SecretUse, hold: Deferred["hold"]) => Promise<string | Deferred>;

export function createSecrets(run: Run, resolveSecret?: ResolveSecret): Secrets {
  const { env, log, settings, budget } = run;
  const lookUp = resolveSecret && secretFinder(run, resolveSecret);
  const warnedOf = new Set<string>();

  return async (use, hold) => {
    const { kind, name, origin } = use;
    const variable = name ? `${kind}_${name}` : kind;
    let found: string | undefined;
    try {
      found = (name && (await lookUp?.(use))?.trim()) || undefined;
    } catch (error) {
      if (error instanceof BudgetSpent) throw error;
      return held("secret_lookup_failed", `resolveSecret threw while looking up ${variable}`, hold);
    }
    if (!found) await loadSecret(env, variable, () => budget.spendFetch());
    const isUnset = !found && !isSet(env, variable);
    try {
      const standIn = standInSecret(settings.local, { kind, name, origin }, isUnset, env);
      if (standIn) return standIn;
      found ??= readText(env, variable);
    } catch (error) {
      return held("secret_lookup_failed", InvalidInput.from(error, variable).message, hold);
    }
    const secret = checkCredential(kind, variable, found, hold);
    if (typeof secret !== "string") return secret;
    const weakness = kind === "WEBHOOK_SECRET" && !warnedOf.has(variable) && findWeakness(secret);
    if (weakness) log.write("secret.weak", { name: variable, reason: weakness });
    warnedOf.add(variable);
    return secret;
  };
}

/** Asks once in a run for each secret of each tenant, since the hook may answer by either. */
function secretFinder(run: Run, hook: ResolveSecret) {
  const asked = new Map<string, Promise<string | null | undefined>>();
  const answers = new Answers(run, hook, (uses: SecretUse[]) => {
    const wanted = uses.map(({ kind, name = "", tenant }) => ({ kind, name, ...(tenant !== null && { tenant }) }));
    return askHook(run, "resolveSecret", aboutAll(uses), ({ env }) => callWithAll(hook, wanted, env));
  });
  return (use: SecretUse) => {
    const key = JSON.stringify([use.kind, use.name, use.tenant]);
    const answer = asked.get(key) ?? answers.about(use);
    asked.set(key, answer);
    return answer;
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
