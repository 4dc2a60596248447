// Gives the sends of a request their recipients, their credential and their content, in that order. So `prepare` is not
// asked about a send that is suppressed, or whose secret is missing.

import type { Message } from "../channels/channel.ts";
import { type Deferred, failed } from "../channels/outcome.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { SKIPPED_BY_PREPARE } from "../notification/send.ts";
import { BudgetSpent } from "../runtime/budget.ts";
import { composeMessage } from "../sends/content.ts";
import { aboutRow } from "../sends/subject.ts";
import { type Remainder, type Suppressions, screen } from "../sends/suppression.ts";
import type { Batch, Routed } from "./batch.ts";
import { type End, endOf, givenBack, handedBack, skipped, unsent } from "./end.ts";
import type { Preparer } from "./prepare.ts";

export interface Member extends Routed {
  remainder: Remainder;
  message: Message<unknown>;
}

/** A request that is ready to start. If its credential is refused, it has no messages, and the refusal is its answer. */
export type Addressed = { credential: string; sends: [Member, ...Member[]] } | { credential: Deferred; sends: Batch };

export interface Addressing {
  /** Undefined if no send is left. */
  addressed: Addressed | undefined;
  ends: End[];
  /** A hook could not be asked, because the run has no calls or time left for it. */
  isOutOfBudget: boolean;
}

export async function address(batch: Batch, found: Suppressions, preparer: Preparer, now: number): Promise<Addressing> {
  const result: Addressing = { addressed: undefined, ends: [], isOutOfBudget: false };
  const orGiveBack = (sends: Routed[]) => (error: unknown) => {
    if (!(error instanceof BudgetSpent)) throw error;
    result.isOutOfBudget = true;
    result.ends.push(...sends.map(givenBack));
    return undefined;
  };

  const wanted = batch.flatMap((send) => {
    const remainder = screen(send, found, now);
    if (remainder.code) result.ends.push(skipped(send, remainder.code, remainder.note));
    return remainder.code ? [] : { ...send, remainder };
  });
  const [first, ...rest] = wanted;
  if (!first) return result;

  const { channel, entry } = first.route;
  const credential = await channel.credential(entry, aboutRow(first.row)).catch(orGiveBack(wanted));
  if (credential === undefined) return result;
  if (typeof credential !== "string") return { ...result, addressed: { credential, sends: [first, ...rest] } };

  const all = await Promise.all(wanted.map((send) => toMember(send, preparer, now).catch(orGiveBack([send]))));
  result.ends.push(...all.filter((one) => one !== undefined && "state" in one));
  const [member, ...others] = all.filter((one) => one !== undefined && "message" in one);
  return { ...result, addressed: member && { credential, sends: [member, ...others] } };
}

async function toMember(send: Omit<Member, "message">, preparer: Preparer, now: number): Promise<Member | End> {
  const answer = await preparer.prepare(send);
  if (answer.kind === "withdrawn") return givenBack(send);
  if (answer.kind === "postponed") return handedBack(send);
  if (answer.kind === "failed") return unsent(send, failed("retryable", "prepare_failed", answer.message));
  // The planner records a skip, once for the whole occurrence.
  if (answer.kind === "skip") return { ...skipped(send, SKIPPED_BY_PREPARE, answer.reason), record: undefined };

  const row = { ...send.row, prepared: answer.prepared };
  const message = await composeMessage(row, send.destination, send.route, send.remainder.entry);
  if (message instanceof InvalidInput) return unsent(send, failed("permanent", "invalid", message.message));
  if ("kind" in message) return endOf(send, message, { now, isShared: false, laneWaits: false });
  return { ...send, row, message };
}
