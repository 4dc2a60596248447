import * as z from "zod/mini";
import { fromCursor, toCursor } from "../../client/cursor.ts";
import { InvalidInput } from "../../input/invalid-input.ts";

const DEFAULT_LIMIT = 100;
/** A dead letter can be 256 KB, and a page of them must fit in memory. */
const MAX_LIMIT = 200;
const LIMIT = `must be a whole number from 1 to ${MAX_LIMIT}`;

export const pageQuery = {
  limit: z._default(
    z.coerce.number(LIMIT).check(z.multipleOf(1, LIMIT), z.gte(1, LIMIT), z.lte(MAX_LIMIT, LIMIT)),
    DEFAULT_LIMIT,
  ),
  cursor: z.optional(z.string()),
};

/** `rows` were read with a limit of one more than `limit`, which is how a last page is known to be the last. */
export function toPage<Row>(rows: Row[], limit: number, positionOf: (row: Row) => unknown) {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit), next_cursor: last ? toCursor(JSON.stringify(positionOf(last))) : null };
}

export function readCursor<Schema extends z.ZodMiniType>(cursor: string | undefined, position: Schema) {
  if (cursor === undefined) return undefined;
  try {
    return z.parse(position, JSON.parse(fromCursor(cursor)));
  } catch {
    throw new InvalidInput("cursor", "must be the next_cursor of the page before");
  }
}
