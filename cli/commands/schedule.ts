import type { Command } from "../command.ts";
import { EXIT, Failure } from "../exit.ts";
import { asFields, asNumber, type Flags, readJson } from "../flags.ts";
import { plainCommand } from "../plain.ts";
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
  operations: ["schedule"],
  usage: "<title>",
  summary: "Queue a notification, for now or for --at",
  arity: [1, 1],
  flags: ["email", "slack", "webhook", "destination", "at", "expires-after-ms", "data", ...COLUMNS],
  async run(api, [title], flags) {
    const { at, data } = flags;
    const channels = channelsOf(flags);
    if (channels.length === 0) throw new Failure(EXIT.usage, "say where to send it: --email, --slack or --webhook");

    const json = await api.call("schedule", {
      title,
      channels,
      next_fire_at: asNumber(at),
      expires_after_ms: asNumber(flags["expires-after-ms"]),
      data: data === undefined ? data : readJson(data, "data", '{"booking":42}'),
      ...asFields(flags, COLUMNS),
    });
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
      JSON.parse(readJson(json, "destination", '{"type":"email","to":"ada@example.com","fallback":"5m"}').text),
    ),
  ];
}

export const preview = plainCommand("preview", {
  argument: "recurrence",
  renamed: { next_fire_at: "at" },
  show({ occurrences }, { timezone = "UTC" }) {
    const local = localFormat(timezone);
    const rows = occurrences.map((iso) => [toSeconds(iso), local?.format(new Date(iso))]);
    return { text: [rows.length > 0 ? table(["OCCURRENCE", `IN ${timezone}`], rows) : ["It would never fire."]] };
  },
});

/** Undefined for a zone, or a spelling of one, that the Worker knows and this machine does not. */
function localFormat(timeZone: string): Intl.DateTimeFormat | undefined {
  try {
    return new Intl.DateTimeFormat("en-GB", { timeZone, dateStyle: "full", timeStyle: "short" });
  } catch {
    return undefined;
  }
}
