// The page about one notification. This file says why it is in its state, and foretell.ts what ticks will do with it
// next. Both give plain text, and the page escapes it.

import type { RowForecast } from "../../forecast/forecast.ts";
import type { Ending, StoredRecord } from "../../notification/ending.ts";
import type { DeadReason } from "../../notification/row.ts";
import { MINUTE } from "../../schedule/time.ts";
import type { WholeRow } from "../../store/notifications/read.ts";
import type { Status } from "../../store/notifications/status.ts";
import { counted, relative, utc } from "../format.ts";
import { firstSend, firstWait } from "./foretell.ts";

/** A due row waits for the next tick, and may miss one that is busy. */
const OVERDUE_AFTER_MS = 3 * MINUTE;

export const DEAD_BECAUSE: Record<DeadReason, string> = {
  exhausted: "Every retry failed",
  permanent: "Failed in a way that no retry would mend",
  partial: "Reached some destinations but not all",
  expired: "Not sent in time",
  invalid: "The row cannot be used as written",
};

export function explainRow(row: WholeRow, status: Status, forecast: RowForecast | undefined, now: number): string {
  const { state } = status;
  if (state === "dead") {
    return `${DEAD_BECAUSE[row.dead_reason ?? "permanent"]}, so the queue gave up ${relative(row.dead_at ?? now, now)}.`;
  }
  if (state === "sending") return "In flight: a run is sending it now.";
  if (state === "paused") return "No tick sends it while it is paused.";
  if (row.sends.some((send) => send.claimed_by !== null && ["waiting", "owed"].includes(send.state))) {
    return `Interrupted: the run that was sending it stopped. A tick takes it over, and repeats any send of unknown
      outcome under the same delivery key.`;
  }
  if ((row.postponed_until ?? 0) > now)
    return `Postponed: your prepare hook asked for it to wait until ${utc(row.postponed_until ?? now)}. The hook is called again then.`;
  return (forecast && whyNeverSent(forecast)) ?? explainWait(row, status, forecast, now);
}

function whyNeverSent(forecast: RowForecast): string | undefined {
  const { end, fates } = forecast;
  if (firstSend(forecast) || firstWait(forecast)) return undefined;
  if (end?.kind === "dead") return `Will not be sent: ${end.message ?? "it expires first"}.`;
  if (end?.kind === "discarded") return "Will not be sent: it expires first.";
  if (end?.kind === "limited") return "Will not be sent: its recipient has reached the limit for this topic.";
  if (end?.kind === "skipped") return "Will not be sent: all its remaining occurrences are skipped.";
  if (end?.kind === "ended") return "Ended: it has no occurrence left before its end.";
  if (end?.kind !== "done") return undefined;
  const isRepeat = [...fates.values()].some(({ kind }) => kind === "had_it");
  return `Will not be sent: ${isRepeat ? "its destinations have already accepted a notification with this id and time" : "every recipient is suppressed"}.`;
}

function explainWait(
  row: WholeRow,
  { state, lane, error_code }: Status,
  forecast: RowForecast | undefined,
  now: number,
) {
  const heldSince = forecast && firstWait(forecast)?.hold?.held_since;
  const occurrenceAt = forecast?.row.occurrence_at ?? 0;
  const deferral = row.sends.find((send) => send.state === "deferred" && send.error_code === error_code);
  if (state === "held") {
    return `The lane ${lane} was held${heldSince ? ` ${relative(heldSince, now)}` : ""}, after ${error_code}. Waiting spends no attempt.`;
  }
  if (state === "queued")
    return `Deferred: it is in line on ${lane}. ${whyDeferred(error_code ?? "paced")} Waiting spends no attempt.`;
  if (state === "retrying" && deferral)
    return `Deferred: ${whyDeferred(deferral.error_code ?? "")} Waiting spends no attempt.`;
  if (state === "retrying") return `In backoff: ${counted(row.error_count, "attempt")} failed, with ${error_code}.`;
  if (state === "outside_window" || (state === "due" && forecast?.waitsForWindow && occurrenceAt <= now)) {
    return `Waiting for its window: it may be sent only in ${row.send_window} (${row.timezone}).`;
  }
  if (row.replayed) return "Replayed: it goes again, only to the destinations that it has not reached.";
  if (state === "scheduled")
    return row.recurrence === null ? "Its time has not come yet." : "Its next occurrence is ahead.";

  if (occurrenceAt > now) {
    if (row.edit !== null || row.exceptions !== null)
      return "The next tick moves it to the occurrence that is to go next.";
    if (row.resumed_at !== null) return "Resumed: the next tick skips the occurrences that came due during the pause.";
    return "Scheduled by its rule: the series has started, and the next tick moves it to its first occurrence.";
  }
  const dueAt = row.next_fire_at ?? now;
  // An edit or a resumption makes a row due from that moment, whatever time it shows.
  const lateMs = now - Math.max(dueAt, row.revision > 1 ? row.updated_at : 0);
  if (lateMs <= OVERDUE_AFTER_MS) return "Its time has come, and ticks run once a minute.";
  return `Overdue: it came due ${relative(dueAt, now)}, and no tick has picked it up. The overview shows whether ticks are behind.`;
}

