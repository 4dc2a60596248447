import { Hono } from "hono";
import { deadLetterDescriptions, deadLetterRoutes } from "../operations/dead-letters.ts";
import { statusDescriptions, statusRoutes } from "../operations/lanes.ts";
import { suppressionDescriptions, suppressionRoutes } from "../operations/suppressions.ts";
import type { TickOptions } from "../run/tick.ts";
import type { Env } from "../runtime/env.ts";
import { monitoringDescriptions, monitoringRoutes } from "./monitoring.ts";
import type { RouteDescription } from "./openapi.ts";
import { deliveryDescriptions, deliveryRoutes } from "./operations/deliveries.ts";
import { resendEventDescriptions, resendEventRoutes } from "./resend-events.ts";
import { runDescriptions, runRoutes } from "./runs.ts";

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
