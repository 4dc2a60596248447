import * as z from "zod/mini";
import { type ActionRow, listActions } from "../store/actions.ts";
import { type Context, define } from "./definition.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import { PAGE_SIZE, type PageQuery, paging } from "./input/schemas.ts";
import { type Dated, isoTime, type Page, pageOf, withDates } from "./output.ts";

/** A row of `duebell_actions`. */
export type Action = Dated<Omit<ActionRow, "id">>;

export const actionOperations = {
  /** Who has changed what through the console, HTTP or the command line, newest first. */
  actions: define({
    summary: "List who has changed what through the console, HTTP or the command line, newest first",
    access: "read",
    input: { query: z.optional(z.strictObject(paging())) },
    output: pageOf(
      "actions",
      z.object({
        at: isoTime,
        actor: z.string(),
        operation: z.string(),
        selected: z.record(z.string(), z.unknown()),
        changed: z.nullable(z.int()),
      }),
    ),
    routes: [{ at: "GET /v1/actions" }],
    run: actions,
  }),
};

async function actions({ db }: Context, query: PageQuery = {}): Promise<{ actions: Action[] } & Page> {
  const { limit = PAGE_SIZE, cursor } = query;
  const rows = await db.run(listActions(limit + 1, readCursor(cursor, z.tuple([z.number(), z.string()]))));
  const { items, next_cursor } = toPage(rows, limit, ({ at, id }) => [at, id]);
  return { actions: items.map(({ id: _, ...row }) => withDates(row)), next_cursor };
}
