import { DEAD_REASONS } from "../../drizzle/notifications.ts";
import type { DeadLetterFilter } from "../store/notifications/dead-letter-filter.ts";
import { type ConsoleContext, integerQuery, Refusal } from "./context.ts";

/** One dead letter or one cause, as the console's addresses name it. */
export type Selection = { id?: string; skip_expired?: 1 } & Pick<
  DeadLetterFilter,
  "reason" | "error_code" | "lane" | "until"
>;

export function readSelection(c: ConsoleContext): Selection {
  const query = c.req.query();
  const reason = DEAD_REASONS.find((known) => known === query.reason);
  if (reason !== query.reason) {
    throw new Refusal(400, "That address is not valid", `\`reason\` must be one of ${DEAD_REASONS.join(", ")}.`);
  }
  const { id, error_code, lane } = query;
  const skip_expired = integerQuery(c, "skip_expired") ? 1 : undefined;
  return { id, reason, error_code, lane, until: integerQuery(c, "until"), skip_expired };
}

export function filterFor({ id, skip_expired, ...cause }: Selection, now: number): DeadLetterFilter {
  return { ...cause, ids: id === undefined ? undefined : [id], unexpiredAt: skip_expired && now };
}
