import type { Ending } from "../../notification/ending.ts";
import type { RecipientEnding } from "../../notification/recipient.ts";
import type { State } from "../../notification/row.ts";
import { badge, type Html, type Tone } from "./elements.ts";

/** What lists and timelines call each state of `duebell_status`, and each ending of a notification that has no row. */
export const STATE_NAMES: Record<State | Ending["kind"] | RecipientEnding, [Tone, string]> = {
  scheduled: ["info", "Scheduled"],
  due: ["info", "Due"],
  sending: ["info", "Sending"],
  queued: ["warn", "Queued"],
  held: ["warn", "Held"],
  retrying: ["warn", "Retrying"],
  outside_window: ["info", "Outside its window"],
  paused: ["quiet", "Paused"],
  dead: ["bad", "Dead letter"],

  delivered: ["good", "Delivered"],
  partial: ["warn", "Delivered in part"],
  undelivered: ["bad", "Not delivered"],
  bounced: ["bad", "Bounced"],
  complained: ["bad", "Marked as spam"],
  finished: ["good", "Finished"],
  skipped: ["quiet", "Skipped"],
  cancelled: ["quiet", "Cancelled"],
  too_late: ["warn", "Cancelled too late"],
  discarded: ["quiet", "Discarded"],
  deleted: ["quiet", "Deleted"],
  leftovers: ["warn", "Ended, with leftovers"],
};

export function stateBadge(state: keyof typeof STATE_NAMES): Html {
  return badge(...STATE_NAMES[state]);
}
