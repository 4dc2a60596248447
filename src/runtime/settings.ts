import { InvalidInput } from "../input/invalid-input.ts";
import { quote } from "../input/text.ts";
import { OUTCOME_TYPES, type OutcomeType } from "../notification/outcome-types.ts";
import { findUrlProblem, isLoopback, type UrlGuard } from "../notification/url-guard.ts";
import { parseBackoff, parseDuration } from "../schedule/duration.ts";
import { DAY, HOUR, MINUTE } from "../schedule/time.ts";
import type { Env } from "./env.ts";
import { type Placement, withBasePath } from "./placement.ts";
import { FIXED_NAMES, isSecretName, secretText } from "./secret-store.ts";

export type Settings = ReturnType<typeof readSettings>;

/** Given by `duebell dev`. */
export interface LocalSettings {
  inboxUrl: string;
  /** The channels that may leave the machine. */
  real: string[];
}

const FOR_EVER_DAYS = 36_500;
const HOURLY_FOR_WEEKS: number[] = Array(1000).fill(HOUR);

/**
 * A setting that cannot be read stops only what needs it. It gets a value with which nothing is lost, and is listed in
 * `problems`, where whatever needs it looks.
 * @throws InvalidInput if it is one of the four that every send needs.
 */
export function readSettings(env: Env, placement: Placement = {}) {
  const problems = new Map<string, string>();
  function orElse<Value, Safe>(read: () => Value, safe: Safe): Value | Safe {
    try {
      return read();
    } catch (error) {
      const { field, message } = InvalidInput.from(error, "settings");
      problems.set(field, message);
      return safe;
    }
  }
  const text = (name: string) => orElse(() => readText(env, name), undefined);
  const url = (name: string) => orElse(() => readUrl(env, name), undefined);
  const apiUrl = (name: string, usual: string) => orElse(() => readUrl(env, name) ?? usual, "");
  const days = (name: string, usual: number, least = 1) =>
    orElse(() => readInteger(env, name, usual, FOR_EVER_DAYS, least), FOR_EVER_DAYS) * DAY;

  const plan = readChoice(env, "PLAN", ["paid", "free"]);
  orElse(() => readAllowedHosts(env), undefined);
  orElse(() => readOutcomeTypes(env), undefined);
  for (const name of FIXED_NAMES) text(name);
  return {
    problems,
    plan,
    tickLimit: readInteger(env, "TICK_LIMIT", 10_000, 1_000_000),
    // A minute short of the platform's 15, for the sends that are still in flight.
    tickBudgetMs: readInteger(env, "TICK_BUDGET_MS", 50_000, 840_000),
    // A send starts only if it will end within its run's lease.
    channelTimeoutMs: readInteger(env, "CHANNEL_TIMEOUT_MS", 10_000, 30_000),

    pollIntervalMs: orElse(() => readPollInterval(env, plan), undefined),
    backoff: orElse(() => parseBackoff(readText(env, "BACKOFF") ?? "1m,5m,30m", "BACKOFF"), HOURLY_FOR_WEEKS),
    maxWaitMs: orElse(() => readMaxWait(env), 365 * DAY),
    // The most that Queues run at once.
    maxConsumers: orElse(() => readInteger(env, "MAX_CONSUMERS", 20, 250), 0),
    retentionMs: days("RETENTION_DAYS", 30),
    keepSentMs: days("KEEP_SENT_DAYS", 0, 0),
    deadLetterRetentionMs: readText(env, "DEAD_LETTER_RETENTION_DAYS")
      ? days("DEAD_LETTER_RETENTION_DAYS", 0)
      : undefined,
    emailFrom: text("EMAIL_FROM"),
    resendBaseUrl: apiUrl("RESEND_BASE_URL", "https://api.resend.com"),
    resendRequestsPerSecond: orElse(() => readInteger(env, "RESEND_REQUESTS_PER_SECOND", 10, 1000), 1),
    slackApiUrl: apiUrl("SLACK_API_URL", "https://slack.com/api"),
    slackMessagesPerMinute: orElse(() => readInteger(env, "SLACK_MESSAGES_PER_MINUTE", 280, 60_000), 60),
    urlGuard: readUrlGuard(env),
    outcomeWebhookUrl: url("OUTCOME_WEBHOOK_URL") && readText(env, "OUTCOME_WEBHOOK_URL"),
    unsubscribeSecret: text("UNSUBSCRIBE_SECRET"),
    // A shared Worker may have a PUBLIC_URL of its own, in any form.
    publicUrl: text("UNSUBSCRIBE_SECRET") && orElse(() => readPublicUrl(env, placement), undefined),
    heartbeatUrl: url("HEARTBEAT_URL"),
    alertChannels: orElse(() => readList(env, "ALERT_CHANNELS"), []),
    local: readLocal(env),
  };
}

/** For routes, which work whatever else is wrong. */
export function readRetentionMs(env: Env): number {
  return (Number(readText(env, "RETENTION_DAYS")) || 30) * DAY;
}

/** While the list of hosts cannot be read, no URL is refused, and webhooks are held instead. */
export function readUrlGuard(env: Env): UrlGuard {
  const isLocal = readLocal(env) !== undefined;
  try {
    const hosts = readAllowedHosts(env);
    return (url) => (isLocal && isLoopback(url) ? undefined : findUrlProblem(url, hosts));
  } catch {
    return () => undefined;
  }
}

