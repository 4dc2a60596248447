// Gives each send of a batch its content.

import type { Message } from "../../channels/channel.ts";
import { failed } from "../../channels/outcome.ts";
import { notificationId } from "../../notification/row.ts";
import type { Run } from "../../runtime/run.ts";
import type { Send } from "../lanes/send-queue.ts";
import type { Prepared, Preparer } from "./prepare.ts";
import type { End, SendResult } from "./result.ts";

/**
 * How many calls are left for each `prepare` that runs at the same time. If they all ran out together, none would
 * finish, and the next tick would do the same.
 */
const CALLS_PER_PREPARE = 8;

export interface Addressed {
  send: Send;
  message: Message<unknown>;
}

/** `result` has the ends of the sends that were given no message. */
export async function address(sends: Send[], preparer: Preparer, { budget, clock }: Run) {
  const rest = [...sends];
  const prepared: [Send, Prepared][] = [];
  do {
    const atOnce = preparer.callsHook ? Math.max(1, Math.floor(budget.spareCalls / CALLS_PER_PREPARE)) : rest.length;
    const group = rest.splice(0, atOnce);
    const answers = await Promise.all(group.map(({ occurrence }) => preparer.contentOf(occurrence)));
    prepared.push(...group.map((send, index): [Send, Prepared] => [send, answers[index] as Prepared]));
    if (answers.some(({ kind }) => kind === "failed")) break;
  } while (rest.length > 0 && budget.spareCalls >= CALLS_PER_PREPARE && budget.remainingMs > 0);

  const outcomes = prepared.map(([send, answer]) => toMessage(send, answer, clock.now()));
  const result: SendResult = {
    ends: [...outcomes.filter((one) => "kind" in one), ...rest.map((send): End => ({ send, kind: "again" }))],
    unchanged: prepared.flatMap(([send, answer]) => (answer.kind === "content" && answer.asIs ? send.occurrence : [])),
  };
  return { addressed: outcomes.filter((one) => "message" in one), result };
}

function toMessage(send: Send, prepared: Prepared, now: number): Addressed | End {
  const { occurrence, destination, route } = send;
  if (prepared.kind === "skip") return { send, kind: "skipped", reason: prepared.reason };
  if (prepared.kind === "withdrawn") return { send, kind: "withdrawn", code: prepared.code };
  if (prepared.kind === "failed") {
    return { send, kind: "unsent", outcome: failed("retryable", "prepare_failed", prepared.message) };
  }
  if (now > occurrence.expiresAt) return { send, kind: "withdrawn", code: "withdrawn" };
  const { row } = occurrence;
  const identity = { key: destination.key, notificationId: notificationId(row), occurrenceAt: row.occurrence_at };
  return { send, message: { ...identity, ...prepared.content, destination: route.entry } };
}
