import type { MiddlewareHandler } from "hono";
import { type Env, readText } from "../runtime/settings.ts";
import { Problem } from "./problem.ts";

/** Compares digests, so that the time it takes tells neither the token's content nor its length. */
export async function tokenMatches(given: string, env: Env): Promise<boolean> {
  const token = readText(env, "API_TOKEN");
  return token !== undefined && crypto.subtle.timingSafeEqual(await digest(given), await digest(token));
}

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

function digest(text: string): Promise<ArrayBuffer> {
  return crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
}
