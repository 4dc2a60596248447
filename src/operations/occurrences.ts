// Changing single occurrences and stretches of time, and moving a user to another zone. Given an id, the client reads the
// row, and so can refuse a time that is no occurrence. A statement cannot, and leaves that to the planner.

import * as z from "zod/mini";
import { InvalidInput } from "../input/invalid-input.ts";
import { atItsOccurrence, readCalendar, readingOf } from "../notification/calendar.ts";
import { parseFollowUpId } from "../notification/follow-ups.ts";
import { constant, mapResult, type Operation, together } from "../runtime/database.ts";
import {
  addException,
  checkCount,
  checkEntry,
  type Exception,
  isPast,
  writeExceptions,
} from "../schedule/exceptions.ts";
import { parseInstant } from "../schedule/instant.ts";
import { parseZone } from "../schedule/zone.ts";
import {
  acknowledgeLatest,
  addExceptionStep,
  type EditedRow,
  readToEdit,
  saveExceptions,
  setZoneStep,
  stopFollowUpsStep,
} from "../store/notifications/calendar.ts";
import { ALL_ROWS, ROWS_PER_STEP } from "../store/steps.ts";
import { type Context, change, define, packed } from "./definition.ts";
import { Conflict, changedMeanwhile } from "./errors.ts";
import type { StoredNotification, Time } from "./input/notification.ts";
import { key, selectorWith, time } from "./input/schemas.ts";
import { NO_SUCH_NOTIFICATION, writeOne } from "./notifications.ts";
import { countOf, notification } from "./output.ts";
import { type Selector, toSelector } from "./selections.ts";
import { inSteps } from "./steps.ts";

/** A stretch of time, both ends included. A date stands for all of that day, in each notification's own zone. */
export interface Range {
  from: Time;
  until: Time;
}

type Choice = Selector & Partial<Range> & { occurrence?: Time };

export const occurrenceOperations = <Custom>() => ({
  /** Skips an occurrence, or all in a range, with their follow-ups. Gives how many notifications it has covered. */
  skip: choosing("skip", "Skip one occurrence, or all from one time until another"),

  /** Undoes skips and moves, of an occurrence or of all in a range. Gives how many notifications it has covered. */
  restore: choosing("restore", "Undo the skip or move of one occurrence, or of all from one time until another"),

  /** Sends one occurrence at another time, which must lie between its neighbours. Null if there is no such notification. */
  move: define({
    summary: "Send one occurrence at another time",
    access: "write",
    input: { id: key, occurrence: time, to: time },
    output: notification,
    routes: [{ at: "POST /v1/notifications/:id/move" }],
    missing: NO_SUCH_NOTIFICATION,
    run: move<Custom>,
    statement: (_, id, occurrence, to) => addExceptionStep({ id }, checked({ move: occurrence, to }), "", ALL_ROWS),
  }),

  /**
   * Stops the follow-ups of an occurrence, and the occurrence itself if it has yet to go. With no occurrence, it means
   * the latest, or for the id of a follow-up, the one that it follows. Gives how many messages it has stopped.
   */
  acknowledge: define({
    summary: "Stop the follow-ups of an occurrence, and the occurrence itself if it has not been sent yet",
    access: "write",
    input: { id: key, occurrence: z.optional(time) },
    output: countOf("stopped"),
    routes: [{ at: "POST /v1/notifications/:id/acknowledge" }],
    run: acknowledge,
    statement(_, given, occurrence) {
      const { id, entry } = toAcknowledge(given, occurrence);
      if (!entry) return acknowledgeLatest(id);
      // As a range, a local time that is no occurrence any more does the series no harm.
      const isLocal = parseInstant(entry.skip, "occurrence", parseZone("UTC")).wall !== undefined;
      const skipping = addExceptionStep({ id }, isLocal ? { ...entry, until: entry.skip } : entry, "", ALL_ROWS);
      return together(stopFollowUps({ id }, entry, "acknowledged"), skipping);
    },
  }),

  /** Keeps the local times of series, on another zone's clock. Gives how many notifications were in another zone. */
  setTimezone: packed(
    (which: string | Selector, timezone: string) => ({
      ...toSelector(which),
      ...(timezone !== undefined && { timezone }),
    }),
    define({
      summary: "Give notifications another time zone. A series keeps its local times",
      access: "write",
      input: { request: selectorWith({ timezone: z.string() }) },
      output: countOf("changed"),
      routes: [{ at: "POST /v1/notifications/timezone" }],
      async run(context, { timezone, ...selector }: Selector & { timezone: string }) {
        const { name } = parseZone(timezone);
        return inSteps(context, "", (after) => setZoneStep(selector, name, after, ROWS_PER_STEP));
      },
      statement: (_, { timezone, ...selector }) => setZoneStep(selector, parseZone(timezone).name, "", ALL_ROWS),
    }),
  ),
});

