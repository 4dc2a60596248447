import { InvalidInput } from "../input/invalid-input.ts";
import { quote, tidy } from "../input/text.ts";
import { boundedCache } from "./bounded-cache.ts";
import { DAY, HOUR, LATEST_TIME, MINUTE, SECOND } from "./time.ts";

/** Maps instants to wall times and back. A wall time is a local date and time, encoded as if it were UTC. */
export interface Zone {
  name: string;
  toWall(instant: number): number;
  /** A time that the clocks skip is moved forward by the gap; one that they repeat means the first pass. */
  toInstant(wall: number): number;
}

const UTC: Zone = { name: "UTC", toWall: (instant) => instant, toInstant: (wall) => wall };

const UTC_NAMES = /^(z|(etc\/)?(utc|gmt))$/i;
// Intl accepts many of these, with surprising meanings: EST has no summer time, and BST is Bangladesh.
const ABBREVIATION = /^(?!egypt$)[a-z]{1,4}t$/i;
const OFFSET = /^(utc|gmt)?_?[+\-−]/i;
const CURE = "use an IANA name such as America/New_York or Europe/Berlin, or UTC";

// A formatter takes far longer to build than to use.
const namedZone = boundedCache(500, createZone);

export function parseZone(name: string): Zone {
  const spelling = tidy(name, "timezone", 100)
    .replace(/ ?\/ ?/g, "/")
    .replaceAll(" ", "_");
  if (UTC_NAMES.test(spelling)) return UTC;
  if (ABBREVIATION.test(spelling)) {
    throw new InvalidInput("timezone", `${quote(spelling)} is an abbreviation, which is ambiguous; ${CURE}`);
  }
  if (OFFSET.test(spelling)) {
    throw new InvalidInput("timezone", `${quote(spelling)} is an offset, which cannot follow summer time; ${CURE}`);
  }
  return namedZone(spelling);
}

function createZone(name: string): Zone {
  const format = offsetFormat(name);
  const offsetAt = (instant: number) => readOffset(format.format(Math.min(Math.max(instant, 0), LATEST_TIME)));
  const resolved = format.resolvedOptions().timeZone;
  return {
    // Take Intl's letter case but not its aliases: it calls Asia/Kolkata "Asia/Calcutta".
    name: resolved.toLowerCase() === name.toLowerCase() ? resolved : name,
    toWall: (instant) => instant + offsetAt(instant),
    toInstant(wall) {
      const before = offsetAt(wall - DAY);
      const after = offsetAt(wall + DAY);
      const existsOnlyAfter =
        before !== after && offsetAt(wall - before) !== before && offsetAt(wall - after) === after;
      return wall - (existsOnlyAfter ? after : before);
    },
  };
}

function offsetFormat(timeZone: string): Intl.DateTimeFormat {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, year: "numeric", timeZoneName: "longOffset" });
  } catch {
    throw new InvalidInput("timezone", `${quote(timeZone)} is not a known time zone; ${CURE}`);
  }
}

/** Reads the end of "2024, GMT+05:30". A zero offset may be a bare "GMT". */
function readOffset(formatted: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT([+\-−])(\d\d):(\d\d)(?::(\d\d))?/.exec(formatted) ?? [];
  const size = Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND;
  return sign === "+" ? size : -size;
}

/** Undefined for UTC, which may only be a row's default, and for what is no zone, since plain SQL can store anything. */
export function zoneNamed(name: string | null | undefined): Zone | undefined {
  try {
    return name && name !== "UTC" ? parseZone(name) : undefined;
  } catch {
    return undefined;
  }
}
