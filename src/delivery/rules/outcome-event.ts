// Which transitions are outcomes, and what their events say.

import { eventKey } from "../../notification/delivery-key.ts";
import { isOwnRow } from "../../notification/own-rows.ts";
import { type ClaimedRow, deadStateOf, notificationId, type Transition } from "../../notification/row.ts";
import { isTime } from "../../notification/stored-values.ts";
import type { EventDestination, OutcomeEvent } from "../../outcomes/event.ts";
import { toIso } from "../../schedule/time.ts";
import type { Destination } from "../../sends/destinations.ts";
import type { DestinationFate, HoldEventRow, HoldNews, OutcomeRow } from "../../store/events.ts";
import { type Claim, claimOf } from "../../store/queue/claims.ts";
import type { Occurrence } from "./occurrence.ts";

export interface Outcome extends Pick<OutcomeEvent, "type" | "reason" | "error_code"> {
  fates: DestinationFate[];
}

export interface PendingOutcome extends Outcome {
  channels: EventDestination[];
  at: number;
}

/** Undefined if the occurrence goes on, or was never taken up. Events and alerts have no outcomes. */
export function outcomeOf(
  row: ClaimedRow,
  { state, leftover }: Transition,
  destinations: Destination[],
  occurrence?: Occurrence,
): Outcome | undefined {
  if (isOwnRow(row)) return undefined;
  const dead = deadStateOf({ state, leftover });
  const hasEnded = occurrence && !leftover && !state?.occurrence_at;
  if (!dead && !hasEnded) return undefined;

  const rule = occurrence?.discarded ? "expired" : occurrence?.prepared === "skipped" ? "prepare" : "suppressed";
  const unsent = dead ? { outcome: "failed", error_code: dead.error_code } : { outcome: "skipped", error_code: rule };
  const fates = destinations.map(({ id, type: channel, address }): DestinationFate => {
    const status = occurrence?.statuses.get(id);
    if (occurrence?.reached.has(id)) return { id, channel, address, outcome: "delivered", error_code: null };
    const isSettled = status?.kind === "failed" || (status?.kind === "skipped" && status.code);
    return isSettled
      ? { id, channel, address, outcome: status.kind, error_code: status.code ?? null }
      : { id, channel, address, ...unsent };
  });
  if (dead)
    return {
      type: "notification.dead_lettered",
      reason: dead.dead_reason ?? undefined,
      error_code: dead.error_code,
      fates,
    };

  // A leftover has only the destinations that its series did not reach, but it has the markers of the others.
  if (row.markers !== "[]" || fates.some(({ outcome }) => outcome === "delivered"))
    return { type: "notification.delivered", fates };
  return { type: "notification.skipped", reason: rule, fates };
}

/** One event for the row or, if it is a digest, one for each of its items. */
export function toEventRows(row: ClaimedRow, outcome: PendingOutcome): Promise<OutcomeRow>[] {
  return (row.items ?? [row]).map((one) => toEventRow({ ...row, ...one }, claimOf(row), outcome));
}

async function toEventRow(
  row: ClaimedRow,
  claim: Claim,
  { fates, channels, at, ...about }: PendingOutcome,
): Promise<OutcomeRow> {
  const notification_id = notificationId(row);
  const occurrence_at = isTime(row.occurrence_at) ? row.occurrence_at : Math.floor(row.next_fire_at);
  // A delivered notification that is inserted again ends as delivered again, so that key depends only on what
  // de-duplication does. Any other outcome can really happen twice, and each time has a claim of its own.
  const key = await (about.type === "notification.delivered"
    ? eventKey(
        notification_id,
        row.untimed ? 0 : occurrence_at,
        ...fates.flatMap(({ id, outcome }) => (outcome === "delivered" ? id : [])).sort(),
      )
    : eventKey(row.id, row.claim_token));
  const head = {
    ...about,
    key,
    notification_id,
    occurrence_at: toIso(occurrence_at),
    tag: row.tag,
    user_id: row.user_id,
    tenant: row.tenant,
  };
  return { ...claim, about: row.id, head, occurrence_at, fates, channels, at };
}

export async function toHoldEventRow(news: HoldNews): Promise<HoldEventRow> {
  const { type, lane, error_code, held_since, told_at, subject, channels, at } = news;
  const { notification_id, tag = null, user_id = null, tenant = null, channel, destination: address } = subject;
  const isHeld = type === "destination.held";
  const fate = isHeld ? { outcome: "deferred", error_code } : { outcome: "delivered", error_code: null };
  const head = {
    ...{ type, key: await eventKey(type, lane, held_since, told_at), notification_id },
    ...{
      occurrence_at: toIso(subject.occurrence_at),
      tag,
      user_id,
      tenant,
      lane,
      error_code,
      held_since: toIso(held_since),
    },
    destinations: [{ channel: channel ?? "", address: address ?? null, ...fate, provider_id: null }],
  };
  return { ...subject, head, held_since: isHeld ? held_since : null, channels, at };
}
