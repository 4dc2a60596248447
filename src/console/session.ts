import { deleteCookie, getSignedCookie, setSignedCookie } from "hono/cookie";
import { openDatabase } from "../runtime/database.ts";
import { readText } from "../runtime/settings.ts";
import { HOUR, SECOND } from "../schedule/time.ts";
import { isRevoked, revokeSession } from "../store/console-state.ts";
import type { ConsoleContext } from "./context.ts";
import { HOME } from "./paths.ts";

const COOKIE = "duebell_session";
export const SESSION_HOURS = 12;

/** The cookie is an expiry and a random form token, signed. Only signing out is stored. Gives the form token. */
export async function startSession(c: ConsoleContext): Promise<string> {
  const lifetime = SESSION_HOURS * HOUR;
  const formToken = crypto.randomUUID();
  await setSignedCookie(c, COOKIE, `${Date.now() + lifetime}_${formToken}`, signingKey(c), {
    path: c.var.options.basePath + HOME,
    httpOnly: true,
    // Strict would ask for the token again after every link from an alert. No GET changes the queue.
    sameSite: "Lax",
    secure: new URL(c.req.url).protocol === "https:",
    maxAge: lifetime / SECOND,
  });
  return formToken;
}

/** The token that this visitor's forms carry, or undefined if they are not signed in. */
export async function readFormToken(c: ConsoleContext): Promise<string | undefined> {
  if (!apiToken(c)) return undefined;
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

/** Without one, there are no sessions. */
export function apiToken(c: ConsoleContext): string | undefined {
  return readText(c.env, "API_TOKEN");
}

/** Made from the API token, so that changing the token ends every session. */
function signingKey(c: ConsoleContext): string {
  return `duebell console session\n${apiToken(c)}`;
}
