// How each destination stands with the occurrence in hand, and what the coming ticks will do for it.

import { html } from "hono/html";
import { InvalidInput } from "../../input/invalid-input.ts";
import { cameBack, type StoredRecord } from "../../notification/ending.ts";
import { NOT_NEEDED, reachedBy } from "../../notification/send.ts";
import { type Destination, isRoute, type Route } from "../../sends/destinations.ts";
import type { WholeRow } from "../../store/notifications/read.ts";
import { shortDuration } from "../format.ts";
import { asWritten } from "../parts/dead-letter-table.ts";
import { badge, type Content, card, type Html, table } from "../parts/elements.ts";
import { OUTCOME_TONES } from "./cards.ts";
import { foretellDestination } from "./foretell.ts";
import type { Outlook } from "./outlook.ts";

export function destinationsCard(
  { row, carrier, destinations, forecast }: Outlook,
  records: StoredRecord[],
  now: number,
): Html {
  // A row that was inserted again has no sends until it is planned, so then only the markers know.
  const current = records.filter(({ occurrence_at }) => occurrence_at === row.occurrence_at);
  const markers = current.filter(({ outcome }) => outcome === "delivered");
  const reached = new Set<string>([...reachedBy(carrier), ...markers.map((one) => one.destination_id)]);
  const entries: unknown[] = JSON.parse(row.channels);
  const small = (text: string | null | undefined) => text && html`<small>${text}</small>`;
  const lines = destinations.map((destination) => {
    const { id, type, address, route, slots } = destination;
    const written = asWritten(entries[slots[0] ?? 0]);
    const note = route instanceof InvalidInput ? route.message : describeFallback(route);
    const through = isRoute(route) && route.transport ? `Through the transport ${route.transport}` : undefined;
    const next = forecast && !reached.has(id) ? foretellDestination(destination, forecast, row.state, now) : undefined;
    const bounce = current.find((one) => one.destination_id === id && cameBack(one));
    return [
      [type, small(address ?? written.address), written.copies.map(small), small(through), small(note)],
      [
        bounce ? [badge("bad", "Bounced"), small(bounce.destination)] : stateOf(destination, carrier, reached),
        small(next ?? markers.find((one) => one.destination_id === id)?.error),
      ],
    ];
  });
  return card("Destinations", table(["Destination", "State"], lines, "halves"));
}

function stateOf({ id, route }: Destination, row: WholeRow, reached: Set<string>): Content {
  const send = row.sends.find(({ destination_id }) => destination_id === id);
  if (reached.has(id)) return badge("good", "Delivered");
  if (route instanceof InvalidInput) return badge("bad", "Invalid");
  if (send?.error_code === NOT_NEEDED || (!send && route.fallbackMs !== undefined && reached.size > 0))
    return badge("quiet", "Not needed");
  if (send?.state === "skipped") return badge(OUTCOME_TONES.skipped, "Skipped");
  if (row.next_fire_at === null)
    return [badge("bad", "Not delivered"), send?.state === "failed" && html`<small>${send.error_code}</small>`];
  if (send?.state === "failed") return [badge("bad", "Failed"), html`<small>${send.error}</small>`];
  if (send?.state === "deferred") return badge(OUTCOME_TONES.deferred, "Deferred");
  if (!send && route.fallbackMs !== undefined) return badge("quiet", "Standing by");
  return (send?.failure ?? row.error_code) ? badge("warn", "To be retried") : badge("quiet", "Not sent yet");
}

function describeFallback({ fallbackMs }: Route): string | undefined {
  if (fallbackMs === undefined) return undefined;
  return `A fallback: sent if the other destinations fail for good, or if none of them has accepted after ${shortDuration(fallbackMs)}`;
}
