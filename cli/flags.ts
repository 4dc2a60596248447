import { InvalidInput } from "../src/input/invalid-input.ts";
import { JsonText } from "../src/notification/written-data.ts";
import { kindOf, layoutOf } from "../src/operations/fields.ts";
import { ENTRIES } from "../src/operations/list.ts";
import { EXIT, Failure } from "./exit.ts";

const toggle = (help: string) => ({ type: "boolean", help }) as const;
const text = (value: string, help: string) => ({ type: "string", value, help }) as const;
const list = (value: string, help: string) => ({ ...text(value, `${help}. May be repeated`), multiple: true }) as const;

/** The flags that have words of their own in the help. */
const DESCRIBED = {
  url: text("url", "The Worker's address. By default, DUEBELL_URL"),
  token: text("token", "Its API_TOKEN. By default, DUEBELL_TOKEN"),
  json: toggle("Print JSON, for scripts"),
  help: { ...toggle("List a command's flags"), short: "h" },
  version: toggle("Print duebell's version"),

  config: text("file", "The wrangler configuration. By default, the one in this folder"),
  yes: { ...toggle("Make the change without asking"), short: "y" },
  share: text("binding", "Keep duebell's tables in the database that has this binding"),
  "own-worker": toggle("Give duebell a small Worker of its own, and leave yours as it is"),
  "table-prefix": text("prefix", "Goes before the names of duebell's tables, such as duebell_"),
  "base-path": text("path", "Goes before duebell's routes, such as /_duebell"),
  env: text("name", 'The wrangler environment: for init, the one that sends. --env="" is the top level'),
  "persist-to": text("folder", "Where the local database is, as for wrangler"),
  real: list("channel", "Send this channel, such as email or slack, to its real provider and not to the inbox"),
  port: text("number", "The Worker's port. By default 8787, or any that is free"),
  "inbox-port": text("number", "The inbox's port. By default 8025, or any that is free"),

  "error-code": text("code", "Such as timeout or http_500"),
  reason: text(
    "reason",
    "A dead letter's, such as exhausted or permanent; or a suppression's, such as manual or bounced",
  ),
  lane: text("lane", "Such as email, slack:C0123 or webhook:hooks.example.com"),
  tag: text("tag", "The notification's tag"),
  "user-id": text("id", "The notification's user_id"),
  tenant: text("tenant", "The customer on whose behalf it is sent"),
  "notification-id": text("id", "A notification, or a series with its leftovers"),
  since: text("time", "Dead at or after this: ISO 8601 with an offset, or epoch milliseconds"),
  until: text("time", "For dead letters, dead before this. For a series, the end of a range of occurrences"),
  causes: toggle("Count by cause, and suggest cures"),
  limit: text("number", "How many to list: 25 by default"),
  cursor: text("cursor", "Go on from the page that gave this"),
  all: toggle("Every dead letter; or for edit, every destination"),
  "skip-expired": toggle("Leave out those that are past their expires_after_ms"),
  "with-other-cause": toggle("Also those that have another cause than the one given"),
  "dry-run": toggle("Count the matches, and change nothing"),

  channel: text("type", "The recipient's channel. By default, email"),
  topic: text("topic", "The kind of message, such as newsletter"),
  "expires-at": text("time", "When the suppression ends. By default, never"),

  email: list("address", "Send to this mailbox"),
  slack: list("channel", "Send to the channel with this id"),
  webhook: list("url", "Send to this URL"),
  destination: list("json", "Send to this entry of channels, which can have any field, such as fallback"),
  digest: text("key", "Make it an item of a digest, which goes by the notification's time at the latest"),
  backoff: text("steps", "Its own retry steps, such as 5m,1h"),
  "expires-after-ms": text("number", "Do not send it if it is later than this"),
  "on-expiry": text("policy", "dead_letter or discard"),
  title: text("text", "Plain text: an e-mail's subject"),
  channels: text("json", "The list of destinations"),
  "next-fire-at": text("time", "When it is due: ISO 8601 or epoch milliseconds"),
  "if-updated-at": text("time", "Refuse the change unless this is still the row's updated_at"),
  id: text("id", "The notification's id"),
  body: text("text", "Plain text"),
  data: text("json", "Passed to webhooks"),
  priority: text("priority", "high, normal or low"),
  at: text("time", "ISO 8601 or epoch milliseconds. By default, now"),
  recurrence: text("rule", "A cron, an interval such as 'every 15m', or an RRULE"),
  timezone: text("zone", "An IANA name such as Europe/Paris. By default, UTC"),
  replay: toggle("Then send the dead letter again"),
  to: text("value", "For edit and resend, the one address that is meant. For an occurrence, its new time"),
  "occurrence-at": text(
    "time",
    `For resend, which copy: by default, the latest. For update, only "", which starts a new occurrence`,
  ),
  "ends-at": text("time", "A series has no occurrence after this"),
  "send-window": text("window", "The local hours in which it may be sent, such as 'mon-fri 09:00-17:00'"),
  "on-partial": text("policy", "What a series does if only some destinations accept: advance or retry"),
  paused: toggle("Keep it from being sent until it is resumed"),
  exceptions: text("json", "A series' skipped and moved occurrences, as a list"),
  "follow-ups": text("json", "Its follow-ups, as a list"),
  occurrence: text("time", "The local time of one occurrence, such as 2027-01-11T08:00"),
  from: text("time", "The start of a range of occurrences"),
  count: text("number", "How many occurrences: 10 by default"),
};

