// What a row's column `standings` keeps of how its destinations have fared. `plan` reads it back.

import { type Standing, standingsOf } from "../../notification/destination-status.ts";
import type { Row } from "../../notification/row.ts";
import { CALLED, isFallback, NOT_NEEDED } from "./fallback.ts";
import type { Occurrence } from "./occurrence.ts";

export function isOwed(id: string, { reached, statuses }: Occurrence): boolean {
  const status = statuses.get(id);
  return !reached.has(id) && !(status?.kind === "skipped" && status.code === NOT_NEEDED);
}

export function toStandings(occurrence: Occurrence): string | null {
  const { destinations, reached, statuses } = occurrence;
  // An edit may have taken out a destination that was reached. It stays known, in case it is put back.
  const standings = new Map<string, Standing>(
    [...reached].map((id) => [id, { kind: "delivered", earlier: true, slots: [] }]),
  );
  for (const destination of destinations) {
    const { id, slots } = destination;
    const status = statuses.get(id) ?? standings.get(id);
    if (status?.kind === "deferred" && status.inLine) {
      // The row's `lines` say that it waits. A fallback must also remember that it has been called.
      if (isFallback(destination)) standings.set(id, { kind: "deferred", code: CALLED, until: 0 });
    } else if (status) standings.set(id, isOwed(id, occurrence) ? status : { ...status, slots });
  }
  return toJson([...standings]);
}

export function keepStandings(row: Pick<Row, "standings">, keep: (standing: Standing) => boolean): string | null {
  return toJson(Object.entries(standingsOf(row)).filter(([, standing]) => standing && keep(standing)));
}

function toJson(entries: [string, unknown][]): string | null {
  return entries.length > 0 ? JSON.stringify(Object.fromEntries(entries)) : null;
}
