// Cancelling, pausing and resuming: one notification, or all that have some labels.

import { constant, mapResult, together } from "../runtime/database.ts";
import { cancelStep, countToPause, pauseStep } from "../store/notifications/edit.ts";
import type { Labels } from "../store/notifications/labels.ts";
import { ALL_ROWS, ROWS_PER_STEP } from "../store/steps.ts";
import { type Answer, type Context, define } from "./definition.ts";
import { selector } from "./input/schemas.ts";
import { get, NO_SUCH_NOTIFICATION } from "./notifications.ts";
import { countOf } from "./output.ts";
import { inSteps } from "./steps.ts";

/** The notifications that match every field given. An id covers its pending leftovers and follow-ups too. */
export type Selector = Labels & { id?: string } & (
    | { id: string }
    | { tag: string }
    | { user_id: string }
    | { tenant: string }
  );

export const selectionOperations = {
  /** Deletes notifications, dead letters included, and gives how many. */
  cancel: define({
    summary: "Delete notifications, so that nothing more of them is sent",
    access: "write",
    input: { filter: selector },
    output: countOf("deleted"),
    routes: [{ at: "DELETE /v1/notifications" }, { at: "DELETE /v1/notifications/:id" }],
    missing: NO_SUCH_NOTIFICATION,
    run: (context, filter: Selector) =>
      inSteps(context, "", (after) => cancelStep({ ...filter, asRead: context.asRead }, after, ROWS_PER_STEP)),
    statement: (_, filter) => cancelStep(filter, "", ALL_ROWS),
  }),

  /** Keeps the notifications that exist now from being sent until they are resumed, and gives how many matched. */
  pause: pausing(true, "Keep notifications from being sent until they are resumed"),

  /** Ends a pause, and gives how many matched. A series goes on at its next future occurrence. */
  resume: pausing(false, "Let paused notifications be sent again"),
};

function pausing(paused: boolean, summary: string) {
  return define({
    summary,
    access: "write",
    input: { filter: selector },
    output: countOf("matched"),
    routes: [
      { at: "PATCH /v1/notifications", fixedBody: { paused } },
      { at: "PATCH /v1/notifications/:id", fixedBody: { paused }, answer: withNotification },
    ],
    missing: NO_SUCH_NOTIFICATION,
    run: (context, filter: Selector) => setPaused(context, filter, paused),
    statement: (_, filter) => pauseStep(filter, paused, "", ALL_ROWS),
  });
}

async function setPaused(context: Context, filter: Selector, paused: boolean): Promise<number> {
  const selection = { ...filter, asRead: context.asRead };
  let matched = 0;
  await inSteps(context, "", (after) => {
    const counting = after === "" ? countToPause(selection, paused) : constant(matched);
    return mapResult(together(counting, pauseStep(selection, paused, after, ROWS_PER_STEP)), ([count, step]) => {
      matched = count;
      return step;
    });
  });
  return matched;
}

/** Any other PATCH of a notification answers with it, so this does too. A series that has ended has only leftovers. */
async function withNotification(_: number, context: Context, { id = "" }: Record<string, string>): Promise<Answer> {
  const stored = await get(context, id);
  if (stored) context.worker?.sendIfDue([stored]);
  return stored ? { body: stored } : {};
}

/** An id stands for `{ id }`. */
export function toSelector(which: string | Selector): Selector {
  return typeof which === "string" ? { id: which } : which;
}
