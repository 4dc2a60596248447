import type { ClaimedRow } from "../../notification/row.ts";

/** One crash is usually a deploy. A row that was in hand at two is tried apart from the others like it. */
const TAKEOVERS_BEFORE_TRIAL = 2;
/** One more than a newly arrived killer can pin on a bystander before it becomes a suspect itself. */
const STRIKES_ALLOWED = 3;

export function isSuspect(row: ClaimedRow): boolean {
  return row.takeovers >= TAKEOVERS_BEFORE_TRIAL;
}

export function isConvicted(row: ClaimedRow): boolean {
  return row.strikes >= STRIKES_ALLOWED;
}

/** Takes the least suspected row from the list, so that the innocent get through before the run is killed again. */
export function takeNextSuspect(suspects: ClaimedRow[]): ClaimedRow | undefined {
  return suspects.sort((a, b) => a.strikes - b.strikes).shift();
}
