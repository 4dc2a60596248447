import type { Command } from "../command.ts";
import { asFields } from "../flags.ts";
import { capped, nextPageHint, shorten, table, toSeconds } from "../table.ts";

export type Status = Record<"id" | "title" | "state", string> &
  Record<"lane" | "error_code" | "due_at" | "next_attempt_at", string | null>;

interface WaitingPage {
  lines: (Pick<Status, "state" | "lane" | "error_code" | "due_at"> & { count: number })[];
  notifications: Status[];
  next_cursor: string | null;
}

const FLAGS = ["lane", "tenant", "limit", "cursor"] as const;

export const waiting: Command = {
  usage: "",
  summary: "What waits for a lane, on which, and since when",
  arity: [0, 0],
  flags: [...FLAGS],
  async run(api, _, flags) {
    const json = await api.get<WaitingPage>("/v1/waiting", { limit: "25", ...asFields(flags, FLAGS) });
    const { lines, notifications, next_cursor } = json;
    const nothing = `Nothing waits ${flags.lane === undefined ? "for a lane" : `on ${flags.lane}`}.`;
    return {
      json,
      text: [
        table(
          ["LANE", "STATE", "ROWS", "NEXT WAS DUE", "ERROR"],
          lines.map((line) => [line.lane, line.state, capped(line.count), toSeconds(line.due_at), line.error_code]),
        ),
        notifications.length > 0 ? statusTable(notifications) : [nothing],
        nextPageHint(next_cursor),
      ],
    };
  },
};

export function statusTable(statuses: Status[]): string[] {
  return table(
    ["ID", "STATE", "LANE", "ERROR", "DUE", "NEXT ATTEMPT", "TITLE"],
    statuses.map((row) => [
      row.id,
      row.state,
      row.lane,
      row.error_code,
      toSeconds(row.due_at),
      toSeconds(row.next_attempt_at),
      shorten(row.title),
    ]),
  );
}