export function explainEnding({ kind, record, accepted }: Ending, now: number): string {
  if (kind === "leftovers" || !record)
    return "The series has run out or was deleted, but it left something undelivered.";
  if (kind === "deleted") return "Its row was deleted before it reached any destination.";
  const acceptance = `${counted(accepted, "destination")} accepted it`;
  const when = relative(record.attempted_at, now);
  if (kind === "bounced")
    return `${acceptance} ${when}, but the provider has since reported an e-mail as bounced or rejected.`;
  if (kind === "partial") return `${acceptance} ${when}, but a suppressed recipient was left out.`;
  if (kind === "delivered") return `${acceptance} ${when}. Its row is gone.`;
  if (kind === "too_late")
    return `It was cancelled ${when}, but ${counted(accepted, "destination")} had accepted it by then.`;
  if (kind === "finished")
    return `It went out more than once, and has no occurrence left, as when a series runs out. The last time, ${acceptance} ${when}.`;
  return `${whyNotSent(record)}${accepted > 0 ? ` Before that, ${acceptance}.` : ""}`;
}

const NOT_SENT = new Map([
  ["prepare", "Your prepare hook chose to skip it."],
  ["suppressed", "Every recipient is suppressed."],
  ["not_needed", "It is a fallback that was not used, or another transport reached its address."],
  ["expired", "It expired, and on_expiry is discard."],
  ["paused", "The series was paused when it came due."],
  ["ended", "It came after the end of its series, or after ends_at."],
  ["limit", "Its recipient had reached the limit for this topic."],
  ["skipped", "Its occurrence was skipped, or was acknowledged before it went."],
  ["acknowledged", "It is a follow-up, and its occurrence was acknowledged."],
  ["moved", "It is a follow-up, and its occurrence was given a new time."],
  ["rule_changed", "It was overdue when the rule was changed, and the new rule has no occurrence at that time."],
  ["deleted", "Its row was deleted before it was sent."],
  ["discarded", "It was a dead letter, and was discarded."],
  ["series_deleted", "Its series was deleted."],
  ["series_replaced", "Its series was replaced."],
]);

/** For a record of something that was skipped or cancelled. */
export function whyNotSent({ error_code, error }: StoredRecord): string {
  if (error_code === "pruned") return `It was a dead letter (${error}) for longer than DEAD_LETTER_RETENTION_DAYS.`;
  const why = NOT_SENT.get(error_code ?? "") ?? `It was left out, as ${error_code}.`;
  return error ? `${why} The reason given: ${error}` : why;
}

const REPORTED: Partial<Record<StoredRecord["outcome"], string>> = {
  confirmed: "The provider reports that the recipient's server took it. ",
  bounced: "The provider reports that it bounced. ",
  complained: "The provider reports that the recipient marked it as spam. ",
  rejected: "The provider reports that it did not send the e-mail after all. ",
};

/** Undefined for a record of the queue's own. */
export function whatProviderSaid({ outcome }: StoredRecord): string | undefined {
  return REPORTED[outcome];
}

function whyDeferred(code: string): string {
  if (code === "rate_limited") return "The provider asked the queue to slow down.";
  if (code === "paced") return "More is due for its destination than may be sent at once.";
  return `A send was deferred, after ${code}.`;
}
