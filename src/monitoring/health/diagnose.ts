import { CREDENTIAL_KINDS, findCredentialProblem, findWeakness } from "../../channels/credentials.ts";
import { isOwnTransport, type Transport, usesResend } from "../../email/transport.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import type { JobOptions } from "../../jobs/runner/run-job.ts";
import { openDatabase } from "../../runtime/database.ts";
import type { Env } from "../../runtime/env.ts";
import { describeError } from "../../runtime/log.ts";
import { withBasePath } from "../../runtime/placement.ts";
import { startRun } from "../../runtime/run.ts";
import { withAllSecrets } from "../../runtime/secret-store.ts";
import { isSet, readText, schedulerEnabled } from "../../runtime/settings.ts";
import { toIso } from "../../schedule/time.ts";
import type { DeliveryOptions } from "../../sender/options.ts";
import { missingSchema } from "../../store/monitoring/missing-schema.ts";
import { VERSION } from "../../version.ts";
import { readAlertChannels } from "../alerts/alert-channels.ts";
import { checkChannels } from "./check-channels.ts";
import { checkHealth, type HealthReport } from "./check-health.ts";
import type { Finding } from "./finding.ts";

/**
 * `unset` is something optional that is left out, and a `warning` does not stop delivery. No detail holds a
 * credential's value.
 */
export interface Check {
  name: string;
  result: "ok" | "unset" | "warning" | "failed";
  detail: string;
}

const NAMED = /^(SLACK|WEBHOOK)_/;

const OPTIONAL: Record<string, string> = {
  SLACK_BOT_TOKEN: "needed to post to Slack channels",
  RESEND_API_KEY: "needed to send e-mail",
  EMAIL_FROM: "needed for e-mail that names no sender",
  WEBHOOK_SECRET: "needed to sign webhooks",
  RESEND_WEBHOOK_SECRET: "bounces and complaints are not heard of",
  UNSUBSCRIBE_SECRET: "e-mail carries no unsubscribe link",
  HEARTBEAT_URL: "nobody is told if ticks stop",
  ALERT_CHANNELS: "nobody is told of dead letters or holds",
};

const CRON_FINDINGS: Finding["code"][] = ["database_unreadable", "no_tick", "ticks_stopped", "ticks_failing"];
const CREDENTIAL_CODES =
  /credential|secret|auth|token|scope|sender_refused|E_SENDER|E_ACCOUNT|PLAN_RESTRICTED|account_inactive/;

/** Whether this deployment is set up to deliver. It calls no provider and writes nothing. */
export async function diagnose(given: Env, options: DeliveryOptions & JobOptions, now: number): Promise<Check[]> {
  const env = await withAllSecrets(given);
  const health = await checkHealth(env, { ...options, jobs: [] }, now);
  const { email, transports = {} } = options;
  const ofNamed = Object.entries(transports).map(([name, transport]) =>
    check(`e-mail transport ${name}`, () => `${transportIsSetUp(env, transport)} that names ${name}`),
  );
  const variables = [...new Set([...Object.keys(OPTIONAL), ...Object.keys(env).filter(kindOf)])];
  return [
    await check("migrations", () => migrationsApplied(env, options)),
    await check("settings", () => settingsValid(env, options, now)),
    await check("cron", () => cronFires(env, health)),
    await check("credentials", () => credentialsAccepted(env, health)),
    ...(email ? [await check("e-mail transport", () => transportIsSetUp(env, email))] : []),
    ...(await checkChannels(env, options.channels)),
    ...(await Promise.all(ofNamed)),
    checkUnsubscribing(env, options),
    checkOutcomeEvents(env, options),
    ...variables
      .filter((name) => usesResend(options) || !name.startsWith("RESEND_"))
      .map((name) => checkVariable(env, name)),
    { name: "version", result: "ok", detail: `this Worker runs duebell ${VERSION}` },
  ];
}

function transportIsSetUp(env: Env, transport: Transport): string {
  const problem = isOwnTransport(transport)
    ? transport.check?.(env)
    : !isSet(env, "RESEND_API_KEY") && "RESEND_API_KEY is not set";
  if (problem) throw new Error(problem);
  return `${transport.name} carries e-mail`;
}

