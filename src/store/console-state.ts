// What the console remembers between requests.

import { sql } from "drizzle-orm";
import { mapResult, type Operation, query, write } from "../runtime/database.ts";
import { HOUR } from "../schedule/time.ts";
import { readState, setState } from "./state.ts";

/** What the page after an action says of it. It holds no text of any message. */
export interface Notice {
  tone: "good" | "warn";
  text: string;
}

export interface Action {
  /** The request that carries it out. */
  by: string;
  /** Set once it is done. */
  notice?: Notice;
}

const theAction = (id: string) => sql`key = ${`action:${id}`}`;

export function revokeSession(formToken: string, expiresAt: number): Operation {
  return write(setState(`signed-out:${formToken}`, true, expiresAt));
}

export function isRevoked(formToken: string): Operation<boolean> {
  return mapResult(readState(`signed-out:${formToken}`), (value) => value !== undefined);
}

/** Records that `by` carries the action out, unless another request does. Either way, its notice is to be shown. */
export function claimAction(id: string, by: string, now: number): Operation<Action> {
  const claimed = query<{ value: string }>(sql`INSERT INTO duebell_state (key, value, expires_at)
    VALUES (${`action:${id}`}, ${JSON.stringify({ by })}, ${now + HOUR})
    ON CONFLICT DO UPDATE SET value = json_remove(value, '$.shown') RETURNING value`);
  return mapResult(claimed, ([row]) => JSON.parse(row?.value ?? "{}"));
}

export function finishAction(id: string, notice: Notice): Operation {
  return write(sql`UPDATE duebell_state SET value = json_set(value, '$.notice', json(${JSON.stringify(notice)}))
    WHERE ${theAction(id)}`);
}

export function forgetAction(id: string): Operation {
  return write(sql`DELETE FROM duebell_state WHERE ${theAction(id)}`);
}

/** Gives an action's notice to the first page that asks. */
export function takeNotice(id: string): Operation<Notice | undefined> {
  const taken = query<{ notice: string }>(sql`UPDATE duebell_state SET value = json_set(value, '$.shown', true)
    WHERE ${theAction(id)} AND value ->> 'notice' IS NOT NULL AND value ->> 'shown' IS NULL
    RETURNING value -> 'notice' AS notice`);
  return mapResult(taken, ([row]) => row && JSON.parse(row.notice));
}
