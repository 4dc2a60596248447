import type { Context } from "hono";
import { type ErrorOptions, Errors } from "./errors.ts";
import { describeError, Log } from "./log.ts";

/** Tells on-call and the app of a request that failed through no fault of its own. `route` must hold no secret. */
export function reportFailedRequest(error: unknown, c: Context, route: string, options: ErrorOptions): Promise<void> {
  const causes = error instanceof Error && error.name === "Interrupted" ? [error.cause, error] : [error];
  new Log().write("request.failed", { method: c.req.method, route, reason: causes.map(describeError).join("; ") });
  return new Errors(options, c.env).tell(error, "request");
}