function checkUnsubscribing(env: Env, options: DeliveryOptions): Check {
  const [name, url] = ["unsubscribing", readText(env, "PUBLIC_URL")];
  if (!isSet(env, "UNSUBSCRIBE_SECRET"))
    return { name, result: "unset", detail: "needs PUBLIC_URL and UNSUBSCRIBE_SECRET" };
  if (!url) return { name, result: "failed", detail: "UNSUBSCRIBE_SECRET is set, but PUBLIC_URL is not" };
  if (!/^https?:\/\//i.test(url)) return { name, result: "failed", detail: "PUBLIC_URL must start with https://" };
  if (!/^https:/i.test(url))
    return { name, result: "warning", detail: "mail providers follow only a PUBLIC_URL with https://" };
  return { name, result: "ok", detail: `links lead to ${withBasePath(url, options)}/unsubscribe` };
}

function checkOutcomeEvents(env: Env, { onOutcome }: DeliveryOptions): Check {
  const [name, url] = ["outcome events", isSet(env, "OUTCOME_WEBHOOK_URL")];
  if (url && !isSet(env, "WEBHOOK_SECRET"))
    return { name, result: "failed", detail: "OUTCOME_WEBHOOK_URL needs WEBHOOK_SECRET" };
  const receivers = [onOutcome && "onOutcome", url && "OUTCOME_WEBHOOK_URL"].filter(Boolean).join(" and ");
  return receivers
    ? { name, result: "ok", detail: `go to ${receivers}` }
    : { name, result: "unset", detail: "need onOutcome or OUTCOME_WEBHOOK_URL" };
}

/** A named secret is its kind, an underscore and the name. */
function kindOf(variable: string) {
  return CREDENTIAL_KINDS.find((kind) => variable === kind || (NAMED.test(kind) && variable.startsWith(`${kind}_`)));
}

function checkVariable(env: Env, name: string): Check {
  const kind = kindOf(name);
  let value: string | undefined;
  try {
    value = readText(env, name);
  } catch (error) {
    const isNamed = kind !== undefined && name !== kind;
    return { name, result: isNamed ? "warning" : "failed", detail: InvalidInput.from(error, name).problem };
  }
  if (!value) return { name, result: "unset", detail: OPTIONAL[name] ?? "it is blank" };
  const problem = kind && findCredentialProblem(kind, value);
  // In a shared Worker, a variable may only look like a named secret.
  if (problem) return { name, result: name === kind ? "failed" : "warning", detail: problem };
  const weakness = (kind === "WEBHOOK_SECRET" || kind === "UNSUBSCRIBE_SECRET") && findWeakness(value);
  return weakness ? { name, result: "warning", detail: weakness } : { name, result: "ok", detail: "set" };
}

async function check(name: string, verify: () => string | Promise<string>): Promise<Check> {
  try {
    return { name, result: "ok", detail: await verify() };
  } catch (error) {
    return { name, result: "failed", detail: describeError(error) };
  }
}

async function migrationsApplied(env: Env, options: DeliveryOptions): Promise<string> {
  const missing = await openDatabase(env, options).run(missingSchema(options.tablePrefix));
  if (missing.length === 0) return "every table, index, view and trigger is there";
  const more = missing.length > 3 ? ` and ${missing.length - 3} more` : "";
  throw new Error(
    `the database lacks ${missing.slice(0, 3).join(", ")}${more}; run wrangler d1 migrations apply NOTIFICATIONS_DB --remote`,
  );
}

function settingsValid(env: Env, options: DeliveryOptions & JobOptions, now: number): string {
  const run = startRun(env, options, now);
  const ofAlerts = readAlertChannels(run, options).problems.map(({ message }) => message);
  const problems = [...run.settings.problems.values(), ...ofAlerts];
  if (problems.length > 0) throw new Error(problems.join("; "));
  return "all are valid";
}

function cronFires(env: Env, { reasons, last_tick_at }: HealthReport): string {
  if (!schedulerEnabled(env)) throw new Error("SCHEDULER_ENABLED is not true, so ticks do nothing in this environment");
  const trouble = reasons.find(({ code }) => CRON_FINDINGS.includes(code));
  if (trouble) throw new Error(trouble.message);
  return last_tick_at ? `a scheduled tick completed at ${toIso(last_tick_at)}` : "a scheduled tick is running";
}

/** Which credentials are needed depends on the rows, and a hold is how a row says that it lacks one. */
function credentialsAccepted(env: Env, { holds = [] }: HealthReport): string {
  const malformed = Object.keys(env)
    .filter((name) => kindOf(name))
    .flatMap((name) => {
      const { result, detail } = checkVariable(env, name);
      return result === "failed" ? [`${name} ${detail}`] : [];
    });
  if (malformed.length > 0) throw new Error(malformed.join("; "));
  const refused = holds.filter(({ error_code }) => CREDENTIAL_CODES.test(error_code ?? ""));
  if (refused.length === 0) return "no send is held for a missing or rejected one";
  throw new Error(`sends are held on ${refused.map(({ lane, error_code }) => `${lane} (${error_code})`).join(", ")}`);
}
