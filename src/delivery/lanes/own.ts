// A lane that is one tenant's alone: pure functions. Its hold is no incident, so the app is told of it in place of on-call.

import { DAY } from "../../schedule/time.ts";
import type { HoldNews } from "../../store/queue/events.ts";
import { isHeld, type LaneState } from "./state.ts";

/** A lane's `tenant`, once it has had a row of `other`'s too. */
export function withTenant(tenant: string | null, other: string | null): string | null {
  return tenant === null || other === null || tenant === other ? (tenant ?? other) : "";
}

type News = Pick<HoldNews, "type" | "error_code" | "held_since" | "told_at">;

/**
 * What the app has yet to hear, now that a lane has gone from one state to another: of a hold as it begins and each day
 * after, and of its end once something is delivered.
 */
export function findNews(before: LaneState, after: LaneState, now: number): News | undefined {
  const { tenant, held_since, error_code, told_since, told_at, succeeded_at } = after;
  if (told_since !== null && !isHeld(after) && succeeded_at >= told_since)
    return { type: "destination.released", error_code: before.error_code, held_since: told_since, told_at: 0 };
  if (!tenant || held_since === null || (held_since === told_since && now < told_at + DAY)) return undefined;
  return { type: "destination.held", error_code, held_since, told_at: now - ((now - held_since) % DAY) };
}

export function afterTelling(state: LaneState, { type, held_since, told_at }: News): LaneState {
  return { ...state, told_since: type === "destination.held" ? held_since : null, told_at };
}
