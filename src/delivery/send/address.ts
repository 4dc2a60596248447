// Gives each send of a batch its recipients and its content.

import type { Message } from "../../channels/channel.ts";
import { failed } from "../../channels/outcome.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import { notificationId } from "../../notification/row.ts";
import type { Run } from "../../runtime/run.ts";
import type { Prepared, Preparer } from "../../sender/prepare.ts";
import { findObjection, type Remainder, withoutSuppressed } from "../../sends/suppression.ts";
import type { SuppressionRow } from "../../store/suppressions.ts";
import { NOT_NEEDED, routesReplacedBy, whyCalled } from "../rules/fallback.ts";
import { circumstancesOf, isOpen } from "../rules/plan.ts";
import type { Send } from "./queue.ts";
import type { End, SendResult } from "./result.ts";

/** A send that has a recipient left. */
export type Wanted = { send: Send } & Remainder;

export interface Addressed extends Wanted {
  message: Message<unknown>;
}

/** `found` has each send's suppressions. `result` has the ends of the sends that have nobody left. */
export function leaveOutSuppressed(sends: Send[], found: SuppressionRow[][], now: number) {
  const all = sends.map((send, index) => keepWanted(send, found[index] ?? [], now));
  return {
    wanted: all.filter((one) => "entry" in one),
    result: { ends: all.filter((one) => "kind" in one) } satisfies SendResult,
  };
}

function keepWanted(send: Send, found: SuppressionRow[], now: number): Wanted | End {
  const { route, destination, occurrence } = send;
  const { row } = occurrence;
  const objection = findObjection(routesReplacedBy(send), row, found, now);
  if (objection) return { send, kind: "left_out", code: NOT_NEEDED, note: objection };
  const { entry, note } = withoutSuppressed(route, row, found, now);
  if (entry === undefined) return { send, kind: "left_out", code: "suppressed", note };
  return { send, entry, note: [whyCalled(destination, occurrence), note].filter(Boolean).join("; ") || undefined };
}

/** `result` has the ends of the sends that were given no message. */
export async function address(sends: Wanted[], preparer: Pick<Preparer, "room" | "contentsOf">, run: Run) {
  const { budget } = run;
  const occurrenceOf = ({ send }: Wanted) => send.occurrence;
  const rest = [...sends];
  const prepared: [Wanted, Prepared][] = [];
  do {
    const group = rest.splice(0, Math.max(1, preparer.room));
    const answers = await preparer.contentsOf(group.map(occurrenceOf), rest.map(occurrenceOf));
    prepared.push(...group.map((one, index): [Wanted, Prepared] => [one, answers[index] as Prepared]));
    if (answers.some(({ kind }) => kind === "failed")) break;
  } while (rest.length > 0 && preparer.room > 0 && budget.remainingMs > 0);

  const moment = circumstancesOf(run);
  const isInTime = ({ send: { occurrence } }: Wanted) =>
    moment.now <= occurrence.expiresAt && isOpen(occurrence.window, moment);
  const outcomes = await Promise.all(prepared.map(([one, answer]) => toMessage(one, answer, isInTime(one))));
  const result: SendResult = {
    ends: [...outcomes.filter((one) => "kind" in one), ...rest.map(({ send }): End => ({ send, kind: "again" }))],
    unchanged: prepared.flatMap(([{ send }, answer]) =>
      answer.kind === "content" && answer.asIs ? send.occurrence : [],
    ),
  };
  return { addressed: outcomes.filter((one) => "message" in one), result };
}

async function toMessage(wanted: Wanted, prepared: Prepared, isInTime: boolean): Promise<Addressed | End> {
  const { send, entry } = wanted;
  const { occurrence, destination, route } = send;
  if (prepared.kind === "skip") return { send, kind: "skipped", reason: prepared.reason };
  if (prepared.kind === "withdrawn") return { send, kind: "withdrawn", code: prepared.code };
  if (prepared.kind === "failed") {
    return { send, kind: "unsent", outcome: failed("retryable", "prepare_failed", prepared.message) };
  }
  if (!isInTime) return { send, kind: "withdrawn", code: "withdrawn" };
  const { row } = occurrence;
  const identity = { key: destination.key, notificationId: notificationId(row), occurrenceAt: row.occurrence_at };
  const draft = {
    ...identity,
    ...prepared.content,
    topic: row.topic,
    tenant: row.tenant,
    destination: entry,
    destinationId: destination.id,
  };
  const message = (await route.channel.complete?.(draft, route.entry)) ?? draft;
  if (message instanceof InvalidInput)
    return { send, kind: "unsent", outcome: failed("permanent", "invalid", message.message) };
  return "kind" in message ? { send, kind: "answered", outcome: message } : { ...wanted, message };
}
