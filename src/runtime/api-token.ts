import type { Env } from "./env.ts";
import { readText } from "./settings.ts";

/**
 * Compares digests, so that the time it takes tells neither the token's content nor its length.
 * @throws InvalidInput if `API_TOKEN` cannot be read.
 */
export async function tokenMatches(given: string, env: Env): Promise<boolean> {
  const token = readText(env, "API_TOKEN");
  return token !== undefined && crypto.subtle.timingSafeEqual(await digest(given), await digest(token));
}

function digest(text: string): Promise<ArrayBuffer> {
  return crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
}
