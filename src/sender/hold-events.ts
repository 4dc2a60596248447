// The hold of a lane that is one tenant's alone is no incident, so the app is told of it in place of on-call.

import { eventKey } from "../notification/delivery-key.ts";
import { isHeld, type LaneState } from "../notification/send.ts";
import type { EventDestination } from "../outcomes/event.ts";
import { ownerOf } from "../outcomes/tenant-failure.ts";
import { DAY, toIso } from "../schedule/time.ts";
import type { HoldEventRow } from "../store/events.ts";
import type { Subject } from "../store/records.ts";

interface News {
  type: "destination.held" | "destination.released";
  error_code: string | null;
  held_since: number;
  /** The start of the hold's day that it tells of. 0 for its end. */
  told_at: number;
}

export interface HoldNews extends News {
  lane: string;
  /** A send that met the hold. */
  subject: Subject;
}

/**
 * What the app has yet to hear, now that a lane has gone from one state to another: of a hold as it begins and each day
 * after, and of its end once something is delivered.
 */
export function findNews(before: LaneState, after: LaneState, now: number): News | undefined {
  const { held_since, error_code, told_since, told_at, succeeded_at } = after;
  if (told_since !== null && !isHeld(after) && succeeded_at >= told_since)
    return { type: "destination.released", error_code: before.error_code, held_since: told_since, told_at: 0 };
  if (!ownerOf(after) || held_since === null || (held_since === told_since && now < told_at + DAY)) return undefined;
  return { type: "destination.held", error_code, held_since, told_at: now - ((now - held_since) % DAY) };
}

export function afterTelling(state: LaneState, { type, held_since, told_at }: News): LaneState {
  return { ...state, told_since: type === "destination.held" ? held_since : null, told_at };
}

export async function toEventRow(news: HoldNews, channels: EventDestination[], at: number): Promise<HoldEventRow> {
  const { type, lane, error_code, held_since, told_at, subject } = news;
  const { notification_id, tag = null, user_id = null, tenant = null, channel, destination: address } = subject;
  const isHold = type === "destination.held";
  const fate = isHold ? { outcome: "deferred", error_code } : { outcome: "delivered", error_code: null };
  const head = {
    type,
    key: await eventKey(type, lane, held_since, told_at),
    notification_id,
    occurrence_at: toIso(subject.occurrence_at),
    tag,
    user_id,
    tenant,
    lane,
    error_code,
    held_since: toIso(held_since),
    destinations: [{ channel: channel ?? "", address: address ?? null, ...fate, provider_id: null }],
  };
  return { ...subject, head, held_since: isHold ? held_since : null, channels, at };
}
