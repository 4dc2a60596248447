import { DEAD_REASONS } from "../../drizzle/notifications.ts";
import type { DeadLetterFilter } from "../store/notifications/dead-letters.ts";
import { type ConsoleContext, integerQuery, Refusal } from "./context.ts";

/** One dead letter or one cause, as the console's addresses name it. */
export type Selection = { id?: string } & Pick<DeadLetterFilter, "reason" | "error_code" | "until">;

export function readSelection(c: ConsoleContext): Selection {
  const query = c.req.query();
  const reason = DEAD_REASONS.find((known) => known === query.reason);
  if (reason !== query.reason) {
    throw new Refusal(400, "That address is not valid", `\`reason\` must be one of ${DEAD_REASONS.join(", ")}.`);
  }
  return { id: query.id, reason, error_code: query.error_code, until: integerQuery(c, "until") };
}

export function filterFor({ id, ...cause }: Selection): DeadLetterFilter {
  return id === undefined ? cause : { ...cause, ids: [id] };
}
