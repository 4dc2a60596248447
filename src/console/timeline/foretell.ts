// Puts a forecast into words: for the whole notification, for one destination, and for a line in a list.

import type { RowForecast } from "../../forecast/forecast.ts";
import type { End, Fate } from "../../forecast/play.ts";
import type { Row, State } from "../../notification/row.ts";
import { NOT_NEEDED } from "../../notification/send.ts";
import { MINUTE } from "../../schedule/time.ts";
import type { Destination } from "../../sends/destinations.ts";
import { relative, utc } from "../format.ts";

type Of<Kind> = Extract<Fate, { kind: Kind }>;

/** "What happens next", for a notification that has a row. */
export function foretell(row: Row, state: State, forecast: RowForecast | undefined, now: number): string | undefined {
  if (state === "dead") return "Nothing, until it is replayed or discarded.";
  if (state === "sending") return "Reload in a few seconds for the outcome.";
  const next = forecast && inWords(forecast, state, now);
  if (state === "paused")
    return `Nothing, until it is resumed.${next ? ` Suppose that you resume it now. ${next}` : ""}`;
  const { end } = forecast ?? {};
  const losesOccurrence = row.recurrence !== null && end?.kind === "dead" && end.reason !== "invalid";
  return next && `${next}${losesOccurrence ? " That applies to this occurrence only, and not to the series." : ""}`;
}

/** The first send that waits for nothing but its time. */
export function firstSend({ fates }: RowForecast): Of<"sent"> | undefined {
  const sends = [...fates.values()].flatMap((fate) => (fate.kind === "sent" && !fate.ifStillWaiting ? fate : []));
  return sends.sort((a, b) => a.at - b.at)[0];
}

export function firstWait({ fates }: RowForecast): Of<"waits"> | undefined {
  return [...fates.values()].find((fate) => fate.kind === "waits");
}

export function inWords(forecast: RowForecast, state: State, now: number): string | undefined {
  const { end, fates, destinations } = forecast;
  const [send, wait] = [firstSend(forecast), firstWait(forecast)];
  if (send) {
    const goesToAll = destinations.every(({ id }) => {
      const fate = fates.get(id);
      return fate?.kind === "sent" ? fate.at === send.at : isUnneeded(fate) || fate?.kind === "had_it";
    });
    const lead = `It is sent ${timeOfSend(send, forecast, state, now)}`;
    if (goesToAll) return `${lead}.`;
    return `${lead}, but not to every destination: see below. ${wait ? ifStillWaiting(end) : then(end)}`;
  }
  if (wait) {
    const standsIn = [...fates.values()].find(({ kind }) => kind === "sent");
    const otherwise = standsIn
      ? `If it is still waiting at ${utc(standsIn.at)}, a fallback is sent.`
      : ifStillWaiting(end);
    return `It is sent ${endOfWait(wait, forecast, now)}. ${otherwise}`;
  }
  if (!end || end.kind === "gathered") return undefined;
  if (end.kind === "ended" || end.kind === "skipped") return "A tick deletes it, unsent.";
  if (end.kind === "done" || end.kind === "limited") return `It ends with nothing more sent, ${when(end.at, now)}.`;
  return `Unless the row is changed, it is ${givenUp(end)} ${when(end.at, now)}.`;
}

/** Undefined where the notification's own forecast says all that is known. */
export function foretellDestination({ id }: Destination, forecast: RowForecast, state: State, now: number) {
  const fate = forecast.fates.get(id);
  if (!fate || isUnneeded(fate)) return undefined;
  const note = fate.note ? ` (${fate.note})` : "";
  if (fate.kind === "had_it") return "Not sent again: this destination has accepted this occurrence";
  if (fate.kind === "waits") return `Sent ${endOfWait(fate, forecast, now)}${note}`;
  if (fate.kind !== "sent") return `${fate.kind === "failed" ? "Fails" : "Skipped"} as ${fate.code}${note}`;
  if (fate.ifStillWaiting) return `Sent at ${utc(fate.at)}, if the others are still waiting`;
  return `Sent ${timeOfSend(fate, forecast, state, now)}${note}`;
}

/** A forecast has every send accepted, so it cannot tell whether a fallback will be needed. */
export function isUnneeded(fate: Fate | undefined): boolean {
  return fate?.kind === "skipped" && fate.code === NOT_NEEDED;
}

function timeOfSend({ at }: Fate, forecast: RowForecast, state: State, now: number): string {
  const { waitsForWindow, mayBeSooner, awaitsPrepare } = forecast;
  const parts = [
    state === "queued" && at <= now + MINUTE ? "when its turn comes" : when(at, now),
    waitsForWindow && "when its window opens",
    mayBeSooner && "or sooner with another item of its digest",
    awaitsPrepare && "unless your prepare hook skips or postpones it",
  ];
  return parts.filter(Boolean).join(", ");
}

function endOfWait({ lane, at }: Of<"waits">, { row }: RowForecast, now: number): string {
  const conditions = [
    lane ? `once the lane ${lane} works again` : "once its setting is mended",
    at > now + MINUTE && `no sooner than ${utc(at)}`,
    row.send_window !== null && "within its window",
  ];
  return conditions.filter(Boolean).join(", ");
}

function ifStillWaiting(end: End | undefined): string {
  const isGivenUp = end?.kind === "dead" || end?.kind === "discarded";
  return isGivenUp ? `If it still waits at ${utc(end.at)}, it is ${givenUp(end)}.` : "";
}

function then(end: End | undefined): string {
  return end?.kind === "dead" || end?.kind === "discarded" ? `It is then ${givenUp(end)}.` : "";
}

function givenUp(end: End): string {
  return end.kind === "dead" ? `dead-lettered as ${end.reason}` : "discarded as expired";
}

function when(at: number, now: number): string {
  return at <= now + MINUTE ? "at the next tick" : `${relative(at, now)}, at ${utc(at)}`;
}
