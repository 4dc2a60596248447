import { type Context, Hono } from "hono";
import { routePath } from "hono/route";
import { requireToken } from "./api/auth.ts";
import { components, notificationDescriptions } from "./api/descriptions.ts";
import { notificationRoutes } from "./api/notifications.ts";
import { openApiDocument } from "./api/openapi.ts";
import { operationsDescriptions, operationsRoutes } from "./api/operations.ts";
import { previewRoutes } from "./api/preview.ts";
import { misconfigured, Problem } from "./api/problem.ts";
import { consoleRoutes } from "./console/routes.ts";
import { unsubscribeRoutes } from "./email/unsubscribe-routes.ts";
import { InvalidInput } from "./input/invalid-input.ts";
import type { Env } from "./runtime/env.ts";
import { describeError, Log } from "./runtime/log.ts";
import type { TickOptions } from "./tick/tick.ts";

type App = Hono<{ Bindings: Env }>;

/** Every route guards itself, since `/health`, Resend's events and the pages answer without the token. */
export function createApp(options: TickOptions): App {
  const customTypes = options.channels?.map(({ type }) => type) ?? [];
  const app: App = new Hono<{ Bindings: Env }>({ strict: false })
    .route("/", notificationRoutes(options))
    .route("/", previewRoutes())
    .route("/", operationsRoutes(options))
    .route("/unsubscribe", unsubscribeRoutes(options))
    .route("/console", consoleRoutes(options))
    .get("/openapi.json", requireToken, (c) =>
      c.json(openApiDocument([...notificationDescriptions, ...operationsDescriptions], components(customTypes))),
    );
  app.all("*", requireToken, (c) => refuseRoute(app, c.req.path));
  return app.onError((error, c) => toProblem(error, c).toResponse());
}

function refuseRoute(app: App, path: string): Response {
  const methods = new Set(app.routes.map(({ method }) => method).filter((method) => method !== "ALL"));
  const allow = [...methods]
    .filter((method) => app.router.match(method, path)[0].some(([[, route]]) => route.method === method))
    .join(", ");
  if (allow) return new Problem(405, "Method Not Allowed", `this route takes ${allow}`).toResponse({ allow });
  return new Problem(404, "Not Found", "there is no such route; /openapi.json lists them").toResponse();
}

function toProblem(error: Error, c: Context<{ Bindings: Env }>): Problem {
  const problem = explain(error, c.env);
  if (problem.status >= 500) {
    new Log().write("request.failed", { method: c.req.method, route: routePath(c), reason: describeError(error) });
  }
  return problem;
}

function explain(error: Error, env: Env): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof InvalidInput) {
    const isSetting = error.field === "NOTIFICATIONS_DB" || Object.hasOwn(env, error.field);
    return isSetting
      ? misconfigured(error.message)
      : new Problem(400, "Bad Request", error.message, { field: error.field });
  }
  if (/no such (table|column)|has no column/.test(error.message)) {
    return misconfigured("the database lacks duebell's tables; run wrangler d1 migrations apply NOTIFICATIONS_DB");
  }
  return new Problem(500, "Internal Server Error", "the request failed; the log event request.failed has the cause");
}
