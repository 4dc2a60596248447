// Pausing and resuming all of a tenant's rows.

import { Hono } from "hono";
import { together } from "../../runtime/database.ts";
import { COUNT_LIMIT } from "../../store/monitoring/waiting.ts";
import { setPaused } from "../../store/notifications/edit.ts";
import { countByPause } from "../../store/notifications/read.ts";
import { actionPath, actOnce } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, Refusal } from "../context.ts";
import { capped } from "../format.ts";
import { show } from "../parts/layout.ts";
import { question } from "../parts/question.ts";
import { pathTo } from "../paths.ts";
import { tenantQuery } from "../selection.ts";

const ACTIONS = {
  pause: {
    paused: true,
    label: "Pause",
    done: "Paused",
    effects: [
      "None of them is sent until it is resumed, and a series skips the occurrences that pass meanwhile.",
      "What your app inserts for this tenant afterwards is not paused.",
    ],
  },
  resume: {
    paused: false,
    label: "Resume",
    done: "Resumed",
    effects: [
      "Whatever has come due goes at the next tick, unless it has expired. A series goes on at its next occurrence.",
      "This also resumes those that were paused one by one.",
    ],
  },
};

export function tenantRoutes() {
  const routes = new Hono<ConsoleEnv>();
  for (const [name, { paused, label, done, effects }] of Object.entries(ACTIONS)) {
    const toChange = (tenant: string) => countByPause({ tenant }, !paused, COUNT_LIMIT);
    const none = `This tenant has nothing to ${name}`;

    routes.get(`/${name}`, async (c) => {
      const tenant = requireTenant(c);
      const count = await c.var.db.run(toChange(tenant));
      const back = pathTo("/search", { q: tenant });
      const confirm = { label: `${label} all`, action: actionPath(`/tenant/${name}`, { tenant }) };
      const asked =
        count === 0
          ? { title: none, effects: [], back }
          : { title: `${label} ${notifications(count)} of ${tenant}?`, effects, confirm, back };
      return show(c, { title: `${label} a tenant`, section: "Notifications", body: question(c, asked) });
    });

    routes.post(`/${name}`, (c) => {
      const tenant = requireTenant(c);
      return actOnce(c, pathTo("/search", { q: tenant }), async () => {
        const [count] = await c.var.db.run(together(toChange(tenant), setPaused({ tenant }, paused)));
        return count > 0
          ? { tone: "good", text: `${done} ${notifications(count)}.` }
          : { tone: "warn", text: `${none}.` };
      });
    });
  }
  return routes;
}

function notifications(count: number): string {
  return `${capped(count)} notification${count === 1 ? "" : "s"}`;
}

function requireTenant(c: ConsoleContext): string {
  const tenant = tenantQuery(c);
  if (tenant) return tenant;
  throw new Refusal(400, "No tenant was chosen", "Search for one, and choose from there.");
}
