import * as z from "zod/mini";
import { SUPPRESSION_REASONS } from "../../drizzle/suppressions.ts";
import { deleteSuppression, listSuppressions, saveSuppression } from "../store/suppressions.ts";
import { type Context, change, define } from "./definition.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import { key, PAGE_SIZE, type PageQuery, paging, selecting } from "./input/schemas.ts";
import {
  asGiven,
  asStoredAddress,
  type NewSuppression,
  newSuppression,
  type Suppression,
  type SuppressionKey,
  suppressionKey,
  toNewSuppression,
  toSuppressed,
} from "./input/suppression.ts";
import { countOf, isoTime, optionalTime, type Page, pageOf, withDates } from "./output.ts";

export const suppression = z.object({
  channel: z.string(),
  address: z.string(),
  topic: z.string(),
  tenant: z.string(),
  reason: z.enum(SUPPRESSION_REASONS),
  created_at: isoTime,
  expires_at: optionalTime,
});

const position = z.tuple([z.string(), z.string(), z.string(), z.string()]);

export const suppressionOperations = {
  /** In the order of their addresses. With a `tenant`, it leaves out those that are for every tenant. */
  suppressions: define({
    summary: "List the recipients who are not sent to",
    access: "read",
    input: { filter: z.optional(z.strictObject({ address: selecting(key), tenant: selecting(key), ...paging() })) },
    output: pageOf("suppressions", suppression),
    routes: [{ at: "GET /v1/suppressions" }],
    run: suppressions,
  }),

  /** Stops sends to a recipient, retries and replays included. If there is one already, the stronger reason stays. */
  suppress: define({
    summary: "Stop sends to a recipient, for everything or for one topic or tenant",
    access: "write",
    input: { suppression: newSuppression },
    output: suppression,
    routes: [{ at: "POST /v1/suppressions" }],
    run: suppress,
    statement: (known, given) => saveSuppression(toNewSuppression(given, known)),
  }),

  /** Lifts the suppression with this address, channel, topic, tenant and reason, and gives whether there was one. */
  unsuppress: define({
    summary: "Lift a manual suppression, or one that has the given reason",
    access: "write",
    input: { suppression: suppressionKey },
    output: countOf("deleted"),
    routes: [{ at: "DELETE /v1/suppressions" }],
    run: unsuppress,
    statement: (known, given) => deleteSuppression(toSuppressed(given, known)),
  }),
};

async function suppressions(
  { db }: Context,
  filter: { address?: string; tenant?: string } & PageQuery = {},
): Promise<{ suppressions: Suppression[] } & Page> {
  const { address, tenant, limit = PAGE_SIZE, cursor } = filter;
  const wanted = { address: address && asStoredAddress(address), tenant };
  const rows = await db.run(listSuppressions(wanted, limit + 1, readCursor(cursor, position)));
  const { items, next_cursor } = toPage(rows, limit, (row) => [row.address, row.channel, row.topic, row.tenant]);
  return { suppressions: items.map(withDates), next_cursor };
}

async function suppress({ db, known, onChange }: Context, suppression: NewSuppression): Promise<Suppression> {
  const saved = await db.run(saveSuppression(toNewSuppression(suppression, known)));
  onChange?.(1);
  return withDates(saved);
}

/** Whatever is listed can be lifted, even if SQL has stored an address or a channel that `suppress` would refuse. */
async function unsuppress(context: Context, suppression: SuppressionKey): Promise<boolean> {
  if (!(await context.db.run(deleteSuppression(asGiven(suppression)))))
    return change(context, deleteSuppression(toSuppressed(suppression, context.known)));
  context.onChange?.(1);
  return true;
}
