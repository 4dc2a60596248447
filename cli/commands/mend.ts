// The commands that change a notification, or all that have a label.

import { type AnswerOf, orNone } from "../api.ts";
import type { Command } from "../command.ts";
import { EXIT, Failure } from "../exit.ts";
import { asNumber, type Flags } from "../flags.ts";
import { plainCommand } from "../plain.ts";
import { toSeconds } from "../table.ts";
import { channelsOf } from "./schedule.ts";
import { noteOnPause } from "./tenants.ts";

type Entry = Record<string, unknown>;

const ADDRESS_FIELDS = ["to", "cc", "bcc", "channel", "url"];

export const cancel = countingCommand("cancel", "cancelled");
export const pause = countingCommand("pause", "paused");

const resumeRows = countingCommand("resume", "resumed");

export const resume: Command = {
  ...resumeRows,
  async run(api, args, flags) {
    const report = await resumeRows.run(api, args, flags);
    const [id] = args;
    const tenant = flags.tenant ?? (id && (await orNone(api.call("get", id)))?.tenant);
    return { ...report, text: [...report.text, await noteOnPause(api, tenant)] };
  },
};

function countingCommand(verb: "cancel" | "pause" | "resume", done: string): Command {
  return plainCommand(verb, {
    argument: "id",
    check(selector) {
      if (Object.keys(selector).length === 0)
        throw new Failure(EXIT.usage, `say what to ${verb}: an id, or --tag, --user-id or --tenant`);
    },
    show({ deleted, matched: count = deleted }) {
      return {
        code: count ? EXIT.ok : EXIT.failed,
        text: [[`${count} notification${count === 1 ? "" : "s"} ${done}.`]],
      };
    },
  });
}

export const sendNow = plainCommand("send", {
  show: ({ id }) => ({ text: [[`${id} is due now. See duebell show for the outcome.`]] }),
});

export const resend = plainCommand("resend", {
  renamed: { destination: "to" },
  show: ({ id, state }) => ({
    text: [
      [`Queued again as ${id}.`, ...(state === "paused" ? ["It waits, since its tenant has a standing pause."] : [])],
    ],
  }),
});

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
    const stored = await api.call("get", id);
    // A time replays a dead letter, and starts a new occurrence of anything else. So each must be meant.
    const isDead = stored.next_fire_at === null;
    if (flags.replay && !isDead) throw new Failure(EXIT.failed, `${id} is no dead letter, so leave out --replay`);
    if (isDead && flags.at !== undefined && !flags.replay) {
      throw new Failure(EXIT.failed, `${id} is a dead letter; add --replay to send it at that time`);
    }
    if (!isDead && flags.at !== undefined && stored.occurrence_at !== null && !isWaitingReplay(stored) && !flags.yes) {
      const effect = "a new time sends it to every destination, even those that have had it";
      throw new Failure(EXIT.failed, `${id} is under way, and ${effect}. Add --yes if you mean that, or see send-now`);
    }
    const json = await api.call("update", id, {
      channels: given.length > 0 ? mended(stored.channels as Entry[], given, flags) : undefined,
      next_fire_at: asNumber(flags.at) ?? (flags.replay ? Date.now() : undefined),
      if_updated_at: stored.updated_at,
    });
    const due = `Saved. ${id} is due at ${toSeconds(json.next_fire_at)}.`;
    const dead = flags.replay ? "Saved and replayed." : "Saved. It stays a dead letter until you replay it.";
    return { json, text: [[isDead && flags.at === undefined ? dead : due]] };
  },
};

/**
 * Of a row that is at an occurrence. The column `replayed` is private, so this goes by the time: the queue itself moves
 * that into the future only for a retry, which counts an error, or for an item that a digest has taken.
 */
function isWaitingReplay({ state, next_fire_at, error_count, digest_id }: AnswerOf<"get">): boolean {
  const isWaiting = state === "scheduled" || (state === "paused" && error_count === 0);
  return isWaiting && digest_id === null && Date.parse(next_fire_at ?? "") > Date.now();
}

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
