import type { Destination } from "../../delivery/rules/destinations.ts";
import { cureFor } from "../../notification/cures.ts";
import { storedStatuses } from "../../notification/destination-status.ts";
import type { DeadReason, Row } from "../../notification/row.ts";
import { readTiming } from "../../notification/timing.ts";
import { MINUTE } from "../../schedule/time.ts";
import type { History, StoredRecord } from "../../store/notifications/history.ts";
import { counted, relative, utc } from "../format.ts";
import type { Tone } from "../parts/elements.ts";
import { asClaimed, type Forecast, forecastFor } from "./forecast.ts";

/** A due row waits for the next tick, and may miss one that is busy. */
const OVERDUE_AFTER_MS = 3 * MINUTE;

export const DEAD_BECAUSE: Record<DeadReason, string> = {
  exhausted: "Every retry failed",
  permanent: "Failed in a way that no retry would mend",
  partial: "Reached some destinations but not all",
  expired: "Not sent in time",
  invalid: "The row cannot be used as written",
};

/** Plain text, all of it: users' values appear in it as they are. */
export interface Explanation {
  tone: Tone;
  state: string;
  why: string;
  next: string;
  /** What an operator can do about it. */
  cure?: string;
}

/** Where a notification that still has its row stands, why, and what happens to it next. */
export function explainRow(row: Row, history: History, destinations: Destination[], now: number): Explanation {
  const forecast = forecastFor(row, destinations, now);
  const { next_fire_at: dueAt, dead_reason: reason } = row;
  const say = (tone: Tone, state: string, why: string, next = foretell(forecast, now)) => ({ tone, state, why, next });

  if (dueAt === null) {
    const why = `${DEAD_BECAUSE[reason ?? "permanent"]}, so the queue gave up ${relative(row.dead_at ?? now, now)}.`;
    const cure = cureFor(row.error_code, reason ?? "permanent");
    return { ...say("bad", "Dead letter", why, "Nothing, until it is replayed or discarded."), cure };
  }
  if (history.inFlight) {
    return say("info", "In flight", "A run is sending it now.", "Reload in a few seconds for the outcome.");
  }
  if (row.paused) {
    const resumed = row.recurrence === null ? "is sent once it is due" : "goes on at its next future occurrence";
    return say("quiet", "Paused", "Ticks pass over it.", `Nothing, until paused is set to 0. Then it ${resumed}.`);
  }
  if (row.claim_token !== null) {
    const next = "A tick takes it over, and repeats any send of unknown outcome under the same delivery key.";
    return say("warn", "Interrupted", "The run that was sending it stopped before it could finish.", next);
  }
  if (forecast.kind === "dead") return say("bad", "Will not be sent", `${forecast.message}.`);
  if (forecast.kind === "ended") return say("quiet", "Ended", "It has no occurrence left before its end.");

  if (history.hold) {
    const { lane, error_code, held_since } = history.hold;
    const why = `The lane ${lane} was held ${relative(held_since, now)}, after ${error_code}. Waiting spends no attempt.`;
    const next =
      "It is sent as soon as the hold is released. If that takes longer than MAX_WAIT, the send fails for good.";
    return { ...say("warn", "Held", why, next), cure: cureFor(error_code) };
  }
  const windowClosed = readTiming(asClaimed(row, now)).window.opening(now) > now;
  if (windowClosed && (dueAt <= now || row.occurrence_at !== null)) {
    return say("info", "Waiting for its window", `It may be sent only in ${row.send_window} (${row.timezone}).`);
  }
  const deferral = Object.values(storedStatuses(row)).find((status) => status?.kind === "deferred");
  if (deferral || row.waiting_on) {
    const why = `${whyDeferred(deferral?.code ?? "paced")} Waiting spends no attempt.`;
    const { pausedUntil: at } = history;
    const inLine = at ? foretell({ kind: "send", at, waitsForWindow: false }, now) : "It is sent when its turn comes.";
    return say("warn", "Deferred", why, row.waiting_on ? inLine : undefined);
  }
  if (dueAt < now - OVERDUE_AFTER_MS) {
    const why = `It came due ${relative(dueAt, now)}, and no tick has taken it on.`;
    return say("warn", "Overdue", why, "It goes out when a tick reaches it. The overview says if ticks are behind.");
  }
  if (row.error_code !== null) {
    return say("warn", "In backoff", `${counted(row.error_count, "attempt")} failed, with ${row.error_code}.`);
  }
  if (row.replayed) return say("info", "Replayed", "It goes again, only to the destinations that it has not reached.");
  if (forecast.at <= now) return say("info", "Due", "Its time has come, and ticks run once a minute.");
  return say(
    "info",
    "Scheduled",
    row.recurrence === null ? "Its time has not come yet." : "Its next occurrence is ahead.",
  );
}

/** What became of a notification whose row is gone, by the records of its last occurrence. */
export function explainGone({ records, leftovers }: History, now: number): Explanation {
  const last = records.filter((record) => record.occurrence_at === records[0]?.occurrence_at);
  const accepted = last.filter(({ outcome }) => outcome === "delivered");
  const missed = last.filter(
    (record) => !accepted.some(({ destination_id }) => destination_id === record.destination_id),
  );
  const [latest] = last;
  const gone = (tone: Tone, state: string, why: string) => ({ tone, state, why, next: "Nothing more is sent." });

  if (leftovers.length > 0 || !latest) {
    const why = "The series has run out or was deleted, but it left something undelivered.";
    return {
      tone: "warn",
      state: "Ended, with leftovers",
      why,
      next: "Each leftover below has a timeline of its own.",
    };
  }
  if (accepted.length > 0 && missed.length === 0) {
    const when = relative(latest.attempted_at, now);
    return gone(
      "good",
      "Delivered",
      `${counted(accepted.length, "destination")} accepted it ${when}. Its row is gone.`,
    );
  }
  if (latest.outcome === "skipped" || latest.outcome === "cancelled") {
    return gone("quiet", latest.outcome === "skipped" ? "Skipped" : "Cancelled", whyNotSent(latest));
  }
  const reach = accepted.length > 0 ? "every destination that was tried" : "any destination";
  return gone("quiet", "Deleted", `Its row was deleted, discarded or readdressed before it reached ${reach}.`);
}

const NOT_SENT = new Map([
  ["prepare", "Your prepare hook chose to skip it."],
  ["paused", "The series was paused when it came due."],
  ["ended", "It came after the end of its series, or after ends_at."],
  ["series_deleted", "Its series was deleted."],
  ["series_replaced", "Its series was replaced."],
]);

/** For a record of something that was skipped or cancelled. */
export function whyNotSent({ error_code, error }: StoredRecord): string {
  const why = NOT_SENT.get(error_code ?? "") ?? `It was left out, as ${error_code}.`;
  return error ? `${why} The reason given: ${error}` : why;
}

function whyDeferred(code: string): string {
  if (code === "rate_limited") return "The provider asked the queue to slow down.";
  if (code === "paced") return "More is due for its destination than may be sent at once.";
  if (code === "out_of_budget") return "The tick ran out of time or calls before its turn.";
  return `A send was put off, after ${code}.`;
}

function foretell(forecast: Forecast, now: number): string {
  if (forecast.kind === "ended") return "A tick deletes it, unsent.";
  const when = forecast.at <= now ? "at the next tick" : `${relative(forecast.at, now)}, at ${utc(forecast.at)}`;
  if (forecast.kind === "dead") return `Unless the row is changed, it is dead-lettered as ${forecast.reason} ${when}.`;
  return `It is sent ${when}${forecast.waitsForWindow ? ", when its window opens" : ""}.`;
}
