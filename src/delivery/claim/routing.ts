// What can be told of a due row without claiming it: its lanes, and whether it could simply wait in their line.

import { InvalidInput } from "../../input/invalid-input.ts";
import { parseJson } from "../../notification/json.ts";
import { isTime } from "../../notification/stored-values.ts";
import { expiryOf, readBackoff, readWindow } from "../../notification/timing.ts";
import { parseZone } from "../../schedule/zone.ts";
import type { DueRow } from "../../store/queue/read-due.ts";
import type { Channels } from "../channels.ts";
import { readEntry } from "../rules/destinations.ts";

export interface Routing {
  /** The narrowest lane of each destination, each named once. None if only a claim can tell. */
  lanes: string[];
  /** Its first destination, if the row may be parked as it is. If not, `plan` must see it before it waits. */
  parkAs: { type: string; address: string } | undefined;
  /** It is an item that a digest can take as it is. */
  isReadyItem?: boolean;
}

const UNKNOWN: Routing = { lanes: [], parkAs: undefined };

/** Gives a reader for one page of rows. It remembers what it has parsed, since rows in a backlog tend to be alike. */
export function routingReader(channels: Channels, now: number, scheduledTime: number): (row: DueRow) => Routing {
  const routeOnce = remember((json) => route(json, channels));
  const isOpenOnce = remember((json) => isOpen(JSON.parse(json), scheduledTime));
  return (row) => {
    if (row.channels === null || row.interrupted || row.takeovers > 0) return UNKNOWN;
    const routing = routeOnce(row.channels);
    const { timezone, send_window, backoff } = row;
    const inTime = isTime(row.occurrence_at) && now <= expiryOf(row) && row.occurrence_at <= (row.ends_at ?? Infinity);
    const mayWait = row.untouched === 1 && inTime && isOpenOnce(JSON.stringify({ timezone, send_window, backoff }));
    if (row.digest !== null) return { ...UNKNOWN, isReadyItem: mayWait && routing !== UNKNOWN };
    return mayWait ? routing : { ...routing, parkAs: undefined };
  };
}

function route(json: string, channels: Channels): Routing {
  const stored = parseJson(json);
  if (!Array.isArray(stored)) return UNKNOWN;
  const entries = stored.map((entry) => readEntry(entry, "channels", channels));
  const routes = entries.flatMap(({ route }) => (route instanceof InvalidInput ? [] : route));
  const [first] = entries;
  if (routes.length < entries.length || !first?.address) return UNKNOWN;
  const lanes = routes.flatMap(({ lane, fallbackMs }) => (fallbackMs === undefined ? lane : []));
  // A row with a fallback has to be woken for it, at a time that `conclude` sets.
  const parkAs = lanes.length === routes.length ? { type: first.type, address: first.address } : undefined;
  return { lanes: [...new Set(lanes)], parkAs };
}

/** False too for columns that cannot be read, which `plan` reports. */
function isOpen(row: Pick<DueRow, "timezone" | "send_window" | "backoff">, time: number): boolean {
  try {
    readBackoff(row);
    return readWindow(row, parseZone(row.timezone)).opening(time) === time;
  } catch {
    return false;
  }
}

function remember<Result>(compute: (text: string) => Result): (text: string) => Result {
  const results = new Map<string, Result>();
  return (text) => {
    if (!results.has(text)) results.set(text, compute(text));
    return results.get(text) as Result;
  };
}
