// What the outcome event of an occurrence says.

import { isOwnRow } from "../notification/own-rows.ts";
import type { RowState } from "../notification/row.ts";
import { NOT_NEEDED, SKIPPED_BY_PREPARE } from "../notification/send.ts";
import type { DestinationFate } from "../store/events.ts";
import type { DueRow, Occurrence, Part, Send } from "./occurrence.ts";
import type { Decision } from "./state.ts";

/** `dead` is given if it leaves a dead letter, and `rule` if that ended it. Events and alerts have no outcomes. */
export function eventOf(
  { row, parts }: Pick<Occurrence, "row" | "parts">,
  dead: RowState | undefined,
  rule?: string,
): Decision["event"] {
  if (isOwnRow(row)) return undefined;
  const codes = parts.flatMap(({ send }) => (send?.state === "skipped" ? (send.error_code ?? []) : []));
  const isUnreachable = codes.some((code) => code !== NOT_NEEDED) && !codes.includes("suppressed");
  const reason =
    rule ?? (codes.includes(SKIPPED_BY_PREPARE) ? SKIPPED_BY_PREPARE : isUnreachable ? "unreachable" : "suppressed");
  const unsent = dead ? { outcome: "failed", error_code: dead.error_code } : { outcome: "skipped", error_code: reason };
  const fates = parts.map(({ destination: { id, type, address }, send }): DestinationFate => {
    return { id, channel: type, address, ...(fateOf(send) ?? unsent) };
  });
  if (dead) {
    const { dead_reason, error_code } = dead;
    return { type: "notification.dead_lettered", reason: dead_reason ?? undefined, error_code, fates };
  }

  // A leftover has only the destinations that its series did not reach, but it has the markers of the others.
  const isDelivered = Object.keys(row.markers).length > 0 || fates.some(({ outcome }) => outcome === "delivered");
  return isDelivered ? { type: "notification.delivered", fates } : { type: "notification.skipped", reason, fates };
}

export function eventOfDeadRow(row: DueRow, sends: Send[], dead: RowState): Decision["event"] {
  const parts = row.destinations.map(
    (destination): Part => ({ destination, send: sends.find((send) => send.destination_id === destination.id) }),
  );
  return eventOf({ row, parts }, dead);
}

/** Undefined if the send has not ended. */
function fateOf(send: Send | undefined) {
  if (send?.state === "delivered") return { outcome: send.state, error_code: null };
  if (send?.state === "failed" || send?.state === "skipped")
    return { outcome: send.state, error_code: send.error_code };
  return undefined;
}
