// A tenant's standing pause, and what other commands say of it.

import { spellingsOf } from "../../src/notification/spellings.ts";
import { MAX_AT_ONCE } from "../../src/operations/input/schemas.ts";
import type { Api } from "../api.ts";
import { EXIT } from "../exit.ts";
import { plainCommand } from "../plain.ts";

export const resumeTenant = plainCommand("resumeTenant", {
  show: ({ changed }) => ({
    code: changed ? EXIT.ok : EXIT.failed,
    text: [[changed ? "Resumed." : "No tenant of this name has a standing pause. See duebell paused-tenants."]],
  }),
});

/** No line unless the tenant has a standing pause. */
export async function noteOnPause(api: Api, tenant: string | null | undefined): Promise<string[]> {
  if (!tenant) return [];
  let cursor: string | undefined;
  do {
    const { tenants, next_cursor } = await api.call("pausedTenants", { limit: MAX_AT_ONCE, cursor });
    if (tenants.some((one) => spellingsOf(one.tenant).includes(tenant)))
      return [`The tenant ${tenant} has a standing pause, so nothing is sent until: duebell resume-tenant ${tenant}`];
    cursor = next_cursor ?? undefined;
  } while (cursor);
  return [];
}
