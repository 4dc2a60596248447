import * as z from "zod/mini";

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
