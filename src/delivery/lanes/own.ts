// A lane that is one tenant's alone: pure functions. Its hold is no incident, so the app is told of it in place of on-call.

import { isAppsFault } from "../../outcomes/tenant-failure.ts";
import { DAY } from "../../schedule/time.ts";
import type { HoldNews } from "../../store/events.ts";
import { isHeld, type LaneState } from "./state.ts";

/** A lane's `tenant`, once it has had a row of `other`'s too. */
export function withTenant(tenant: string | null, other: string | null): string | null {
  return tenant === null || other === null || tenant === other ? (tenant ?? other) : "";
}

/** Null if its trouble is an incident: several tenants share it, or the app is at fault. */
export function ownerOf({ tenant, error_code }: LaneState): string | null {
  return (!isAppsFault(error_code) && tenant) || null;
}

/** A tenant's hold outlasts its rows. Once nothing has been tried for a day, its age says nothing about the endpoint. */
export function isStale(state: LaneState, now: number): boolean {
  return isHeld(state) && ownerOf(state) !== null && Math.max(state.tried_at, state.held_since ?? 0) < now - DAY;
}

type News = Pick<HoldNews, "type" | "error_code" | "held_since" | "told_at">;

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
