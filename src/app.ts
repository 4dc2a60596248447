import { Hono } from "hono";
import { routePath } from "hono/route";
import { getPathNoStrict } from "hono/utils/url";
import { requireToken } from "./api/auth.ts";
import { components, notificationDescriptions } from "./api/descriptions.ts";
import { notificationRoutes } from "./api/notifications.ts";
import { openApiDocument } from "./api/openapi.ts";
import { operationsDescriptions, operationsRoutes } from "./api/operations.ts";
import { misconfigured, Problem } from "./api/problem.ts";
import { consoleRoutes } from "./console/routes.ts";
import { unsubscribeRoutes } from "./email/unsubscribe-routes.ts";
import { InvalidInput } from "./input/invalid-input.ts";
import { previewRoutes } from "./operations/preview.ts";
import type { TickOptions } from "./run/tick.ts";
import { cureForSchema } from "./runtime/database.ts";
import type { Env } from "./runtime/env.ts";
import { withBasePath } from "./runtime/placement.ts";
import { reportFailedRequest } from "./runtime/request-failure.ts";
import { readText } from "./runtime/settings.ts";

type App = Hono<{ Bindings: Env }>;

/** Stands for any path that is not below the base path. */
const ELSEWHERE = "/elsewhere";

/**
 * Routes are declared without the base path, which is taken off each request first. Every route guards itself, since
 * `/health`, Resend's events and the pages answer without the token.
 */
export function createApp(options: TickOptions) {
  const { basePath = "" } = options;
  const customTypes = options.channels?.map(({ type }) => type) ?? [];
  const descriptions = [...notificationDescriptions, ...operationsDescriptions];
  const app: App = new Hono<{ Bindings: Env }>({
    getPath: (request, more) => ownPath(request, more?.env as Env, options),
  })
    // The command line tells duebell's answers from an app's by this header.
    .use((c, next) => next().then(() => c.header("served-by", c.req.path === ELSEWHERE ? undefined : "duebell")))
    .route("/", notificationRoutes(options))
    .route("/", previewRoutes())
    .route("/", operationsRoutes(options))
    .route("/unsubscribe", unsubscribeRoutes(options))
    .route("/console", consoleRoutes(options))
    .get("/openapi.json", requireToken, (c) => c.json(openApiDocument(descriptions, components(customTypes), basePath)))
    .all(ELSEWHERE, () => noSuchRoute(basePath));
  app.all("*", requireToken, (c) => refuseMethod(app, c.req.path) ?? noSuchRoute(basePath));
  app.onError(async (error, c) => {
    const problem = explain(error, c.env);
    if (problem.status >= 500) await reportFailedRequest(error, c, routePath(c), options);
    return problem.toResponse();
  });

  const paths = app.routes.flatMap(({ method, path }) => (method === "ALL" ? [] : path));
  const routes = new RegExp(`^(${paths.join("|").replaceAll(".", "\\.").replace(/:\w+/g, "[^/]+")})$`);
  return { app, hasRoute: (request: Request, env: Env) => routes.test(ownPath(request, env, options)) };
}

/** An unsubscribe link has the path of `PUBLIC_URL`, unless a proxy has taken that off. */
function ownPath(request: Request, env: Env, options: TickOptions): string {
  const { basePath = "" } = options;
  const path = getPathNoStrict(request);
  const link = /^(.*)(\/unsubscribe\/[^/]+)$/.exec(path);
  if (link && encodeURI(link[1] ?? "") === linkPath(env, options)) return link[2] as string;
  return path.startsWith(`${basePath}/`) ? path.slice(basePath.length) : ELSEWHERE;
}

function linkPath(env: Env, options: TickOptions): string | undefined {
  const url = withBasePath(readText(env, "PUBLIC_URL") ?? "", options);
  return URL.canParse(url) ? new URL(url).pathname : undefined;
}

function refuseMethod(app: App, path: string): Response | undefined {
  const methods = new Set(app.routes.map(({ method }) => method).filter((method) => method !== "ALL"));
  const allow = [...methods]
    .filter((method) => app.router.match(method, path)[0].some(([[, route]]) => route.method === method))
    .join(", ");
  return allow ? new Problem(405, "Method Not Allowed", `this route takes ${allow}`).toResponse({ allow }) : undefined;
}

function noSuchRoute(basePath: string): Response {
  return new Problem(404, "Not Found", `there is no such route; ${basePath}/openapi.json lists them`).toResponse();
}

function explain(error: Error, env: Env): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof InvalidInput) {
    const isSetting = ["NOTIFICATIONS_DB", "database"].includes(error.field) || Object.hasOwn(env, error.field);
    return isSetting
      ? misconfigured(error.message)
      : new Problem(400, "Bad Request", error.message, { field: error.field });
  }
  const cure = cureForSchema(error);
  if (cure) return misconfigured(cure);
  return new Problem(500, "Internal Server Error", "the request failed; the log event request.failed has the cause");
}
