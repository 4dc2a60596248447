import { DEAD_REASONS } from "../../drizzle/notifications.ts";
import type { DeadLetterChoice } from "../operations/input/dead-letter-filter.ts";
import type { DeadLetterFilter } from "../store/notifications/dead-letter-filter.ts";
import { isTenant } from "../store/notifications/search.ts";
import { type ConsoleContext, integerQuery, Refusal } from "./context.ts";

/** Some dead letters, as the console's addresses name them. */
export interface Selection
  extends Pick<DeadLetterFilter, "reason" | "error_code" | "lane" | "receiver" | "tenant" | "until" | "updated_until"> {
  id?: string;
  skip_expired?: 1;
  /** Discarding a cause also takes those that have another. */
  with_other_cause?: 1;
}

export function readSelection(c: ConsoleContext): Selection {
  const query = c.req.query();
  const reason = DEAD_REASONS.find((known) => known === query.reason);
  if (reason !== query.reason) {
    throw new Refusal(400, "That URL is not valid", `\`reason\` must be one of ${DEAD_REASONS.join(", ")}.`);
  }
  const { id, error_code, lane, receiver } = query;
  const flag = (name: string) => (integerQuery(c, name) ? 1 : undefined);
  return {
    id,
    reason,
    error_code,
    lane,
    receiver,
    tenant: c.var.tenant,
    until: integerQuery(c, "until"),
    updated_until: integerQuery(c, "updated_until"),
    skip_expired: flag("skip_expired"),
    with_other_cause: flag("with_other_cause"),
  };
}

/** An empty field means every tenant. Spaces around a name are an accident of pasting, unless a tenant has them. */
export async function readTenant(c: ConsoleContext): Promise<string | undefined> {
  const typed = c.req.query("tenant") ?? "";
  const isMeant = typed === typed.trim() || (await c.var.db.run(isTenant(typed)));
  return (isMeant ? typed : typed.trim()) || undefined;
}

export function isNarrowed({ id, reason, lane, tenant }: Selection): boolean {
  return (id ?? reason ?? lane ?? tenant) !== undefined;
}

export function filterFor(
  { id, skip_expired, with_other_cause: _, ...rest }: Selection,
  now: number,
): DeadLetterFilter {
  return { ...rest, ids: id === undefined ? undefined : [id], unexpiredAt: skip_expired && now };
}

/** Discarding one cause must not lose what is owed to a destination that failed for another. */
export function filterToDiscard(selection: Selection, now: number): DeadLetterFilter {
  return { ...filterFor(selection, now), aloneInCause: !selection.with_other_cause };
}

/** The same dead letters, as the operations `replay` and `discard` take them. */
export function toChoice({ id, skip_expired: _, with_other_cause: __, ...filter }: Selection): DeadLetterChoice {
  const given = Object.entries({ ...filter, ids: id === undefined ? id : [id] });
  return Object.fromEntries(given.filter(([, value]) => value !== undefined));
}
