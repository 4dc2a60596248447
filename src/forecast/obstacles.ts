// What would keep a request from being made, as far as that can be told without calling a hook or a provider.

import type { Deferred } from "../channels/outcome.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import type { CurrentRow } from "../notification/row.ts";
import { type LaneState, NEW_LANE } from "../notification/send.ts";
import type { DueRow, Send } from "../planner/occurrence.ts";
import { draftMessage } from "../sends/content.ts";
import { isRoute } from "../sends/destinations.ts";
import { aboutRow } from "../sends/subject.ts";
import { type Suppressions, screen } from "../sends/suppression.ts";

export type Obstacle =
  | { kind: "skipped" | "failed"; code: string; note: string | undefined }
  /** A missing secret or a bad setting. `lane` is the one that it would hold. */
  | { kind: "waits"; lane: string | undefined; note: string; state: LaneState }
  /** It is sent, but not to all its recipients. */
  | { kind: "left_out"; note: string };

export interface Known {
  suppressions: Suppressions;
  /** The row with its text. Undefined if only `prepare` knows what it will say. */
  content: CurrentRow | undefined;
  /** Only `resolveSecret` knows whether there is a named secret. */
  resolvesSecrets: boolean;
}

export async function findObstacle(row: DueRow, send: Send, known: Known, at: number): Promise<Obstacle | undefined> {
  const routeAt = (slot: number) => row.destinations.find(({ slots }) => slots.includes(slot))?.route;
  const destination = row.destinations.find(({ id }) => id === send.destination_id);
  const route = destination?.route;
  if (!destination || !isRoute(route)) return undefined;

  const replaced = (send.replaces ?? []).map(routeAt).filter(isRoute);
  const { code, note, entry } = screen({ row, route, replaced }, known.suppressions, at);
  if (code) return { kind: "skipped", code, note };

  const { channel } = route;
  const isUnknown = known.resolvesSecrets && channel.secretsOf?.(route.entry).some(({ name }) => name);
  const credential = isUnknown ? "" : await channel.credential(route.entry, aboutRow(row));
  if (typeof credential !== "string") {
    const within = credential.hold === "provider" ? channel.describeLane(route.lane).within : undefined;
    return waits(credential, within ?? route.lane);
  }
  const message = known.content && !isUnknown && (await draftMessage(known.content, destination, route, entry));
  if (message instanceof InvalidInput) return { kind: "failed", code: "invalid", note: message.message };
  if (message && "kind" in message) return waits(message, undefined);
  return note ? { kind: "left_out", note } : undefined;
}

function waits({ code, message }: Deferred, lane: string | undefined): Obstacle {
  return { kind: "waits", lane, note: message, state: { ...NEW_LANE, error_code: code, refusal: message } };
}
