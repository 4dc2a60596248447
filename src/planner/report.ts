// Tells of a decision: to operators in delivery records, to the app in outcome events, and to on-call in log lines.

import { eventKey } from "../notification/delivery-key.ts";
import { isOwnRow } from "../notification/own-rows.ts";
import { notificationId } from "../notification/row.ts";
import { NOT_NEEDED } from "../notification/send.ts";
import { isTime } from "../notification/stored-values.ts";
import type { EventChannels } from "../outcomes/event.ts";
import { describeError, type Log } from "../runtime/log.ts";
import { toIso } from "../schedule/time.ts";
import { fieldsOf, fieldsOfRow, subjectOf, withItems } from "../sends/subject.ts";
import type { Tally } from "../sends/tally.ts";
import type { OutcomeRow } from "../store/events.ts";
import type { DeliveryRecord } from "../store/records.ts";
import type { DueRow } from "./occurrence.ts";
import type { Planned, Writing } from "./sql/planned.ts";
import { type Decision, deadStateOf } from "./state.ts";

export function recordsOf(row: DueRow, { records }: Decision, { token, now }: Writing): DeliveryRecord[] {
  // A row may be refused for a time that is not one.
  const inHand = isTime(row.occurrence_at) ? row.occurrence_at : now;
  return records.flatMap(({ outcome, code, detail, destination, occurrence_at = inHand }) => {
    const what = {
      outcome,
      error_code: code,
      error: detail && describeError(detail),
      attempt: token,
      attempted_at: now,
    };
    return withItems({ ...subjectOf(row, destination), occurrence_at, ...what }, row.items);
  });
}

/** One event for the row or, if it is a digest, one for each of its items. */
export function eventsOf(row: DueRow, { event }: Decision, channelsOf: EventChannels, { token, now }: Writing) {
  const channels = event ? channelsOf(event.type) : [];
  if (!event || channels.length === 0) return [];
  const { fates, ...what } = event;
  return (row.items ?? [row]).map(async (item): Promise<OutcomeRow> => {
    const about = { ...row, ...item };
    const { id, untimed, tag, user_id, tenant } = about;
    const notification_id = notificationId(about);
    const occurrence_at = isTime(about.occurrence_at) ? about.occurrence_at : Math.floor(about.next_fire_at);
    // A delivered notification that is inserted again ends as delivered again, so that key depends only on what
    // de-duplication does. Any other outcome can really happen twice, and each time has a key of its own.
    const reached = fates.flatMap((fate) => (fate.outcome === "delivered" ? fate.id : [])).sort();
    const key = await (what.type === "notification.delivered"
      ? eventKey(notification_id, untimed ? 0 : occurrence_at, ...reached)
      : eventKey(id, token));
    const head = { ...what, key, notification_id, occurrence_at: toIso(occurrence_at), tag, user_id, tenant };
    return { about: id, head, occurrence_at, fates, channels, at: now };
  });
}

/** Call it before the decision is written. Occurrences that collapse leave no other trace, so a crash must not lose it. */
export function logCollapse({ row, decision: { collapsedUntil } }: Planned, log: Log): void {
  if (collapsedUntil === undefined) return;
  const times = { occurrence_at: toIso(row.occurrence_at), until: toIso(collapsedUntil) };
  log.write("occurrences.collapsed", { ...fieldsOfRow(subjectOf(row)), ...times });
}

/** Call it once the decision has been written. */
export function logDecision({ row, sends, decision }: Planned, log: Log, tally: Tally): void {
  const { records, failures = [], state } = decision;
  const subject = subjectOf(row);
  const isCounted = !isOwnRow(row);
  const dead = deadStateOf(decision);
  tally.planned += 1;
  // The sender counts the occurrences that it tries.
  const isByRule = dead || records.length > 0 || state === null || state.wait_reason === "window";
  if (isByRule && sends.every(({ ended_at }) => ended_at === null)) tally.countOccurrence(subject);

  // Before a row's first send, a marker can only have come from an earlier row of the same id.
  for (const destination of row.has_begun ? [] : row.destinations.filter(({ id }) => id in row.markers))
    log.write("delivery.deduplicated", fieldsOf(subjectOf(row, destination)));

  for (const { destination, code, isTenantsOwn } of failures) {
    if (isCounted) tally.countFailure(code, isTenantsOwn);
    log.write("delivery.failed", { ...fieldsOf(subjectOf(row, destination)), error_code: code });
  }

  // A fallback that is not needed is the normal case.
  const occurrence = () => ({ ...fieldsOfRow(subject), occurrence_at: toIso(row.occurrence_at) });
  for (const { code } of records.filter(({ outcome, code }) => outcome === "skipped" && code !== NOT_NEEDED))
    log.write("occurrence.skipped", { ...occurrence(), reason: code });

  if (!dead) return;
  const failed = (decision.leftover ?? decision).sends.find((send) => send.state === "failed");
  const cause = row.destinations.find(({ id }) => id === failed?.destination_id) ?? row.destinations[0];
  // A row that dies with no failed send, such as an invalid one, counts against health as a failure does.
  if (isCounted && !failed && !dead.tenants_own) tally.countAgainstHealth(dead.error_code);
  tally.dead_lettered += Number(isCounted);
  const why = { error_code: dead.error_code ?? "", reason: dead.dead_reason ?? "" };
  log.write("notification.dead_lettered", { ...fieldsOf(subjectOf(row, cause)), ...why });
}
