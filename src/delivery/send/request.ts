// Turns messages into a request that is safe to make. A Slack or e-mail request is stored in the journal first, so that
// a later attempt knows that it may have been accepted.
//
// Resend sends at most one body under a key, repeats its answer for that body, and answers 409 to any other. So an
// e-mail stays bound to the key of its first request until that key's outcome is known, and each attempt carries only
// the e-mails that are wanted now, as they read now:
//
//   accepted  No earlier body had been. The members that this one left out are unsent, and free to use other keys.
//   409       An earlier body has the key. The stored ones are sent again until Resend repeats its answer to one, which
//             says who has been mailed. The 409 itself is no proof, since a request that failed may have used the key.

import type { Journal } from "../../channels/channel.ts";
import { failed, KEY_TAKEN } from "../../channels/outcome.ts";
import { hashOf, isBatchKey, newBatchKey } from "../../notification/delivery-key.ts";
import { byteLength } from "../../notification/json.ts";
import type { Call } from "../../runtime/database.ts";
import type { Run } from "../../runtime/run.ts";
import {
  findObstacles,
  type KeyHistory,
  type OpenRequest,
  openRequest,
  reopenEarliest,
} from "../../store/queue/open-requests.ts";
import type { Subject } from "../../store/records.ts";
import { fieldsOf } from "../record/report.ts";
import { subjectOf } from "../rules/occurrence.ts";
import type { Addressed } from "./address.ts";
import { combine, type End, type SendResult } from "./result.ts";

/** This keeps a request, with its members, inside the 2 MB that D1 stores in a row. */
const MAX_MEMO_BYTES = 1_500_000;
/**
 * Resend would repeat its answer to a body that it had accepted. If it has said that the key is taken and then failed on
 * the stored body this often, a minute or more apart, a failure has used the key up, and the members need other keys.
 */
const DEAD_ENDS_BEFORE_NEW_KEYS = 5;

export type Carried = [Addressed, ...Addressed[]];

export interface Request extends OpenRequest {
  /** Undefined if its key has not been tried before. */
  history?: KeyHistory;
  /** The sends that it is made for. A stored body that is sent again can have other `members`. */
  carried: Carried;
}

export interface Built {
  request?: Request;
  /** What became of the sends that the request leaves out. */
  result: SendResult;
}

export interface Builder {
  run: Run;
  call: Call;
  attempt: string;
  /** False, once the other request has ended, if one was using this key. Two at once could refuse each other. */
  takeKey(key: string): Promise<boolean>;
}

export async function buildRequest(all: Carried, builder: Builder): Promise<Built> {
  const [first] = all;
  const { journal, showsRepeats } = first.send.route.channel;
  if (!journal) return showsRepeats ? checked(all, builder) : { request: unstored(all), result: { ends: [] } };
  const { takenKey } = first.send;
  return withOnly(
    all,
    ({ send }) => send.takenKey === takenKey,
    (some) => (takenKey ? reopen(some, takenKey, builder) : open(some, undefined, journal, builder)),
  );
}

function unstored(carried: Carried): Request {
  return { key: carried[0].message.key, variant: "", memo: "", expires_at: 0, members: carried.map(memberOf), carried };
}

async function checked(all: Carried, { run, call }: Builder): Promise<Built> {
  if (run.budget.spareCalls === 0) return outOfBudget(all);
  const { obstacles, inDoubt } = await call(
    findObstacles(
      all.map(memberOf),
      all.map(({ send }) => send.occurrence.row),
    ),
  );
  for (const one of all.filter(({ message }) => inDoubt.includes(message.key) && !obstacles.has(message.key))) {
    run.log.write("delivery.repeat_possible", { ...fieldsOf(memberOf(one)), reason: "no_idempotency_key" });
  }
  const [first, ...rest] = all.filter(({ message }) => !obstacles.has(message.key));
  const ends = all.flatMap((one) => (obstacles.has(one.message.key) ? endAt(obstacles.get(one.message.key), one) : []));
  return { request: first && unstored([first, ...rest]), result: { ends } };
}

function outOfBudget(all: Carried): Built {
  return { result: { ends: all.map(({ send }) => ({ send, kind: "withdrawn", code: "out_of_budget" })) } };
}

