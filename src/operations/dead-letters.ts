// Listing dead letters, counting them by cause, and replaying or discarding them.

import * as z from "zod/mini";
import { DEAD_REASONS } from "../../drizzle/notifications.ts";
import { cureFor } from "../notification/cures.ts";
import { mapResult, type Operation, together } from "../runtime/database.ts";
import { nextTickAfter } from "../schedule/time.ts";
import {
  discardDeadLetters,
  findDeadLetters,
  replayDeadLetters,
  surveyDeadLetters,
} from "../store/notifications/change-dead-letters.ts";
import type { DeadLetterFilter, Position } from "../store/notifications/dead-letter-filter.ts";
import {
  type Cause,
  countDeadLetters,
  countWithOtherCause,
  type DeadLetter as DeadLetterRow,
  groupDeadLetters,
  listDeadLetters,
} from "../store/notifications/dead-letters.ts";
import { ROWS_PER_STEP } from "../store/steps.ts";
import { readTickOffset } from "../store/ticks.ts";
import { type Context, define } from "./definition.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import {
  choiceOf,
  type DeadLetterChoice,
  type DeadLetterQuery,
  filterFields,
  toFilter,
} from "./input/dead-letter-filter.ts";
import type { Destination } from "./input/notification.ts";
import { PAGE_SIZE, type PageQuery, paging } from "./input/schemas.ts";
import { type Dated, isoTime, labelsOut, optionalText, optionalTime, type Page, pageOf, withDates } from "./output.ts";
import { type ReplayOutlook, replayOutlook } from "./replay-outlook.ts";
import { inSteps } from "./steps.ts";

/** A dead letter can be 256 KB, and a page of them must fit in memory. */
const MOST_ON_A_PAGE = 200;
/** In 25 steps, which is well inside the 50 D1 calls that the Free plan gives a request. */
const MOST_IN_A_CALL = 25 * ROWS_PER_STEP;

/** A row of the view `dead_letters`. */
export interface DeadLetter<Custom = never> extends Dated<Omit<DeadLetterRow, "channels">> {
  /** The destinations that are still owed. */
  channels: Destination<Custom>[];
}

interface BulkResult {
  /** How many there were to begin with. */
  matched: number;
  /** One call changes up to 25,000. Make the same call again while some remain. */
  remaining: number;
  dry_run: boolean;
}

/** A dry run also counts those that are past their expiry, paused, or outside their window. */
export interface ReplayResult
  extends BulkResult,
    Partial<Pick<ReplayOutlook, "expired" | "paused" | "outside_window">> {
  replayed: number;
}

export interface DiscardResult extends BulkResult {
  discarded: number;
  /** Those that stay, because they have another cause too. Left out if there are none. */
  kept?: number;
  /** In a dry run, the pending leftovers that would be cancelled with their series. Left out if there are none. */
  pending_leftovers?: number;
}

const flag = z.optional(z.boolean());
const perhaps = z.optional(z.int());
const cause = { reason: z.enum(DEAD_REASONS), error_code: optionalText, last_error: optionalText };
const bulk = { matched: z.int(), remaining: z.int(), dry_run: z.boolean() };
const position = z.object({ dead_at: z.number(), id: z.string() });

export const deadLetterOperations = <Custom>() => ({
  /** Newest first, up to 200 at a time. */
  deadLetters: define({
    summary: "List dead letters, newest first",
    access: "read",
    input: { filter: z.optional(z.strictObject({ ...filterFields, ...paging(MOST_ON_A_PAGE) })) },
    output: pageOf(
      "dead_letters",
      z.object({
        id: z.string(),
        notification_id: z.string(),
        title: z.string(),
        ...labelsOut,
        channels: z.array(z.unknown()),
        ...cause,
        occurrence_at: optionalTime,
        dead_at: isoTime,
      }),
    ),
    routes: [{ at: "GET /v1/dead-letters" }],
    run: deadLetters<Custom>,
  }),

  /** The hundred commonest causes, each with a cure. It reads every dead letter that matches. */
  deadLetterCauses: define({
    summary: "Count dead letters by cause, and suggest a cure for each of the hundred commonest",
    access: "read",
    input: { filter: z.optional(z.strictObject({ ...filterFields, by_lane: flag })) },
    output: z.object({
      causes: z.array(
        z.object({
          ...cause,
          lane: optionalText,
          series_id: optionalText,
          count: z.int(),
          last_dead_at: isoTime,
          cure: z.string(),
        }),
      ),
    }),
    routes: [{ at: "GET /v1/dead-letters/causes" }],
    run: deadLetterCauses,
  }),

  /** Sends dead letters again, to the destinations that they still owe. `skip_expired` leaves out the expired. */
  replay: define({
    summary: "Send dead letters again, to the destinations that they have not reached",
    access: "write",
    input: { filter: choiceOf({ skip_expired: flag }) },
    output: z.object({ ...bulk, replayed: z.int(), expired: perhaps, paused: perhaps, outside_window: perhaps }),
    routes: [{ at: "POST /v1/dead-letters/replay" }],
    run: replay,
  }),

  /** Deletes dead letters. Given a cause, it leaves those that have another too, unless you set `with_other_cause`. */
  discard: define({
    summary: "Delete dead letters",
    access: "write",
    input: { filter: choiceOf({ with_other_cause: flag }) },
    output: z.object({ ...bulk, discarded: z.int(), pending_leftovers: perhaps, kept: perhaps }),
    routes: [{ at: "POST /v1/dead-letters/discard" }],
    run: discard,
  }),
});

