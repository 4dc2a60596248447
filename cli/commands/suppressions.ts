import type { AnswerOf } from "../api.ts";
import { EXIT } from "../exit.ts";
import { plainCommand } from "../plain.ts";
import { nextPageHint, table, toSeconds } from "../table.ts";

export const suppressions = plainCommand("suppressions", {
  argument: "address",
  show: ({ suppressions, next_cursor }) => ({
    text: [suppressions.length > 0 ? suppressionTable(suppressions) : ["No suppressions."], nextPageHint(next_cursor)],
  }),
});

export const suppress = plainCommand("suppress", {
  argument: "address",
  show: (saved) => ({ text: [suppressionTable([saved])] }),
});

export const unsuppress = plainCommand("unsuppress", {
  argument: "address",
  show({ deleted }, { reason = "manual" }) {
    const missing = `There is none with that address, channel, topic and tenant whose --reason is ${reason}. See duebell suppressions <address>.`;
    return { code: deleted ? EXIT.ok : EXIT.failed, text: [[deleted ? "Lifted." : missing]] };
  },
});

function suppressionTable(rows: AnswerOf<"suppress">[]): string[] {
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