/** `openKey` is the key that the sends are bound to, if that is known. */
async function open(
  all: Carried,
  openKey: string | undefined,
  journal: Journal<unknown>,
  builder: Builder,
): Promise<Built> {
  const { run, call, attempt } = builder;
  const memo = journal.memo(all.map(({ message }) => message));
  if (all.length > 1 && byteLength(memo) > MAX_MEMO_BYTES) {
    // `prepare` has made the messages larger than their rows.
    const isInFirstHalf = (one: Addressed) => all.indexOf(one) < all.length >> 1;
    return withOnly(all, isInFirstHalf, (half) => open(half, openKey, journal, builder));
  }
  if (run.budget.spareCalls === 0) return outOfBudget(all);

  const variant = journal.verbatim ? await hashOf(memo) : "";
  const key = openKey ?? (all.length === 1 ? all[0].message.key : newBatchKey());
  if (!(await builder.takeKey(key))) return { result: { ends: all.map(again) } };
  const now = run.clock.now();
  const request = { key, variant, memo, members: all.map(memberOf), expires_at: now + journal.keepMs };
  const { opened, history, firstMemo, obstacles, otherKey } = await call(
    openRequest({
      ...request,
      attempt,
      now,
      claims: all.map(({ send }) => send.occurrence.row),
      kind: !isBatchKey(key) ? "single" : openKey ? "open_batch" : "new_batch",
      batches: journal.verbatim,
    }),
  );
  if (opened)
    return unlessKeyIsDead({ ...request, ...history, memo: firstMemo ?? memo, history, carried: all }, builder);
  if (otherKey && obstacles.size === 0) {
    const isBound = ({ message }: Addressed) => otherKey.deliveryKeys.includes(message.key);
    return withOnly(all, isBound, (bound) => open(bound, otherKey.key, journal, builder));
  }
  return { result: { ends: all.map((one) => endAt(obstacles.get(one.message.key), one)) } };
}

async function reopen(all: Carried, key: string, builder: Builder): Promise<Built> {
  if (!(await builder.takeKey(key))) return { result: { ends: all.map(again) } };
  const { request, history } = await builder.call(reopenEarliest(key));
  if (request) return unlessKeyIsDead({ ...request, history, carried: all }, builder);
  // Another request has settled the batch meanwhile.
  if (isBatchKey(key) && !history) return { result: { ends: all.map(({ send }) => ({ send, kind: "again" })) } };
  const outcome = failed(
    "permanent",
    KEY_TAKEN,
    "its key was used with a body that is not stored, which may have gone",
  );
  return { result: { ends: all.map(({ send }) => ({ send, kind: "unsent", outcome })) } };
}

/** A key that the provider has forgotten, or that a failure has used up, is closed. Its sends then start afresh, each alone. */
async function unlessKeyIsDead(request: Request, { run: { clock, log }, call, attempt }: Builder): Promise<Built> {
  const { key, variant, expires_at, history, members, carried } = request;
  const isUsedUp = history && history.dead_ends >= DEAD_ENDS_BEFORE_NEW_KEYS;
  if (!isUsedUp && expires_at > clock.now()) return { request, result: { ends: [] } };
  const reason = isUsedUp ? "idempotency_key_used_up" : "idempotency_key_expired";
  // The members that are not being sent now will find no trace of the key when their turn comes.
  const { request: first } = await call(reopenEarliest(key));
  const all = new Map([...members, ...(first?.members ?? [])].map((member) => [member.delivery_key, member]));
  for (const member of all.values()) log.write("delivery.repeat_possible", { ...fieldsOf(member), reason });
  const closings = [{ key, variant, expires_at, attempt, finding: "settled" as const }];
  return { result: { ends: carried.map(({ send }) => ({ send, kind: "again", alone: true })), closings } };
}

/** Builds a request for the sends that `matches`, of which there must be one. The others go with a later request. */
async function withOnly(
  all: Carried,
  matches: (one: Addressed) => boolean,
  build: (some: Carried) => Promise<Built>,
): Promise<Built> {
  const { request, result } = await build(all.filter(matches) as Carried);
  return { request, result: combine(result, { ends: all.filter((one) => !matches(one)).map(again) }) };
}

function endAt(obstacle: "touched" | "delivered" | undefined, one: Addressed): End {
  if (obstacle === "delivered") return { send: one.send, kind: "delivered_before" };
  return obstacle ? { send: one.send, kind: "withdrawn", code: "withdrawn" } : again(one);
}

function again({ send }: Addressed): End {
  return { send, kind: "again", takenKey: send.takenKey };
}

function memberOf({ send, note }: Addressed): Subject {
  return { ...subjectOf(send.occurrence.row, send.destination), error: note };
}
