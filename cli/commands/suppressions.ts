import type { Command } from "../command.ts";
import { EXIT } from "../exit.ts";
import { asFields, asNumber } from "../flags.ts";
import { nextPageHint, table, toSeconds } from "../table.ts";

type Suppression = Record<"channel" | "address" | "topic" | "tenant" | "reason" | "created_at", string> & {
  expires_at: string | null;
};

const PATH = "/v1/suppressions";

export const suppressions: Command = {
  usage: "[<address>]",
  summary: "List the recipients who are not sent to",
  arity: [0, 1],
  flags: ["tenant", "limit", "cursor"],
  async run(api, [address], flags) {
    const query = { limit: "25", ...(address && { address }), ...asFields(flags, ["tenant", "limit", "cursor"]) };
    const json = await api.get<{ suppressions: Suppression[]; next_cursor: string | null }>(PATH, query);
    const more = nextPageHint(json.next_cursor);
    return {
      json,
      text: [json.suppressions.length > 0 ? suppressionTable(json.suppressions) : ["No suppressions."], more],
    };
  },
};

export const suppress: Command = {
  usage: "<address>",
  summary: "Stop sends to a recipient",
  arity: [1, 1],
  flags: ["channel", "topic", "tenant", "reason", "expires-at"],
  async run(api, [address], flags) {
    const request = {
      address,
      ...asFields(flags, ["channel", "topic", "tenant", "reason"]),
      expires_at: asNumber(flags["expires-at"]),
    };
    const json = await api.post<Suppression>(PATH, request);
    return { json, text: [suppressionTable([json])] };
  },
};

export const unsuppress: Command = {
  usage: "<address>",
  summary: "Lift a manual suppression, or one that has the given --reason",
  arity: [1, 1],
  flags: ["channel", "topic", "tenant", "reason"],
  async run(api, [address = ""], flags) {
    const json = await api.delete<{ deleted: number }>(PATH, {
      address,
      ...asFields(flags, ["channel", "topic", "tenant", "reason"]),
    });
    const missing = `There is none with that address, channel, topic and tenant whose --reason is ${flags.reason ?? "manual"}. See duebell suppressions <address>.`;
    return { json, code: json.deleted > 0 ? EXIT.ok : EXIT.failed, text: [[json.deleted > 0 ? "Lifted." : missing]] };
  },
};

function suppressionTable(rows: Suppression[]): string[] {
  return table(
    ["ADDRESS", "CHANNEL", "TOPIC", "TENANT", "REASON", "SINCE", "UNTIL"],
    rows.map((row) => [
      row.address,
      row.channel,
      row.topic || "(everything)",
      row.tenant || "(all)",
      row.reason,
      toSeconds(row.created_at),
      toSeconds(row.expires_at),
    ]),
  );
}
