// An action on one row is previewed, and is then carried out only on the row as it was in the preview.

import { sha256 } from "hono/utils/crypto";
import { OWNER_COLUMNS } from "../../../drizzle/notifications.ts";
import type { Row } from "../../notification/row.ts";
import { reachedBy } from "../../notification/send.ts";
import { Conflict } from "../../operations/errors.ts";
import type { Notice } from "../../store/console-state.ts";
import { readRow, type WholeRow } from "../../store/notifications/read.ts";
import { actionPath, actOnce } from "../actions.ts";
import { type ConsoleContext, Refusal } from "../context.ts";
import { type Query, timelinePath } from "../paths.ts";

export const CHANGED: Notice = {
  tone: "warn",
  text: "Nothing was done, because this notification has changed since you opened the form. This is how it stands now.",
};

export async function requireRow(c: ConsoleContext): Promise<WholeRow> {
  const id = c.req.query("id") ?? "";
  const row = await c.var.db.run(readRow(id));
  if (row) return row;
  throw new Refusal(404, "That notification is no longer in the queue", "It has been sent or deleted.");
}

export async function rowActionPath(action: string, row: WholeRow, query: Query = {}): Promise<string> {
  return actionPath(`/notification/${action}`, { ...query, id: row.id, version: await versionOf(row) });
}

/** `write` gives what to say, or undefined if it found the row changed after all. */
export function actOnRow(c: ConsoleContext, write: (row: WholeRow) => Promise<Notice | undefined>) {
  const { id = "", version } = c.req.query();
  return actOnce(c, timelinePath(id), async () => {
    const row = await c.var.db.run(readRow(id));
    if (!row || (await versionOf(row)) !== version) return CHANGED;
    try {
      return (await write(row)) ?? CHANGED;
    } catch (error) {
      if (error instanceof Conflict) return { tone: "warn", text: `Nothing was done: ${error.message}.` };
      throw error;
    }
  });
}

/** A replay that waits for its time. A new time moves it, and it stays a replay. */
export function isWaitingReplay({ replayed, review_at, digest_id, next_fire_at }: Row): boolean {
  return replayed === 1 && review_at === null && digest_id === null && next_fire_at !== null;
}

/** The time that an operator would move. A retry's own time is not that. */
export function timeOf(row: Row): number | null {
  return isWaitingReplay(row) ? row.next_fire_at : (row.occurrence_at ?? row.next_fire_at);
}

/** Of what an operator decides by. The revision would not do: it also rises as a send ends or the row is planned. */
async function versionOf(row: WholeRow): Promise<string> {
  const written = OWNER_COLUMNS.filter((column) => column !== "next_fire_at").map((column) => row[column]);
  const progress = [timeOf(row), row.dead_at, row.digest_id, reachedBy(row).sort()];
  return (
    (await sha256(JSON.stringify([written, progress, row.created_at, row.state === "sending"])))?.slice(0, 16) ?? ""
  );
}
