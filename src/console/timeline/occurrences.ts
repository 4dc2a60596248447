// The card that lists a series' next occurrences.

import { html } from "hono/html";
import { atItsOccurrence } from "../../notification/calendar.ts";
import { type Ahead, occurrencesAhead } from "../../notification/upcoming.ts";
import { parseZone } from "../../schedule/zone.ts";
import type { WholeRow } from "../../store/notifications/read.ts";
import { local } from "../format.ts";
import { badge, type Content, card, table, timestamp } from "../parts/elements.ts";
import { pathTo } from "../paths.ts";
import type { Outlook } from "./outlook.ts";

const SENDS_SHOWN = 5;
/** With those that are skipped, or expire before their window opens. */
const MOST_LOOKED_AT = 40;

export function occurrencesCard({ row, pausedTenant }: Outlook, mayWrite: boolean, now: number): Content {
  if (row.next_fire_at === null || (row.recurrence ?? row.exceptions) === null) return undefined;
  const isPaused = row.paused === 1 || pausedTenant !== undefined;
  const shown: Ahead[] = [];
  let looked = 0;
  for (const ahead of occurrencesAhead(
    atItsOccurrence({ ...row, resumed_at: isPaused ? now : row.resumed_at }, now),
    now,
  )) {
    if (ahead.at !== null || ahead.exception) shown.push(ahead);
    if (++looked === MOST_LOOKED_AT || shown.filter(({ at }) => at !== null).length === SENDS_SHOWN) break;
  }
  if (shown.length === 0) return undefined;

  const zone = parseZone(row.timezone);
  const inUtc = zone.name !== "UTC";
  const lines = shown.map((ahead) => [
    [local(ahead.order, zone), ahead.exception && [" ", noteOn(ahead)]],
    ...(inUtc ? [ahead.at !== null && timestamp(ahead.at)] : []),
    ...(mayWrite ? [links(row, ahead)] : []),
  ]);
  return card(
    `Next occurrences, in ${zone.name}`,
    table([zone.name, ...(inUtc ? ["UTC"] : []), ...(mayWrite ? ["Change"] : [])], lines),
    isPaused ? html`<small>Once it is resumed</small>` : row.send_window && html`<small>Within its window</small>`,
  );
}

function noteOn({ exception, at, occurrence }: Ahead): Content {
  if (exception === "skipped") return badge("quiet", "Skipped");
  if (at === null) return badge("warn", "Expires before its window opens");
  return badge("info", `Moved from ${occurrence.replace("T", " ")}`);
}

function links({ id }: WholeRow, { occurrence, exception }: Ahead): Content {
  const link = (action: string, label: string) =>
    html`<a href="${pathTo(`/notification/${action}`, { id, occurrence })}" aria-label="${label} ${occurrence}">${label}…</a> `;
  return [
    exception !== "skipped" && [link("skip", "Skip"), link("move", "Move")],
    exception && link("restore", "Restore"),
  ];
}
