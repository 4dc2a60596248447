import type { MiddlewareHandler } from "hono";
import { tokenMatches } from "../runtime/api-token.ts";
import type { Env } from "../runtime/env.ts";
import { readText } from "../runtime/settings.ts";
import { Problem } from "./problem.ts";

export async function isAuthorized(request: Request, env: Env): Promise<boolean> {
  const given = /^Bearer +(.+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
  return given !== undefined && tokenMatches(given, env);
}

export const requireToken: MiddlewareHandler<{ Bindings: Env }> = async (c, next) => {
  if (await isAuthorized(c.req.raw, c.env)) return next();
  const detail = readText(c.env, "API_TOKEN")
    ? "send the header Authorization: Bearer <API_TOKEN>"
    : "API_TOKEN is not set, so this Worker refuses every request; set it with wrangler secret put API_TOKEN";
  throw new Problem(401, "Unauthorized", detail);
};
