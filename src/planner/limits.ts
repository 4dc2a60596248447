// Limits on how many messages one person gets.

import * as z from "zod/mini";
import { parseInput } from "../notification/parse-input.ts";
import { parseDuration } from "../schedule/duration.ts";

/** One person gets at most this many occurrences of these topics, in any period of this length. */
export interface Limit {
  topics: string[];
  most: number;
  /** Such as `7d`. */
  within: string;
}

const limits = z.array(
  z.strictObject({
    topics: z.array(z.string().check(z.trim(), z.minLength(1))).check(z.minLength(1)),
    most: z.int().check(z.minimum(1), z.maximum(1000)),
    within: z.string(),
  }),
);

/** @throws InvalidInput naming the field that is wrong. */
export function readLimits(given: Limit[] = []) {
  return parseInput(z.object({ limits }), { limits: given }, "limits").limits.map(({ within, ...limit }, index) => ({
    ...limit,
    withinMs: parseDuration(within, `limits[${index}].within`),
  }));
}
