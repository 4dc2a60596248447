// A tenant's standing pause. Its row in `duebell_paused_tenants` makes the planner set aside each notification as it comes
// due: see `waitForTenant`. These steps do the same for those that are under way already, and undo it.

import { sql } from "drizzle-orm";
import { NOW, sendsOf } from "../../drizzle/rules/parts.ts";
import { spellingsOf } from "../notification/spellings.ts";
import { mapResult, type Operation, query, together, write } from "../runtime/database.ts";
import { LATEST_TIME } from "../schedule/time.ts";
import { listOf } from "./json-rows.ts";
import { hasKey } from "./keys.ts";
import { counted, type Step, stepByLabels } from "./steps.ts";

export interface PausedTenant {
  tenant: string;
  paused_at: number;
  /** 1 if resuming it stopped before it had reached every row. */
  resuming: number;
}

const CLOCK = sql.raw(NOW);

/** Gives whether it was not paused before. */
export function startPause(tenant: string): Operation<boolean> {
  const starting = counted(sql`INSERT INTO duebell_paused_tenants (spelling, tenant, paused_at)
    SELECT value, ${tenant}, ${CLOCK} FROM ${listOf(spellingsOf(tenant))} WHERE true
    ON CONFLICT DO UPDATE SET paused_at = excluded.paused_at, resuming = 0 WHERE resuming`);
  return mapResult(starting, Boolean);
}

/** Gives whether it was paused. */
export function startResuming(tenant: string): Operation<boolean> {
  return mapResult(
    counted(sql`UPDATE duebell_paused_tenants SET resuming = 1 WHERE ${hasKey("spelling", tenant)}`),
    Boolean,
  );
}

/** It does nothing once the pause has ended, as when somebody resumes the tenant meanwhile. */
export function setAsideStep(tenant: string, after: string, size: number): Operation<Step> {
  const condition = sql`+review_at IS NOT NULL AND wait_reason IS NOT 'tenant' AND ${isPaused(tenant)}`;
  return stepByLabels(
    { labels: { tenant }, condition },
    (ids) => [
      sql`UPDATE duebell_sends SET state = 'owed', waiting_since = NULL WHERE +state IN ('waiting', 'deferred') AND key IN (
        SELECT key FROM notifications CROSS JOIN duebell_sends ON ${sql.raw(sendsOf("notifications"))} WHERE id IN (${ids}))`,
      sql`UPDATE notifications SET revision = revision + 1, review_at = ${LATEST_TIME}, wait_reason = 'tenant'
        WHERE id IN (${ids})`,
    ],
    after,
    size,
  );
}

/** A series skips what it missed, as after a pause of its own. The step that finds no more rows forgets the pause. */
export function takeUpStep(tenant: string, after: string, size: number): Operation<Step> {
  const step = stepByLabels(
    { labels: { tenant }, condition: sql`wait_reason = 'tenant'` },
    (ids) => [
      sql`UPDATE notifications SET revision = revision + 1, review_at = 0, wait_reason = NULL,
        resumed_at = iif(recurrence IS NULL, NULL, ${CLOCK}) WHERE id IN (${ids})`,
    ],
    after,
    size,
  );
  const forgetting = write(sql`DELETE FROM duebell_paused_tenants
    WHERE ${hasKey("spelling", tenant)} AND resuming AND changes() <> ${size}`);
  return mapResult(together(step, forgetting), ([taken]) => taken);
}

/** In the order of their names: all of them, or the one that is given. */
export function listPausedTenants(limit: number, { after = "", only }: { after?: string; only?: string } = {}) {
  const which = only === undefined ? sql`spelling = tenant AND spelling > ${after}` : sql`spelling = ${only}`;
  return query<PausedTenant>(
    sql`SELECT tenant, paused_at, resuming FROM duebell_paused_tenants WHERE ${which} ORDER BY spelling LIMIT ${limit}`,
  );
}

function isPaused(tenant: string) {
  return sql`EXISTS (SELECT 1 FROM duebell_paused_tenants WHERE spelling = ${tenant} AND NOT resuming)`;
}
