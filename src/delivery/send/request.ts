// Turns sends into a request that is safe to make: with its content prepared and, where the channel asks, journalled.

import type { Journal, Message } from "../../channels/channel.ts";
import { failed } from "../../channels/outcome.ts";
import { batchKey } from "../../notification/delivery-key.ts";
import { withdrawn } from "../../notification/destination-status.ts";
import { notificationId } from "../../notification/row.ts";
import type { Subject } from "../../store/queue/delivery-records.ts";
import { type OpenRequest, openRequest } from "../../store/queue/open-requests.ts";
import type { DrainContext } from "../context.ts";
import { type Send, subjectOf } from "../rules/occurrence.ts";
import { prepareOccurrence } from "./prepare.ts";

/** At up to three bytes a character, this keeps a request inside the 2 MB that D1 stores in a row. */
const MAX_MEMO_LENGTH = 500_000;

export interface Addressed {
  send: Send;
  message: Message<unknown>;
}

export interface Request extends OpenRequest {
  repeat: boolean;
  /** Everything that the request carries. In a repeated batch, that can be more than this run has in hand. */
  members: Subject[];
  carried: [Addressed, ...Addressed[]];
}

/** Sends that are left out of the request are resolved or put back here. */
export async function buildRequest(
  sends: Send[],
  attempt: string,
  context: DrainContext,
): Promise<Request | undefined> {
  const [first, ...rest] = (await Promise.all(sends.map((send) => address(send, context)))).flat();
  if (!first) return undefined;
  const { journal } = first.send.route.channel;
  if (journal) return journalled([first, ...rest], journal, attempt, context);
  return {
    key: first.message.key,
    memo: "",
    expires_at: 0,
    repeat: false,
    members: [memberOf(first)],
    carried: [first],
  };
}

async function address(send: Send, { run, writer, hand, report, prepare }: DrainContext): Promise<Addressed[]> {
  const { occurrence, destination, route } = send;
  const { row } = occurrence;
  const isFirst = !occurrence.prepared;
  occurrence.prepared ??= prepareOccurrence(occurrence, prepare, run, writer);
  const prepared = await occurrence.prepared;

  if (prepared.kind === "content" && run.clock.now() <= occurrence.expiresAt) {
    const identity = { key: destination.key, notificationId: notificationId(row), occurrenceAt: row.occurrence_at };
    return [{ send, message: { ...identity, ...prepared.content, destination: route.entry } }];
  }
  if (prepared.kind === "skip" && isFirst) report.skipped(row, "prepare", prepared.reason);
  if (prepared.kind === "failed") hand.failUnsent(send, failed("retryable", "prepare_failed", prepared.message));
  else hand.resolve(send, prepared.kind === "skip" ? { kind: "skipped" } : withdrawn(run.clock.now()));
  return [];
}

async function journalled(
  all: Request["carried"],
  journal: Journal<unknown>,
  attempt: string,
  context: DrainContext,
): Promise<Request | undefined> {
  const { run, writer, hand, backlog, report } = context;
  const memo = journal.memo(all.map(({ message }) => message));
  if (memo.length > MAX_MEMO_LENGTH && all.length > 1) {
    // `prepare` has made the messages larger than their rows.
    backlog.putBack(all.slice(all.length >> 1).map(({ send }) => send));
    return journalled(all.slice(0, all.length >> 1) as Request["carried"], journal, attempt, context);
  }

  const keys = all.map(({ message }) => message.key);
  const key = all.length === 1 ? all[0].message.key : await batchKey(keys, memo);
  const request = { key, memo, members: all.map(memberOf), expires_at: run.clock.now() + journal.keepMs };
  const rows = all.map(({ send }) => send.occurrence.row);
  const { opened, earlier, obstacles } = await writer.run(openRequest(request, attempt, rows, journal.verbatim));
  if (opened) return { ...request, repeat: false, carried: all };

  const now = run.clock.now();
  for (const { send, message } of all) {
    const obstacle = obstacles.get(message.key);
    if (obstacle) hand.resolve(send, obstacle === "delivered" ? { kind: "delivered" } : withdrawn(now));
  }
  const clear = all.filter(({ message }) => !obstacles.has(message.key));
  const doubtful = clear.filter(({ message }) =>
    earlier?.members.some((member) => member.delivery_key === message.key),
  );
  const forgotten = earlier !== undefined && earlier.expires_at <= now;
  if (forgotten) {
    writer.close(earlier);
    // The members that are not in hand will find no trace of the request when their turn comes.
    for (const member of earlier.members) report.repeatPossible(member, "idempotency_key_expired");
  }

  const [first, ...rest] = forgotten ? [] : doubtful;
  backlog.putBack(clear.filter((one) => forgotten || !doubtful.includes(one)).map(({ send }) => send));
  return earlier && first && { ...earlier, repeat: true, carried: [first, ...rest] };
}

function memberOf({ send }: Addressed): Subject {
  return subjectOf(send.occurrence.row, send.destination);
}
