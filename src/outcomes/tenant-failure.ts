// Who hears of a failure on a lane that is one tenant's alone. On-call is spared only if the tenant's receiver is at
// fault, and an outcome event tells the app so.

import type { LaneState } from "../notification/send.ts";

/** The error codes that only the app can mend: its rows, its hooks, its secrets and its settings. */
const APP_FAULTS = new Set([
  "invalid",
  "crashed",
  "prepare_failed",
  "missing_credential",
  "invalid_credential",
  "secret_lookup_failed",
  "invalid_setting",
]);

export function isAppsFault(errorCode: string | null | undefined): boolean {
  return APP_FAULTS.has(errorCode ?? "");
}

/** The tenant whose own affair a lane's trouble is. Null if it is on-call's. */
export function ownerOf({ tenant, error_code }: Pick<LaneState, "tenant" | "error_code">): string | null {
  return tenant && !isAppsFault(error_code) ? tenant : null;
}
