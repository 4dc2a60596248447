import { type AnswerOf, type Api, orNone } from "../api.ts";
import type { Command, Report } from "../command.ts";
import { EXIT, Failure } from "../exit.ts";
import { asFields, type Flags } from "../flags.ts";
import { align, nextPageHint, shorten, table, toSeconds } from "../table.ts";
import { deadLetterTable } from "./dead-letters.ts";
import { noteOnPause } from "./tenants.ts";
import { statusTable } from "./waiting.ts";

type Notification = AnswerOf<"get">;
type DeliveryPage = AnswerOf<"deliveries">;

export const show: Command = {
  operations: ["get", "history"],
  usage: "<id> | --user-id <id> | --tenant <tenant>",
  summary: "One notification, with its dead letters and delivery records; or all of one user's or tenant's",
  arity: [0, 1],
  flags: ["user-id", "tenant", "limit", "cursor"],
  async run(api, [id], flags) {
    const userId = flags["user-id"];
    if ([id, userId, flags.tenant].filter((one) => one !== undefined).length !== 1)
      throw new Failure(EXIT.usage, `usage: duebell show ${show.usage}`);
    if (flags.tenant !== undefined) return showTenant(api, flags);
    if (id === undefined) return showUser(api, userId ?? "", flags);
    if (id === "") throw new Failure(EXIT.usage, "the id is empty");
    const notification = await orNone(api.call("get", id));
    // A leftover's sends are recorded under its series.
    const recordedAs = notification?.parent_id ?? id;
    const [dead, { deliveries, next_cursor }] = await Promise.all([
      api.call("deadLetters", { notification_id: id, limit: 10 }),
      api.call("deliveries", { id: recordedAs, limit: 25, ...asFields(flags, ["limit", "cursor"]) }),
    ]);
    if (!notification && deliveries.length + dead.dead_letters.length === 0) {
      throw new Failure(EXIT.failed, `nothing is known of ${id}: it was never inserted, or its records were pruned`);
    }

    const records = table(
      ["ATTEMPTED AT", "OUTCOME", "CHANNEL", "DESTINATION", "ERROR", "DETAIL"],
      deliveries.map((row) => [
        toSeconds(row.attempted_at),
        row.outcome,
        row.channel,
        shorten(row.destination),
        row.error_code,
        row.error,
      ]),
    );
    return {
      json: { notification: notification ?? null, dead_letters: dead.dead_letters, deliveries, next_cursor },
      text: [
        notification ? describe(notification) : [`${id} is no longer in the queue: it was finished or deleted.`],
        await noteOnPause(api, notification?.tenant),
        notesOn(notification, deliveries),
        deadLetterTable(dead),
        dead.next_cursor ? ["It has more dead letters; see duebell dead --notification-id."] : [],
        records.length > 0 ? records : ["No send has been attempted."],
        next_cursor ? [`For older records, add --cursor ${next_cursor}`] : [],
      ],
    };
  },
};

async function showUser(api: Api, userId: string, flags: Flags): Promise<Report> {
  if (userId === "") throw new Failure(EXIT.usage, "the user's id is empty");
  const json = await api.call("history", userId, { limit: 25, ...asFields(flags, ["limit", "cursor"]) });
  const { notifications, deliveries, next_cursor } = json;
  if (notifications.length + deliveries.length === 0 && flags.cursor === undefined) {
    throw new Failure(
      EXIT.failed,
      `nothing is known of the user ${userId}: no row has that user_id, and no record does`,
    );
  }
  return { json, text: [statusTable(notifications), recordTable(deliveries), nextPageHint(next_cursor)] };
}

async function showTenant(api: Api, flags: Flags): Promise<Report> {
  const json = await api.call("deliveries", {
    limit: 25,
    ...asFields(flags, ["tenant", "limit", "cursor"]),
  });
  const records = json.deliveries.length > 0 ? recordTable(json.deliveries) : ["No send has been attempted."];
  const rest = "For what has not gone, give --tenant to duebell waiting and duebell dead.";
  return { json, text: [await noteOnPause(api, flags.tenant), records, nextPageHint(json.next_cursor), [rest]] };
}

function recordTable(deliveries: DeliveryPage["deliveries"]): string[] {
  return table(
    ["ATTEMPTED AT", "NOTIFICATION", "OUTCOME", "CHANNEL", "DESTINATION", "ERROR", "TITLE"],
    deliveries.map((row) => [
      toSeconds(row.attempted_at),
      row.notification_id,
      row.outcome,
      row.channel,
      shorten(row.destination),
      row.error_code,
      shorten(row.title),
    ]),
  );
}

/** What the columns do not say by themselves. */
function notesOn(notification: Notification | undefined, deliveries: DeliveryPage["deliveries"]): string[] {
  const digest = notification ? notification.digest_id : deliveries.find(({ digest_id }) => digest_id)?.digest_id;
  if (digest) return [`It is an item of the digest ${digest}; see duebell show ${digest}`];
  if (!notification?.next_fire_at) return [];
  const fallbacks = (notification.channels as ({ type?: string; fallback?: string } | null)[]).filter(
    (one) => one?.fallback,
  );
  return [
    ...(notification.digest
      ? [
          `It waits for the earliest item with the same digest, topic and destinations, and at most until ${notification.next_fire_at}.`,
        ]
      : []),
    ...fallbacks.map(
      (one) =>
        `Its ${one?.type} is a fallback: sent if the others fail for good, or none has accepted after ${one?.fallback}.`,
    ),
  ];
}

function describe(notification: Notification): string[] {
  const next_fire_at = notification.digest_id
    ? "with its digest"
    : (notification.next_fire_at ?? "never: it is a dead letter");
  const fields = { ...notification, next_fire_at };
  return align(
    Object.entries<unknown>(fields)
      .filter(([, value]) => value !== null)
      .map(([name, value]) => {
        const text = typeof value === "string" ? value : JSON.stringify(value);
        return [name, name === "body" || name === "data" ? shorten(text) : text];
      }),
  );
}
