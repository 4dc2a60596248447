import { Hono } from "hono";
import { routePath } from "hono/route";
import { getPathNoStrict } from "hono/utils/url";
import { monitoringRoutes } from "./api/monitoring.ts";
import { openApiDocument } from "./api/openapi.ts";
import { isAboutSetting, misconfigured, Problem } from "./api/problem.ts";
import { resendEventRoutes } from "./api/resend-events.ts";
import { operationRoutes } from "./api/routes.ts";
import { requireStaff } from "./api/staff.ts";
import type { AppOptions } from "./api/worker-client.ts";
import { consoleRoutes } from "./console/routes.ts";
import { unsubscribeRoutes } from "./email/unsubscribe-routes.ts";
import { InvalidInput } from "./input/invalid-input.ts";
import { Conflict, Interrupted } from "./operations/errors.ts";
import { cureForSchema } from "./runtime/database.ts";
import type { Env } from "./runtime/env.ts";
import { withBasePath } from "./runtime/placement.ts";
import { reportFailedRequest } from "./runtime/request-failure.ts";
import { readText } from "./runtime/settings.ts";

type App = Hono<{ Bindings: Env }>;

/** Stands for any path that is not below the base path. */
const ELSEWHERE = "/elsewhere";
const METHODS = ["POST", "GET", "PUT", "PATCH", "DELETE"];

/**
 * Routes are declared without the base path, which is taken off each request first. Every route guards itself, since
 * `/health`, Resend's events and the pages answer anybody.
 */
export function createApp(options: AppOptions) {
  const { basePath = "" } = options;
  const app: App = new Hono<{ Bindings: Env }>({
    getPath: (request, more) => ownPath(request, more?.env as Env, options),
  })
    // The command line tells duebell's answers from an app's by this header.
    .use((c, next) => next().then(() => c.header("served-by", c.req.path === ELSEWHERE ? undefined : "duebell")))
    .route("/", operationRoutes(options))
    .route("/", monitoringRoutes(options))
    .route("/", resendEventRoutes(options))
    .route("/unsubscribe", unsubscribeRoutes(options))
    .route("/console", consoleRoutes(options))
    .get("/openapi.json", async (c) => {
      await requireStaff(c, options);
      return Response.json(openApiDocument(options));
    });
  app.notFound(async (c) => {
    if (c.req.path !== ELSEWHERE) await requireStaff(c, options);
    const allow = methodsAt(app, c.req.path).join(", ");
    if (allow) return new Problem(405, "Method Not Allowed", `this route takes ${allow}`).toResponse({ allow });
    return new Problem(404, "Not Found", `there is no such route; ${basePath}/openapi.json lists them`).toResponse();
  });
  app.onError(async (error, c) => {
    const problem = explain(error, c.env);
    if (problem.status >= 500) await reportFailedRequest(error, c, routePath(c), options);
    return problem.toResponse();
  });
  return { app, hasRoute: (request: Request, env: Env) => methodsAt(app, ownPath(request, env, options)).length > 0 };
}

function methodsAt({ router }: App, path: string): string[] {
  return METHODS.filter((method) => router.match(method, path)[0].some(([[, route]]) => route.method === method));
}

/** An unsubscribe link has the path of `PUBLIC_URL`, unless a proxy has taken that off. */
function ownPath(request: Request, env: Env, options: AppOptions): string {
  const { basePath = "" } = options;
  const path = getPathNoStrict(request);
  const link = /^(.*)(\/unsubscribe\/[^/]+)$/.exec(path);
  if (link && encodeURI(link[1] ?? "") === linkPath(env, options)) return link[2] as string;
  return path.startsWith(`${basePath}/`) ? path.slice(basePath.length) : ELSEWHERE;
}

function linkPath(env: Env, options: AppOptions): string | undefined {
  const url = withBasePath(readText(env, "PUBLIC_URL") ?? "", options);
  return URL.canParse(url) ? new URL(url).pathname : undefined;
}

function explain(error: Error, env: Env): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof Conflict) return new Problem(409, "Conflict", error.message);
  if (error instanceof Interrupted) return new Problem(500, "Interrupted", error.message, { changed: error.changed });
  if (error instanceof InvalidInput) {
    return isAboutSetting(error, env)
      ? misconfigured(error.message)
      : new Problem(400, "Bad Request", error.message, { field: error.field });
  }
  const cure = cureForSchema(error);
  if (cure) return misconfigured(cure);
  return new Problem(500, "Internal Server Error", "the request failed; the log event request.failed has the cause");
}
