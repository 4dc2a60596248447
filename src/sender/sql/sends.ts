// The statements on sends that a run has claimed.

import { type SQL, sql } from "drizzle-orm";
import type { Row } from "../../notification/row.ts";
import type { StoredSend } from "../../notification/send.ts";
import { type Operation, queryCount, write } from "../../runtime/database.ts";
import type { LeaseId } from "../../runtime/lease-statements.ts";
import { columnList, forEachItem, inParts, itemFields } from "../../store/json-rows.ts";
import { type ClaimedSend, CRASHES_OF_SUSPECT } from "./claims.ts";

const ENDING = ["state", "error_code", "error", "failure", "not_before", "ended_at"] as const;

type Ours = Pick<ClaimedSend, "key" | "claim">;

/** With the state `waiting`, the send goes back to its place in line. */
export type StoredEnd = Ours & Pick<StoredSend, "state" | "tries"> & Partial<Pick<StoredSend, (typeof ENDING)[number]>>;

/** A condition on the send `send`, for a list of `Ours`. */
function isOurs({ runId }: LeaseId): SQL {
  return sql`send.claimed_by IS ${runId} AND send.claim = item.value ->> 'claim'`;
}

/** An edit or a delete takes a send out of line, although the run keeps its claim. */
function stillWanted(lease: LeaseId): SQL {
  return sql`EXISTS (SELECT 1 FROM duebell_sends AS send
    WHERE send.key = item.value ->> 'key' AND ${isOurs(lease)} AND +state = 'waiting')`;
}

export function countStillWanted(sends: Ours[], lease: LeaseId): Operation<number> {
  const items = JSON.stringify(sends.map(({ key, claim }) => ({ key, claim })));
  return queryCount(sql`SELECT count(*) AS count FROM json_each(${items}) AS item WHERE ${stillWanted(lease)}`);
}

export type SavedAnswer = { prepared: string } | { until: number };

/**
 * The first answer to be stored on a row stays, or if it is an `until`, stays for so long. Gives it by the row's id, if
 * the send that asked is still wanted. It is null while the row is postponed.
 */
export function savePrepared(answers: (Ours & SavedAnswer & { id: string })[], lease: LeaseId, now: number) {
  const hasAnswer = sql`(prepared IS NOT NULL OR postponed_until > ${now})`;
  return {
    statements: inParts(answers).map(
      (item) => sql`UPDATE notifications SET prepared = iif(${hasAnswer}, prepared, item.value ->> 'prepared'),
          postponed_until = iif(${hasAnswer}, postponed_until, coalesce(item.value ->> 'until', postponed_until))
        FROM ${item} WHERE notifications.id = item.value ->> 'id' AND ${stillWanted(lease)} RETURNING notifications.id, prepared`,
    ),
    read: (rows) => new Map((rows.flat() as Pick<Row, "id" | "prepared">[]).map((row) => [row.id, row.prepared])),
  } satisfies Operation<Map<string, string | null>>;
}

/**
 * Stores how sends have ended, gives up their claims, and has the planner look at their rows. An owner's edit wins over
 * any ending but a delivery, and a delivery is stored even if the claim has been lost.
 */
export function endSends(ends: StoredEnd[], lease: LeaseId): Operation {
  const isThatSend = sql`send.key = item.value ->> 'key'`;
  const ours = ends.map(({ key, claim, tries }) => ({ key, claim, tries }));
  const ended = (item: SQL) =>
    sql`FROM ${item} CROSS JOIN duebell_sends AS send ON ${isThatSend} AND +state <> 'waiting'`;
  return write(
    ...forEachItem(
      ends.filter(({ state }) => state !== "waiting"),
      (
        item,
      ) => sql`UPDATE duebell_sends AS send SET (${columnList(ENDING)}, tries) = (${itemFields([...ENDING, "tries"])}),
          claimed_by = iif(${isOurs(lease)}, NULL, claimed_by), crashes = 0
        FROM ${item} WHERE ${isThatSend} AND row_id IS NOT NULL
          AND iif(item.value ->> 'state' = 'delivered', +state <> 'delivered', ${isOurs(lease)} AND +state = 'waiting')`,
    ),
    ...forEachItem(
      ours,
      (item) => sql`UPDATE duebell_sends AS send
        SET claimed_by = NULL, tries = item.value ->> 'tries', crashes = min(crashes, ${CRASHES_OF_SUSPECT})
        FROM ${item} WHERE ${isThatSend} AND ${isOurs(lease)}`,
    ),
    ...forEachItem(
      ours,
      (item) => sql`UPDATE notifications SET revision = revision + 1, review_at = min(review_at, 0) WHERE id IN (
        SELECT notification_id ${ended(item)} UNION ALL SELECT leftover.id ${ended(item)}
        CROSS JOIN notifications AS leftover ON leftover.parent_id = notification_id AND leftover.occurrence_at = send.occurrence_at)`,
    ),
  );
}
