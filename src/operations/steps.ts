// D1 runs one statement at a time, and ends one that takes 30 seconds. So a change to many rows goes in steps, between
// which ticks and the app's own queries get their turn.

import type { Operation } from "../runtime/database.ts";
import type { Step } from "../store/steps.ts";
import type { Context } from "./definition.ts";
import { Interrupted } from "./errors.ts";

/**
 * Gives how many rows the steps have changed.
 * @throws Interrupted if a step fails after an earlier one has changed rows.
 */
export async function inSteps<Place>(
  { db, onChange }: Context,
  start: Place,
  step: (from: Place) => Operation<Step<Place>>,
): Promise<number> {
  let total = 0;
  for (let place: Place | undefined = start; place !== undefined; ) {
    const { changed, next }: Step<Place> = await db.run(step(place)).catch((error) => {
      throw total > 0 ? new Interrupted(total, error) : error;
    });
    onChange?.(changed);
    total += changed;
    place = next;
  }
  return total;
}
