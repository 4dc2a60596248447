import { deleteCookie, getSignedCookie, setSignedCookie } from "hono/cookie";
import { openDatabase } from "../runtime/database.ts";
import { readText } from "../runtime/settings.ts";
import { HOUR, SECOND } from "../schedule/time.ts";
import { isRevoked, revokeSession } from "../store/console-state.ts";
import { type ConsoleContext, Refusal } from "./context.ts";
import { HOME } from "./paths.ts";

const COOKIE = "duebell_session";
export const SESSION_HOURS = 12;

/** The cookie is an expiry and a random form token, signed. Only signing out is stored. */
export async function startSession(c: ConsoleContext): Promise<void> {
  const lifetime = SESSION_HOURS * HOUR;
  await setSignedCookie(c, COOKIE, `${Date.now() + lifetime}_${crypto.randomUUID()}`, signingKey(c), {
    path: c.var.options.basePath + HOME,
    httpOnly: true,
    // Strict would ask for the token again after every link from an alert. No GET changes the queue.
    sameSite: "Lax",
    secure: new URL(c.req.url).protocol === "https:",
    maxAge: lifetime / SECOND,
  });
}

/** The token that this visitor's forms carry, or undefined if they are not signed in. */
export async function readFormToken(c: ConsoleContext): Promise<string | undefined> {
  const [expiresAt, formToken] = ((await getSignedCookie(c, signingKey(c), COOKIE)) || "").split("_");
  if (!formToken || !(Number(expiresAt) > Date.now())) return undefined;
  const revoked = await openDatabase(c.env, c.var.options).run(isRevoked(formToken));
  return revoked ? undefined : formToken;
}

/** A copy of the cookie is refused too, for as long as it would have been good. */
export async function endSession(c: ConsoleContext): Promise<void> {
  await c.var.db.run(revokeSession(c.var.formToken, Date.now() + SESSION_HOURS * HOUR));
  deleteCookie(c, COOKIE, { path: c.var.options.basePath + HOME });
}

export function requireApiToken(c: ConsoleContext): string {
  const token = readText(c.env, "API_TOKEN");
  if (token) return token;
  throw new Refusal(
    403,
    "The console is off, because API_TOKEN is not set",
    "Choose a long random token, store it with `npx wrangler secret put API_TOKEN`, and sign in with it here.",
  );
}

/** Made from the API token, so that changing the token ends every session. */
function signingKey(c: ConsoleContext): string {
  return `duebell console session\n${requireApiToken(c)}`;
}
