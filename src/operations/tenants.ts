// A tenant's standing pause.

import * as z from "zod/mini";
import { mapResult, type Operation, together } from "../runtime/database.ts";
import { ALL_ROWS, ROWS_PER_STEP, type Step } from "../store/steps.ts";
import { listPausedTenants, setAsideStep, startPause, startResuming, takeUpStep } from "../store/tenants.ts";
import { type Context, define } from "./definition.ts";
import { readCursor, toPage } from "./input/cursor.ts";
import { label, PAGE_SIZE, type PageQuery, paging } from "./input/schemas.ts";
import { countOf, isoTime, type Page, pageOf } from "./output.ts";
import { inSteps } from "./steps.ts";

/** A tenant that has a standing pause. */
export interface PausedTenant {
  tenant: string;
  paused_at: Date;
  /** True if `resumeTenant` stopped part of the way through, and has to be called again. */
  resuming: boolean;
}

export const tenantOperations = {
  /**
   * Keeps all of a tenant's notifications from being sent, later ones included, until `resumeTenant`. Each row's own
   * `paused` is left alone. False if the tenant was paused already.
   */
  pauseTenant: switching(
    "Keep all of a tenant's notifications from being sent, later ones included",
    "PUT",
    startPause,
    setAsideStep,
  ),

  /** Ends a tenant's standing pause. A series goes on at its next future occurrence. False if it had none. */
  resumeTenant: switching("End a tenant's standing pause", "DELETE", startResuming, takeUpStep),

  /** In the order of their names. */
  pausedTenants: define({
    summary: "List the tenants that have a standing pause",
    access: "read",
    input: { query: z.optional(z.strictObject(paging())) },
    output: pageOf("tenants", z.object({ tenant: z.string(), paused_at: isoTime, resuming: z.boolean() })),
    routes: [{ at: "GET /v1/paused-tenants" }],
    run: pausedTenants,
  }),
};

function switching(
  summary: string,
  method: "PUT" | "DELETE",
  start: (tenant: string) => Operation<boolean>,
  step: (tenant: string, after: string, size: number) => Operation<Step>,
) {
  return define({
    summary,
    access: "write",
    input: { tenant: label },
    output: countOf("changed"),
    routes: [{ at: `${method} /v1/tenants/:tenant/pause` }],
    async run({ onChange, ...context }, tenant: string): Promise<boolean> {
      let isChange = false;
      // The change that is counted is the pause itself, and not the rows that happen to be under way.
      await inSteps(context, "", (after) => {
        const next = step(tenant, after, ROWS_PER_STEP);
        if (after !== "") return next;
        return mapResult(together(start(tenant), next), ([started, first]) => {
          isChange = started;
          onChange?.(Number(started));
          return first;
        });
      });
      return isChange;
    },
    statement: (_, tenant) => together(start(tenant), step(tenant, "", ALL_ROWS)),
  });
}

async function pausedTenants({ db }: Context, query: PageQuery = {}): Promise<{ tenants: PausedTenant[] } & Page> {
  const { limit = PAGE_SIZE, cursor } = query;
  const rows = await db.run(listPausedTenants(limit + 1, { after: readCursor(cursor, z.string()) }));
  const { items, next_cursor } = toPage(rows, limit, ({ tenant }) => tenant);
  const tenants = items.map((row) => ({ ...row, paused_at: new Date(row.paused_at), resuming: row.resuming === 1 }));
  return { tenants, next_cursor };
}
