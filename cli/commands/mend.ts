// The commands that change a notification, or all that have a label.

import type { Command } from "../command.ts";
import { EXIT, Failure } from "../exit.ts";
import { asFields, asNumber, type Flags } from "../flags.ts";
import { toSeconds } from "../table.ts";
import { channelsOf } from "./schedule.ts";
import { pathOf } from "./show.ts";

type Stored = { id: string; next_fire_at: string | null; occurrence_at: string | null; channels: Entry[] };
type Entry = Record<string, unknown>;

const ALL = "/v1/notifications";
const ADDRESS_FIELDS = ["to", "cc", "bcc", "channel", "url"];
const LABELS = ["tag", "user-id", "tenant"] as const;
const BY_ID_OR_LABEL = {
  usage: "<id> | --tag, --user-id or --tenant",
  arity: [0, 1],
  flags: LABELS,
} satisfies Partial<Command>;

export const cancel: Command = {
  ...BY_ID_OR_LABEL,
  summary: "Delete notifications, so that nothing more of them is sent",
  async run(api, [id], flags) {
    const labels = labelsOf("cancel", id, flags);
    const json = await api.delete<{ deleted: number }>(id === undefined ? ALL : pathOf(id), labels);
    return { json, ...counted(json.deleted, "cancelled") };
  },
};

export const pause = pauseCommand("pause", "Keep notifications from being sent until they are resumed");
export const resume = pauseCommand("resume", "Let paused notifications be sent again");

function pauseCommand(verb: "pause" | "resume", summary: string): Command {
  return {
    ...BY_ID_OR_LABEL,
    summary,
    async run(api, [id], flags) {
      const labels = labelsOf(verb, id, flags);
      const path = id === undefined ? ALL : pathOf(id);
      const json = await api.patch<{ matched?: number }>(path, { paused: verb === "pause" }, labels);
      return { json, ...counted(json.matched ?? 1, `${verb}d`) };
    },
  };
}

export const sendNow: Command = {
  usage: "<id>",
  summary: "Send a notification that waits for its time, or for a retry, now",
  arity: [1, 1],
  flags: [],
  async run(api, [id = ""]) {
    const json = await api.post<Stored>(`${pathOf(id)}/send`);
    return { json, text: [[`${json.id} is due now. See duebell show for the outcome.`]] };
  },
};

export const edit: Command = {
  usage: "<id>",
  summary: "Change a notification's destinations or its time",
  arity: [1, 1],
  flags: ["email", "slack", "webhook", "destination", "to", "all", "at", "replay", "yes"],
  async run(api, [id = ""], flags) {
    const given = channelsOf(flags) as Entry[];
    if (given.length === 0 && flags.at === undefined) {
      throw new Failure(EXIT.usage, "say what to change: --email, --slack, --webhook, --destination or --at");
    }
    const stored = await api.get<Stored>(pathOf(id));
    // A time replays a dead letter, and starts a new occurrence of anything else. So each must be meant.
    const isDead = stored.next_fire_at === null;
    if (flags.replay && !isDead) throw new Failure(EXIT.failed, `${id} is no dead letter, so leave out --replay`);
    if (isDead && flags.at !== undefined && !flags.replay) {
      throw new Failure(EXIT.failed, `${id} is a dead letter; add --replay to send it at that time`);
    }
    if (!isDead && flags.at !== undefined && stored.occurrence_at !== null && !flags.yes) {
      const effect = "a new time sends it to every destination, also to one that has had it";
      throw new Failure(EXIT.failed, `${id} is under way, and ${effect}. Add --yes if you mean that, or see send-now`);
    }
    const changes = {
      channels: given.length > 0 ? mended(stored.channels, given, flags) : undefined,
      next_fire_at: asNumber(flags.at),
    };
    const json = await api.patch<Stored>(pathOf(id), changes);
    if (json.next_fire_at !== null)
      return { json, text: [[`Saved. ${id} is due at ${toSeconds(json.next_fire_at)}.`]] };
    if (flags.replay) await api.post("/v1/dead-letters/replay", { ids: [json.id] });
    return {
      json,
      text: [[flags.replay ? "Saved and replayed." : "Saved. It stays a dead letter until you replay it."]],
    };
  },
};

/** Unless all are to be replaced, the one that is meant keeps whatever is not given, such as its HTML or its secret. */
function mended(stored: Entry[], given: Entry[], { to, all }: Flags): Entry[] {
  if (all) return given;
  const addresses = stored.flatMap((entry) =>
    ADDRESS_FIELDS.flatMap((field) => [entry?.[field] ?? []].flat().map((address) => ({ entry, field, address }))),
  );
  const meant = addresses.filter(({ address }) => to === undefined || address === to);
  const [{ entry: old, field } = {}] = meant;
  const [replacement] = given;
  if (!old || !field || !replacement || meant.length + given.length > 2 || (to === undefined && stored.length > 1)) {
    const cure = "name it by --to, spelled as duebell show has it; or give the whole new list, with --all";
    throw new Failure(EXIT.usage, `say which one destination or recipient to change: ${cure}`);
  }
  if (old.type !== replacement.type && addresses.filter(({ entry }) => entry === old).length > 1) {
    throw new Failure(EXIT.usage, "that e-mail has other recipients, so give another --email in its place");
  }
  const { to: recipient, ...rest } = replacement;
  const list = old[field];
  const recipients = Array.isArray(list)
    ? list.flatMap((one) => (one === meant[0]?.address ? recipient : one))
    : recipient;
  const entry =
    old.type === replacement.type
      ? { ...old, ...rest, ...(recipient !== undefined && { [field]: recipients }) }
      : replacement;
  return stored.map((one) => (one === old ? entry : one));
}

export const resend: Command = {
  usage: "<id>",
  summary: "Send a kept copy again, under a new delivery key",
  arity: [1, 1],
  flags: ["to", "occurrence-at"],
  async run(api, [id = ""], flags) {
    const which = { destination: flags.to, occurrence_at: asNumber(flags["occurrence-at"]) };
    const json = await api.post<Stored>(`${pathOf(id)}/resend`, which);
    return { json, text: [[`Queued again as ${json.id}.`]] };
  },
};

function labelsOf(verb: string, id: string | undefined, flags: Flags): Record<string, string> {
  const labels = asFields(flags, LABELS);
  if (Object.keys(labels).length > 0 ? id === undefined : id) return labels;
  throw new Failure(EXIT.usage, `say what to ${verb}: either an id, or --tag, --user-id or --tenant`);
}

function counted(count: number, done: string) {
  return {
    code: count > 0 ? EXIT.ok : EXIT.failed,
    text: [[`${count} notification${count === 1 ? "" : "s"} ${done}.`]],
  };
}