const KIND_NAMES = { text: "text", number: "number", time: "time", list: "json", object: "json", json: "json" };

const OF_FIELDS = ENTRIES.flatMap(([, definition]) => Object.entries(layoutOf(definition).fields)).map(
  ([field, schema]) => {
    const [kind, help] = [kindOf(schema), `The field ${field}`];
    return [toFlagName(field), kind === "flag" ? toggle(help) : text(KIND_NAMES[kind], help)];
  },
);

/** Every command's flags, as `parseArgs` takes them. Each command names those that it accepts. */
export const FLAGS: typeof DESCRIBED & Record<string, ReturnType<typeof toggle | typeof text>> = {
  ...Object.fromEntries(OF_FIELDS),
  ...DESCRIBED,
};

export type FlagName = keyof typeof DESCRIBED;

export type Flags = Record<string, unknown> & {
  [Name in FlagName]?: (typeof DESCRIBED)[Name] extends { multiple: true }
    ? string[]
    : (typeof DESCRIBED)[Name] extends { type: "string" }
      ? string
      : boolean;
};

export function toFlagName(name: string): string {
  return name.replace(/_|(?=[A-Z])/g, "-").toLowerCase();
}

export function readJson(json: string, flag: string, example?: string): JsonText {
  try {
    JSON.parse(json);
    return new JsonText(json);
  } catch {
    throw new Failure(EXIT.usage, `--${flag} must be JSON${example ? `, such as '${example}'` : ""}`);
  }
}

/** Those of these flags that were given, under the API's names for them. */
export function asFields(flags: Flags, names: readonly FlagName[]): Record<string, string> {
  const given = names.filter((name) => flags[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name.replaceAll("-", "_"), String(flags[name])]));
}

/** Anything but digits is passed on as it is, for the Worker to read or refuse. */
export function asNumber(value: string | undefined): number | string | undefined {
  return value !== undefined && /^\d+$/.test(value) ? Number(value) : value;
}

/** Checks a flag with the function that checks the option of the same meaning. */
export function readFlag(flags: Flags, name: "table-prefix" | "base-path", read: (value: string) => string) {
  const value = flags[name];
  try {
    return value === undefined ? undefined : read(value);
  } catch (error) {
    throw new Failure(EXIT.usage, InvalidInput.from(error, name).message.replace(/^\w+/, `--${name}`));
  }
}
