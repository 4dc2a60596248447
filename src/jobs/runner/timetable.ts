import { InvalidInput } from "../../input/invalid-input.ts";
import { parseBackoff } from "../../schedule/duration.ts";
import { parseRecurrence, type Recurrence } from "../../schedule/recurrence.ts";
import { nextOpening, parseSendWindow } from "../../schedule/send-window.ts";
import { type Anchor, anchorSeries, latestOccurrence, nextOccurrence } from "../../schedule/series.ts";
import { DAY } from "../../schedule/time.ts";
import { parseZone, type Zone } from "../../schedule/zone.ts";
import type { JobSchedule } from "../job.ts";

export type Timetable = ReturnType<typeof readTimetable>;

/** When a job's periods fall, and when it may run. @throws InvalidInput */
export function readTimetable(job: JobSchedule, defaultBackoff: number[]) {
  const recurrence = parseRecurrence(job.schedule);
  const zone = parseZone(job.timezone ?? "UTC");
  const window = job.window === undefined ? undefined : parseSendWindow(job.window, "window");
  return {
    backoff: job.backoff === undefined ? defaultBackoff : parseBackoff(job.backoff, "backoff"),
    /** Null if the rule never occurs from that minute on. */
    anchorAt: (minute: number) => anchorAt(recurrence, zone, minute),
    periodAfter: (anchor: Anchor, time: number) => nextOccurrence(recurrence, zone, anchor, time),
    latestPeriod: (anchor: Anchor, from: number, until: number) =>
      latestOccurrence(recurrence, zone, anchor, from, until),
    opensAt: (time: number) => (window ? nextOpening(window, zone, time) : time),
  };
}

function anchorAt(recurrence: Recurrence, zone: Zone, minute: number): Anchor | null {
  try {
    if (recurrence.kind !== "rrule") return anchorSeries(recurrence, zone, minute);
    // An RRULE takes the parts it leaves out from its start. Midnight gives zeros, not the time of a deploy.
    const wall = Math.floor(zone.toWall(minute) / DAY) * DAY;
    const first = nextOccurrence(recurrence, zone, { start: zone.toInstant(wall), wall, last: null }, minute - 1);
    return first === null ? null : anchorSeries(recurrence, zone, first, wall);
  } catch (error) {
    if (error instanceof InvalidInput) return null;
    throw error;
  }
}
