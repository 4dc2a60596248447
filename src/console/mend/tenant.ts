// A tenant's standing pause.

import { Hono } from "hono";
import { actionPath, actOnce } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, operate, Refusal } from "../context.ts";
import { show } from "../parts/layout.ts";
import { question } from "../parts/question.ts";
import { searchPath } from "../paths.ts";

const ACTIONS = {
  pause: {
    operation: "pauseTenant",
    label: "Pause",
    done: "Paused.",
    needless: "It was paused already.",
    effects: [
      "None of this tenant's notifications is sent until the tenant is resumed. That includes notifications that your app inserts during the pause.",
      "A series skips the occurrences that pass meanwhile, and a notification can expire.",
    ],
  },
  resume: {
    operation: "resumeTenant",
    label: "Resume",
    done: "Resumed.",
    needless: "It was not paused.",
    effects: [
      "Whatever has come due goes at the next tick, unless it has expired. A series goes on at its next occurrence.",
      "A notification that was paused separately stays paused.",
    ],
  },
} as const;

export function tenantRoutes() {
  const routes = new Hono<ConsoleEnv>();
  for (const [name, { operation, label, done, needless, effects }] of Object.entries(ACTIONS)) {
    routes.get(`/${name}`, (c) => {
      const tenant = requireTenant(c);
      const confirm = { label: `${label} the tenant`, action: actionPath(`/tenant/${name}`, { tenant }) };
      const asked = {
        title: `${label} ${tenant}?`,
        effects: [...effects],
        confirm,
        back: searchPath(tenant, "tenant"),
      };
      return show(c, { title: `${label} a tenant`, section: "Notifications", body: question(c, asked) });
    });

    routes.post(`/${name}`, (c) => {
      const tenant = requireTenant(c);
      return actOnce(c, searchPath(tenant, "tenant"), async () =>
        (await operate(c, operation, [tenant])) ? { tone: "good", text: done } : { tone: "warn", text: needless },
      );
    });
  }
  return routes;
}

function requireTenant(c: ConsoleContext): string {
  if (c.var.tenant) return c.var.tenant;
  throw new Refusal(400, "No tenant was chosen", "Search for a tenant, and pause or resume it from the results.");
}