async function deadLetters<Custom>(
  { db }: Context,
  filter: DeadLetterQuery & PageQuery = {},
): Promise<{ dead_letters: DeadLetter<Custom>[] } & Page> {
  const { limit = PAGE_SIZE, cursor, ...wanted } = filter;
  const rows = await db.run(listDeadLetters({ ...toFilter(wanted), after: readCursor(cursor, position) }, limit + 1));
  const { items, next_cursor } = toPage(rows, limit, ({ dead_at, id }) => ({ dead_at, id }));
  return { dead_letters: items.map((row) => ({ ...withDates(row), channels: JSON.parse(row.channels) })), next_cursor };
}

async function deadLetterCauses(
  { db }: Context,
  filter: DeadLetterQuery & { by_lane?: boolean } = {},
): Promise<{ causes: (Dated<Cause> & { cure: string })[] }> {
  const { by_lane = false, ...wanted } = filter;
  const causes = await db.run(groupDeadLetters(toFilter(wanted), by_lane));
  return { causes: causes.map((one) => ({ ...withDates(one), cure: cureFor(one.error_code, one.reason) })) };
}

async function replay(context: Context, choice: DeadLetterChoice & { skip_expired?: boolean }): Promise<ReplayResult> {
  const { dry_run = false, skip_expired } = choice;
  const now = Date.now();
  const filter = { ...toFilter(choice), unexpiredAt: skip_expired ? now : undefined };
  if (dry_run) {
    const [groups, offsetMs] = await context.db.run(together(surveyDeadLetters(filter, now), readTickOffset()));
    const { openings: _, ...outlook } = replayOutlook(groups, nextTickAfter(now, offsetMs));
    return { ...outlook, replayed: 0, remaining: outlook.matched, dry_run };
  }
  const { changed, remaining } = await changeAll(context, filter, (letters) => replayDeadLetters(letters, now));
  return { matched: changed + remaining, replayed: changed, remaining, dry_run };
}

async function discard(
  context: Context,
  choice: DeadLetterChoice & { with_other_cause?: boolean },
): Promise<DiscardResult> {
  const { dry_run = false, with_other_cause } = choice;
  const chosen = toFilter(choice);
  // Discarding one cause must not lose what is owed to a destination that failed for another.
  const filter = { ...chosen, aloneInCause: !with_other_cause };
  const kept = with_other_cause ? 0 : await context.db.run(countWithOtherCause(chosen));
  const shared = { dry_run, ...(kept > 0 && { kept }) };
  if (dry_run) {
    const [groups, matched] = await context.db.run(
      together(surveyDeadLetters(filter, Date.now()), countDeadLetters(filter)),
    );
    const pending_leftovers = groups.reduce((sum, group) => sum + group.pending_leftovers, 0);
    return {
      matched,
      discarded: 0,
      remaining: matched,
      ...shared,
      ...(pending_leftovers > 0 && { pending_leftovers }),
    };
  }
  const { changed, remaining } = await changeAll(context, filter, discardDeadLetters);
  return { matched: changed + remaining, discarded: changed, remaining, ...shared };
}

/** Finds the matches once, and then changes them by id. Finding each step's afresh would read all that are left. */
async function changeAll(
  context: Context,
  filter: DeadLetterFilter,
  change: (letters: Position[]) => Operation<number>,
) {
  const found = await context.db.run(findDeadLetters(filter, MOST_IN_A_CALL));
  const changed = await inSteps(context, 0, (from) => {
    const next = from + ROWS_PER_STEP;
    const step = change(found.slice(from, next));
    return mapResult(step, (count) => ({ changed: count, next: next < found.length ? next : undefined }));
  });
  return { changed, remaining: found.length < MOST_IN_A_CALL ? 0 : await context.db.run(countDeadLetters(filter)) };
}
