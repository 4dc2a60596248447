import type { Row } from "../../notification/row.ts";
import { MINUTE } from "../../schedule/time.ts";
import type { Status } from "../../store/notifications/status.ts";
import { relative, utc } from "../format.ts";
import type { Forecast, Held } from "./forecast.ts";

/** "What happens next", for a notification that has a row. */
export function foretell(row: Row, { state }: Status, forecast: Forecast, now: number): string {
  if (state === "dead") return "Nothing, until it is replayed or discarded.";
  if (state === "sending") return "Reload in a few seconds for the outcome.";
  const next = inWords(forecast, state === "queued", now);
  return state === "paused"
    ? `Nothing, until paused is set to 0. Suppose that you resume it now. ${next}`
    : next + ofSeries(row, forecast);
}

function inWords(forecast: Forecast, isInLine: boolean, now: number): string {
  const isNextTick = forecast.at <= now + MINUTE;
  const when = isNextTick ? "at the next tick" : `${relative(forecast.at, now)}, at ${utc(forecast.at)}`;
  if (forecast.kind === "ended") return "A tick deletes it, unsent.";
  if (forecast.kind === "discarded") return `Unless the row is changed, it is discarded as expired ${when}.`;
  if (forecast.kind === "dead") return `Unless the row is changed, it is dead-lettered as ${forecast.reason} ${when}.`;

  const { held, waitsForWindow, row } = forecast;
  const timed = `${when}${waitsForWindow ? ", when its window opens" : ""}`;
  if (!held) return isInLine && isNextTick ? "It is sent when its turn comes." : `It is sent ${timed}.`;
  const conditions = [
    `once the lane ${held.lane.name} works again`,
    !isNextTick && `no sooner than ${utc(forecast.at)}`,
    row.send_window !== null && "within its window",
  ];
  const lead = held.othersGo ? `It is sent ${timed}, but one destination only` : "It is sent";
  return `${lead} ${conditions.filter(Boolean).join(", ")}. ${otherwise(held, row)}`;
}

function otherwise({ givenUp: { at, by } }: Held, { on_expiry }: Row): string {
  if (by === "expiry")
    return `If that is not by ${utc(at)}, it is ${on_expiry === "discard" ? "discarded" : "dead-lettered"} as expired.`;
  return `If the lane has delivered nothing by ${utc(at)}, MAX_WAIT runs out and the send fails for good.`;
}

function ofSeries({ recurrence }: Row, forecast: Forecast): string {
  const losesOccurrence = recurrence !== null && forecast.kind === "dead" && forecast.reason === "expired";
  return losesOccurrence ? " That is for this occurrence alone, and the series goes on." : "";
}