/** While the list cannot be read, every event is made. */
export function wantedOutcomes(env: Env): readonly OutcomeType[] {
  try {
    return readOutcomeTypes(env);
  } catch {
    return OUTCOME_TYPES;
  }
}

/** With commas between, or as a list. A name may end in `*`. */
function readOutcomeTypes(env: Env): OutcomeType[] {
  const names = (readText(env, "OUTCOME_TYPES") ?? "*").toLowerCase().match(/[^\s,"'[\]]+/g) ?? [];
  return names.flatMap((name) => {
    const types = OUTCOME_TYPES.filter((type) =>
      name.endsWith("*") ? type.startsWith(name.slice(0, -1)) : type === name,
    );
    if (types.length > 0) return types;
    throw new InvalidInput("OUTCOME_TYPES", `${quote(name)} is no event; use ${OUTCOME_TYPES.join(", ")}`);
  });
}

function readLocal(env: Env): LocalSettings | undefined {
  const inboxUrl = readText(env, "DUEBELL_INBOX_URL");
  return inboxUrl ? { inboxUrl, real: readText(env, "DUEBELL_REAL_CHANNELS")?.split(",") ?? [] } : undefined;
}

export function schedulerEnabled(env: Env): boolean {
  return readText(env, "SCHEDULER_ENABLED")?.toLowerCase() === "true";
}

/** The Vite plugin cannot bind variables, so it leaves its settings under this global. They then hold for any `env`. */
const VITE_SETTINGS = Symbol.for("duebell.settings");

/**
 * A variable as text, whichever TOML type it was written in. Blank counts as unset.
 * @throws InvalidInput if it is a secret that cannot be read.
 */
export function readText(env: Env, name: string): string | undefined {
  const value: unknown = Reflect.get(globalThis, VITE_SETTINGS)?.[name] ?? Reflect.get(env, name) ?? "";
  const isList = name === "ALERT_CHANNELS" && Array.isArray(value);
  if (isSecretName(name) && !isList) return secretText(env, name, value).trim() || undefined;
  return (typeof value === "string" ? value : JSON.stringify(value)).trim() || undefined;
}

/** A secret that cannot be read counts as set. */
export function isSet(env: Env, name: string): boolean {
  try {
    return readText(env, name) !== undefined;
  } catch {
    return true;
  }
}

function readChoice<const Choice extends string>(env: Env, name: string, choices: [Choice, ...Choice[]]): Choice {
  const text = readText(env, name)?.toLowerCase() ?? choices[0];
  const choice = choices.find((candidate) => candidate === text);
  if (!choice) throw new InvalidInput(name, `must be ${choices.join(" or ")}`);
  return choice;
}

function readInteger(env: Env, name: string, fallback: number, most: number, least = 1): number {
  const value = Number(readText(env, name) ?? fallback);
  if (!Number.isInteger(value) || value < least || value > most) {
    throw new InvalidInput(name, `must be a whole number from ${least} to ${most}`);
  }
  return value;
}

function readPollInterval(env: Env, plan: "paid" | "free"): number | undefined {
  const name = "POLL_INTERVAL_MS";
  if (!readText(env, name)) return undefined;
  if (plan === "free")
    throw new InvalidInput(name, "needs the Paid plan, since each poll is one of the 50 calls that Free allows");
  return readInteger(env, name, 0, MINUTE, 500);
}

function readMaxWait(env: Env): number {
  const ms = parseDuration(readText(env, "MAX_WAIT") ?? "24h", "MAX_WAIT");
  if (ms < MINUTE) throw new InvalidInput("MAX_WAIT", "must be 1m or more, since ticks are a minute apart");
  return ms;
}

function readUrl(env: Env, name: string): string | undefined {
  const text = readText(env, name);
  if (text && !(/^https?:\/\//i.test(text) && URL.canParse(text))) {
    throw new InvalidInput(name, "must be a URL that starts with https:// or http://");
  }
  return text?.replace(/\/+$/, "");
}

/** What a route is added to, to make a link. */
export function readPublicUrl(env: Env, placement: Placement): string | undefined {
  const url = readUrl(env, "PUBLIC_URL");
  if (url && /[?#\s]/.test(url)) throw new InvalidInput("PUBLIC_URL", "may have a path, but no space, ? or #");
  return url && withBasePath(url, placement);
}

function readAllowedHosts(env: Env): string[] | undefined {
  const name = "WEBHOOK_ALLOWED_HOSTS";
  return readText(env, name)
    ?.split(/[\s,]+/)
    .filter(Boolean)
    .map((host) => {
      const url = /^(\[[\da-fA-F:.]+\]|[\p{L}\p{M}\p{N}._-]+)(:\d+)?$/u.exec(host);
      if (!url || !URL.canParse(`http://${host}`)) {
        throw new InvalidInput(
          name,
          "must list bare host names without quotes, such as hooks.example.com,localhost:8080",
        );
      }
      return new URL(`http://${host}`).hostname + (url[2] ?? "");
    });
}

function readList(env: Env, name: string): unknown[] {
  const text = readText(env, name) ?? "[]";
  try {
    const list: unknown = JSON.parse(text);
    if (Array.isArray(list) && list.length <= 20) return list;
  } catch {
    // Refused below, in words that do not echo the value.
  }
  throw new InvalidInput(
    name,
    'must be a JSON array of up to 20 destinations, such as [{"type":"slack","channel":"C0123"}]',
  );
}
