// The option `limits`.

import * as z from "zod/mini";
import { parseDuration } from "../schedule/duration.ts";
import { MINUTE } from "../schedule/time.ts";
import { parseInput } from "./parse-input.ts";
import { plainTopic } from "./suppression.ts";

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
  return parseInput(z.object({ limits }), { limits: given }, "limits").limits.map(
    ({ topics, most, within }, index) => ({
      topics: topics.map(plainTopic),
      most,
      withinMs: Math.max(MINUTE, parseDuration(within, `limits[${index}].within`)),
    }),
  );
}

export type Limits = ReturnType<typeof readLimits>;
