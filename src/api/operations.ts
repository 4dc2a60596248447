import { Hono } from "hono";
import type { TickOptions } from "../run/tick.ts";
import type { Env } from "../runtime/env.ts";
import type { RouteDescription } from "./openapi.ts";
import { deadLetterDescriptions, deadLetterRoutes } from "./operations/dead-letters.ts";
import { deliveryDescriptions, deliveryRoutes } from "./operations/deliveries.ts";
import { monitoringDescriptions, monitoringRoutes } from "./operations/monitoring.ts";
import { runDescriptions, runRoutes } from "./operations/runs.ts";
import { statusDescriptions, statusRoutes } from "./operations/status.ts";
import { suppressionDescriptions, suppressionRoutes } from "./operations/suppressions.ts";
import { resendEventDescriptions, resendEventRoutes } from "./resend-events.ts";

/** The routes for operators. Each asks for the token itself, since `/health` answers without it. */
export function operationsRoutes(options: TickOptions) {
  return new Hono<{ Bindings: Env }>()
    .route("/", monitoringRoutes(options))
    .route("/", deadLetterRoutes(options))
    .route("/", deliveryRoutes(options))
    .route("/", statusRoutes(options))
    .route("/", suppressionRoutes(options))
    .route("/", resendEventRoutes(options))
    .route("/", runRoutes(options));
}

export const operationsDescriptions: RouteDescription[] = [
  ...monitoringDescriptions,
  ...deadLetterDescriptions,
  ...deliveryDescriptions,
  ...statusDescriptions,
  ...suppressionDescriptions,
  ...resendEventDescriptions,
  ...runDescriptions,
];
