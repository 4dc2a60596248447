import type { AnswerOf } from "../api.ts";
import { plainCommand } from "../plain.ts";
import { capped, nextPageHint, shorten, table, toSeconds } from "../table.ts";

export const waiting = plainCommand("waiting", {
  show({ lines, notifications, next_cursor }, flags) {
    const nothing = `Nothing waits ${flags.lane === undefined ? "for a lane" : `on ${flags.lane}`}.`;
    return {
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
});

export function statusTable(statuses: AnswerOf<"waiting">["notifications"]): string[] {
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
