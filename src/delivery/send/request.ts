// Turns messages into a request that is safe to make: where the channel asks for it, one that is in the journal.

import type { Journal } from "../../channels/channel.ts";
import { batchKey } from "../../notification/delivery-key.ts";
import type { Call } from "../../runtime/database.ts";
import type { Run } from "../../runtime/run.ts";
import type { Subject } from "../../store/queue/delivery-records.ts";
import { type Opening, type OpenRequest, openRequest } from "../../store/queue/open-requests.ts";
import { fieldsOf } from "../record/report.ts";
import { subjectOf } from "../rules/occurrence.ts";
import type { Addressed } from "./address.ts";
import { combine, type End, type SendResult } from "./result.ts";

/** At up to three bytes a character, this keeps a request inside the 2 MB that D1 stores in a row. */
const MAX_MEMO_LENGTH = 500_000;

export type Carried = [Addressed, ...Addressed[]];

export interface Request extends OpenRequest {
  repeat: boolean;
  /** Everything that the request carries. In a repeated batch, that can be more than this run has claimed. */
  members: Subject[];
  carried: Carried;
}

export interface Built {
  request?: Request;
  /** What became of the sends that the request leaves out. */
  result: SendResult;
}

export async function buildRequest(all: Carried, attempt: string, run: Run, call: Call): Promise<Built> {
  const [first] = all;
  const { journal } = first.send.route.channel;
  if (journal) return journalled(all, journal, attempt, run, call);
  const request = { key: first.message.key, memo: "", expires_at: 0, members: [memberOf(first)] };
  return { request: { ...request, repeat: false, carried: [first] }, result: { ends: [] } };
}

async function journalled(
  all: Carried,
  journal: Journal<unknown>,
  attempt: string,
  run: Run,
  call: Call,
): Promise<Built> {
  const memo = journal.memo(all.map(({ message }) => message));
  if (memo.length > MAX_MEMO_LENGTH && all.length > 1) {
    // `prepare` has made the messages larger than their rows.
    const half = all.length >> 1;
    const { request, result } = await journalled(all.slice(0, half) as Carried, journal, attempt, run, call);
    return { request, result: combine(result, { ends: all.slice(half).map(again) }) };
  }
  if (run.budget.spareCalls === 0) {
    return { result: { ends: all.map(({ send }) => ({ send, kind: "withdrawn", code: "out_of_budget" })) } };
  }

  const keys = all.map(({ message }) => message.key);
  const key = all.length === 1 ? all[0].message.key : await batchKey(keys, memo);
  const request = { key, memo, members: all.map(memberOf), expires_at: run.clock.now() + journal.keepMs };
  const rows = all.map(({ send }) => send.occurrence.row);
  const opening = await call(openRequest(request, attempt, rows, journal.verbatim));
  if (opening.opened) return { request: { ...request, repeat: false, carried: all }, result: { ends: [] } };
  return repeatEarlier(all, opening, run);
}

/** The request could not be opened. If that is because an earlier one is in doubt, that one is made again. */
function repeatEarlier(all: Carried, { earlier, obstacles }: Opening, { clock, log }: Run): Built {
  const stopped = all.flatMap(({ send, message }): End | [] => {
    const obstacle = obstacles.get(message.key);
    if (obstacle === "delivered") return { send, kind: "delivered_before" };
    return obstacle ? { send, kind: "withdrawn", code: "withdrawn" } : [];
  });
  const clear = all.filter(({ message }) => !obstacles.has(message.key));

  if (earlier && earlier.expires_at <= clock.now()) {
    // The members that this run has not claimed will find no trace of the request when their turn comes.
    for (const member of earlier.members) {
      log.write("delivery.repeat_possible", { ...fieldsOf(member), reason: "idempotency_key_expired" });
    }
    return { result: { ends: [...stopped, ...clear.map(again)], closings: [earlier] } };
  }

  const isMember = ({ message }: Addressed) =>
    earlier?.members.some(({ delivery_key }) => delivery_key === message.key);
  const [first, ...rest] = clear.filter(isMember);
  return {
    request: earlier && first && { ...earlier, repeat: true, carried: [first, ...rest] },
    result: { ends: [...stopped, ...clear.filter((one) => !isMember(one)).map(again)] },
  };
}

function again({ send }: Addressed): End {
  return { send, kind: "again" };
}

function memberOf({ send, note }: Addressed): Subject {
  return { ...subjectOf(send.occurrence.row, send.destination), error: note };
}