function choosing(verb: "skip" | "restore", summary: string) {
  const isRange = (when: unknown): when is Range => typeof when === "object" && !(when instanceof Date);
  return packed(
    (which: string | Selector, when: Time | Range) => ({
      ...toSelector(which),
      ...(isRange(when) ? when : when !== undefined && { occurrence: when }),
    }),
    define({
      summary,
      access: "write",
      input: {
        request: selectorWith({ occurrence: z.optional(time), from: z.optional(time), until: z.optional(time) }),
      },
      output: countOf("matched"),
      routes: [{ at: `POST /v1/notifications/${verb}` }, { at: `POST /v1/notifications/:id/${verb}` }],
      missing: NO_SUCH_NOTIFICATION,
      run: (context, choice: Choice) => skipOrRestore(context, readChoice(verb, choice)),
      statement(_, choice) {
        const { selector, entry } = readChoice(verb, choice);
        return together(stopFollowUps(selector, entry, "skipped"), addExceptionStep(selector, entry, "", ALL_ROWS));
      },
    }),
  );
}

function readChoice(verb: "skip" | "restore", { occurrence, from, until, ...selector }: Choice) {
  const first = occurrence ?? from;
  if (first === undefined || (occurrence === undefined ? until === undefined : (from ?? until) !== undefined))
    throw new InvalidInput("occurrence", "give one occurrence, or else both from and until");
  // Among several rows, some have no occurrence at that time. As a range, it leaves those alone.
  const last = until ?? (selector.id === undefined ? occurrence : undefined);
  return { selector, entry: checked(verb === "skip" ? { skip: first, until: last } : { restore: first, until: last }) };
}

function checked<Entry extends Exception>(entry: Entry): Entry {
  checkEntry(entry, "");
  return entry;
}

function stopFollowUps(selector: Selector, entry: Exception, why: "skipped" | "acknowledged"): Operation<number> {
  if (!("skip" in entry)) return constant(0);
  return mapResult(stopFollowUpsStep(selector, entry, why, "", ALL_ROWS), ({ changed }) => changed);
}

async function skipOrRestore(context: Context, { selector, entry }: ReturnType<typeof readChoice>): Promise<number> {
  const { id } = selector;
  if (id === undefined) {
    const stopping = (after: string) => stopFollowUpsStep(selector, entry, "skipped", after, ROWS_PER_STEP);
    const stopped = "skip" in entry ? await inSteps(context, "", stopping) : 0;
    return (await inSteps(context, "", (after) => addExceptionStep(selector, entry, after, ROWS_PER_STEP))) || stopped;
  }
  const row = await context.db.run(readToEdit({ ...selector, id, asRead: context.asRead }));
  const saving = row ? saveExceptions(row, withEntry(row, entry).list, entry) : constant(0);
  const [stopped, saved] = await context.db.run(together(stopFollowUps(selector, entry, "skipped"), saving));
  context.onChange?.(stopped + saved);
  if (row && saved === 0) throw changedMeanwhile();
  return saved || stopped;
}

async function move<Custom>(
  context: Context,
  id: string,
  occurrence: Time,
  to: Time,
): Promise<StoredNotification<Custom> | null> {
  const entry = checked({ move: occurrence, to });
  const row = await context.db.run(readToEdit({ id, asRead: context.asRead }));
  if (!row) return null;
  const { list, isAboutBegun } = withEntry(row, entry);
  if (isAboutBegun)
    throw new InvalidInput(
      "occurrence",
      "has come due already; reschedule it if it has not been sent yet, or else schedule a one-shot",
    );
  return writeOne(context, row.id, saveExceptions(row, list, entry));
}

function toAcknowledge(given: string, occurrence: Time | undefined): { id: string; entry?: { skip: Time } } {
  const followUp = parseFollowUpId(given);
  const skip = occurrence !== undefined && !followUp ? occurrence : followUp?.occurrence_at;
  return { id: followUp?.follows ?? given, entry: skip === undefined ? undefined : checked({ skip }) };
}

async function acknowledge(context: Context, given: string, occurrence?: Time): Promise<number> {
  const { id, entry } = toAcknowledge(given, occurrence);
  if (!entry) return change(context, acknowledgeLatest(id));
  const [stopped, row] = await context.db.run(
    together(stopFollowUps({ id }, entry, "acknowledged"), readToEdit({ id })),
  );
  context.onChange?.(stopped);
  // Follow-ups show that it has come due. If the row has moved on since, that name may now be another occurrence's.
  if (!row?.takes_exceptions || (stopped > 0 && row.occurrence_at === null)) return stopped;
  // The rule may have changed since the message went, so a time in the past need not be an occurrence.
  const { list, isNew } = withEntry(row, entry, "any past time");
  return stopped + (isNew ? await change(context, saveExceptions(row, list, entry)) : 0);
}

/** @throws InvalidInput if the entry does not fit the row's rule. */
function withEntry(row: EditedRow, entry: Exception, takes?: "any past time") {
  if (!row.takes_exceptions)
    throw new Conflict(
      "only a pending notification has occurrences: not a dead letter, leftover, follow-up or digest item",
    );
  const now = Date.now();
  const calendar = readCalendar(atItsOccurrence(row, now), now);
  const reading = { ...readingOf(calendar, now), ...(!takes && { pastBefore: -Infinity }) };
  const folded = addException(calendar.exceptions, entry, reading, "");
  const added = folded.filter((one) => !calendar.exceptions.includes(one));
  const due = calendar.due ?? Infinity;
  const list = writeExceptions(checkCount(folded.filter((one) => !isPast(one, calendar, due, now))));
  const firstToBegin = row.occurrence_at === null ? due : (calendar.after(due) ?? Infinity);
  return {
    list,
    isNew: list !== writeExceptions(calendar.exceptions),
    isAboutBegun: added.some((one) => isPast(one, calendar, firstToBegin, now)),
  };
}
