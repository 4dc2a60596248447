// The part of a decision's write that adds, changes and drops sends.

import { type SQL, sql } from "drizzle-orm";
import { leftoverId } from "../../notification/row.ts";
import { columnList, forEachItem, itemFields } from "../../store/json-rows.ts";
import { IS_CLAIMED } from "../../store/sends.ts";
import type { Send } from "../occurrence.ts";
import type { Planned, Writing } from "./planned.ts";
import { SEND_COLUMNS } from "./read.ts";
import { nameOfLeftover } from "./write-new-rows.ts";

/** When a row leaves its occurrence, a trigger drops its sends. */
export function droppedSends({ row, sends, decision }: Planned) {
  if (decision.state?.occurrence_at == null) return [];
  const isKept = ({ key }: Send) => decision.sends.some((kept) => kept.key === key);
  return sends.filter((send) => send.row_id === row.id && !isKept(send)).map(({ key }) => ({ key }));
}

export function deleteSends(items: object[], isUnchanged: SQL): SQL[] {
  return forEachItem(
    items,
    (item) => sql`DELETE FROM duebell_sends
      WHERE key IN (SELECT item.value ->> 'key' FROM ${item} WHERE ${isUnchanged}) AND NOT ${IS_CLAIMED}`,
  );
}

/** `joins` says that it was not in line, and so needs a turn. */
export function changedSends({ row, sends, decision: { sends: own, leftover } }: Planned) {
  const toItem = ({ is_claimed: _, lanes: __, turn: ___, ...send }: Send) => {
    const wasInLine = sends.some(({ key, state }) => key === send.key && state === "waiting");
    return { ...withoutNulls(send), joins: send.state === "waiting" && !wasInLine };
  };
  const name = leftover && leftoverId(row.id, row.occurrence_at);
  return [
    ...own.filter((send) => !sends.includes(send)).map(toItem),
    ...(leftover?.sends ?? []).map((send) => ({ ...toItem(send), leftover: name })),
  ];
}

/**
 * A send's turn is one after the last of its flow, or after the front of the line if its flow has none. That is
 * start-time fair queuing. Another row's send under the same key is taken over only if it is not in line.
 */
export function saveSends(items: object[], isUnchanged: SQL, writing: Writing): SQL[] {
  const columns = SEND_COLUMNS.filter((column) => column !== "row_id");
  const line = sql`FROM duebell_sends WHERE state = 'waiting' AND lane = item.value ->> 'lane' AND rank = item.value ->> 'rank'`;
  const turn = sql`row_number() OVER (PARTITION BY ${itemFields(["joins", "lane", "rank", "flow"])} ORDER BY item.key)
    + coalesce((SELECT max(turn) ${line} AND flow = item.value ->> 'flow'), (SELECT min(turn) ${line}), 0)`;
  const updated = [...columns.filter((column) => column !== "key"), "row_id"];
  return forEachItem(
    items,
    (item) => sql`INSERT INTO duebell_sends (${columnList(columns)}, row_id, turn)
      SELECT ${itemFields(columns)}, coalesce(${nameOfLeftover(writing)}, item.value ->> 'row_id'),
        iif(item.value ->> 'joins', ${turn}, 0)
      FROM ${item} WHERE ${isUnchanged}
      ON CONFLICT DO UPDATE SET (${columnList(updated)}) = (${columnList(updated.map((column) => `excluded.${column}`))}),
        turn = coalesce(nullif(excluded.turn, 0), turn)
      WHERE NOT ${IS_CLAIMED} AND (state <> 'waiting' OR excluded.turn = 0)`,
  );
}

function withoutNulls(values: object): object {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== null));
}
