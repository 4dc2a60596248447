// What an item of a digest waits for.

import { html } from "hono/html";
import { groupOf } from "../../digests/group.ts";
import type { Row } from "../../notification/row.ts";
import type { Database } from "../../runtime/database.ts";
import { readPossibleCompanions } from "../../store/queue/digests.ts";
import type { Html } from "../parts/elements.ts";
import { timelinePath } from "../paths.ts";

export function timelineLink(id: string): Html {
  return html`<a href="${timelinePath(id)}">${id}</a>`;
}

/** For an item that no digest has taken: the item whose time will take it along, which may be itself. */
export async function findFirstOfGroup(
  db: Database,
  row: Row,
): Promise<{ id: string; next_fire_at: number } | undefined> {
  const group = await groupOf(row);
  for (const other of await db.run(readPossibleCompanions(row.digest ?? "", group))) {
    if ((await groupOf(other)) === group) return other;
  }
  return undefined;
}

export function explainFreeItem(row: Row, first: { id: string } | undefined): Html {
  const lead = html`An item of the digest <code>${row.digest}</code>.`;
  return first && first.id !== row.id
    ? html`${lead} It goes with ${timelineLink(first.id)}, the earliest item with the same key, topic and destinations.`
    : html`${lead} When it is due, every item with the same key, topic and destinations goes with it.`;
}
