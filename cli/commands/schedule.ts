import type { Command } from "../command.ts";
import { EXIT, Failure } from "../exit.ts";
import { asFields, asNumber, type Flags } from "../flags.ts";
import { table, toSeconds } from "../table.ts";

const COLUMNS = [
  "id",
  "body",
  "recurrence",
  "timezone",
  "priority",
  "tag",
  "user-id",
  "tenant",
  "topic",
  "digest",
  "backoff",
  "on-expiry",
] as const;

export const send: Command = {
  usage: "<title>",
  summary: "Queue a notification, for now or for --at",
  arity: [1, 1],
  flags: ["email", "slack", "webhook", "destination", "at", "expires-after-ms", "data", ...COLUMNS],
  async run(api, [title], flags) {
    const { at, data } = flags;
    const channels = channelsOf(flags);
    if (channels.length === 0) throw new Failure(EXIT.usage, "say where to send it: --email, --slack or --webhook");

    const fields = JSON.stringify({
      title,
      channels,
      next_fire_at: asNumber(at),
      expires_after_ms: asNumber(flags["expires-after-ms"]),
      ...asFields(flags, COLUMNS),
    });
    const json = await api.post<{ id: string; created: boolean; already_delivered?: true; next_fire_at: string }>(
      "/v1/notifications",
      data === undefined ? fields : withData(fields, data),
    );
    const line = json.created
      ? `Queued ${json.id} for ${toSeconds(json.next_fire_at)}.`
      : `${json.id} ${json.already_delivered ? "has been delivered already, and is not sent again" : "exists already, and was left as it is"}.`;
    return { json, text: [[line]] };
  },
};

export function channelsOf({ email = [], slack = [], webhook = [], destination = [] }: Flags): unknown[] {
  return [
    ...email.map((to) => ({ type: "email", to })),
    ...slack.map((channel) => ({ type: "slack", channel })),
    ...webhook.map((url) => ({ type: "webhook", url })),
    ...destination.map((json) =>
      parseFlag(json, "destination", '{"type":"email","to":"ada@example.com","fallback":"5m"}'),
    ),
  ];
}

/** `data` goes in as it was typed: parsing it would round large integers. */
function withData(fields: string, data: string): string {
  parseFlag(data, "data", '{"booking":42}');
  return `${fields.slice(0, -1)},"data":${data}}`;
}

function parseFlag(json: string, flag: string, example: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    throw new Failure(EXIT.usage, `--${flag} must be JSON, such as '${example}'`);
  }
}

export const preview: Command = {
  usage: "<recurrence>",
  summary: "When a cron, interval or RRULE would fire, from now or from --at",
  arity: [1, 1],
  flags: ["timezone", "at", "count"],
  async run(api, [recurrence], { timezone, at, count }) {
    const request = { recurrence, timezone, next_fire_at: asNumber(at), count: asNumber(count) };
    const json = await api.post<{ occurrences: string[] }>("/v1/preview", request);
    const timeZone = timezone ?? "UTC";
    const local = localFormat(timeZone);
    const rows = json.occurrences.map((iso) => [toSeconds(iso), local?.format(new Date(iso))]);
    return { json, text: [rows.length > 0 ? table(["OCCURRENCE", `IN ${timeZone}`], rows) : ["It would never fire."]] };
  },
};

/** Undefined for a zone, or a spelling of one, that the Worker knows and this machine does not. */
function localFormat(timeZone: string): Intl.DateTimeFormat | undefined {
  try {
    return new Intl.DateTimeFormat("en-GB", { timeZone, dateStyle: "full", timeStyle: "short" });
  } catch {
    return undefined;
  }
}
