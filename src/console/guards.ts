import { bodyLimit } from "hono/body-limit";
import { every } from "hono/combine";
import { csrf } from "hono/csrf";
import { createMiddleware } from "hono/factory";
import { secureHeaders } from "hono/secure-headers";
import type { TickOptions } from "../run/tick.ts";
import { openDatabase } from "../runtime/database.ts";
import { readNotice } from "./actions.ts";
import { type ConsoleEnv, formField, ownPath, Refusal } from "./context.ts";
import { HOME, pathTo } from "./paths.ts";
import { readFormToken } from "./session.ts";

/** Room for the largest `channels`, as indented JSON in a form's encoding. */
const MAX_FORM_BYTES = 1024 * 1024;

/**
 * Pages write their addresses without the base path, and it is added here. Users' text is escaped, so it has no quote
 * marks and cannot look like an attribute.
 */
export function underBasePath(options: TickOptions) {
  const { basePath } = options;
  return createMiddleware<ConsoleEnv>(async (c, next) => {
    c.set("options", options);
    await next();
    if (!basePath) return;
    const location = c.res.headers.get("location");
    if (location) c.header("location", basePath + location);
    if (!c.res.headers.get("content-type")?.startsWith("text/html")) return;
    c.res = new Response((await c.res.text()).replaceAll(`="${HOME}`, `="${basePath}${HOME}`), c.res);
  });
}

/** No script at all, and nothing from elsewhere: even text that we failed to escape could do nothing. */
export const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    formAction: ["'self'"],
    baseUri: ["'none'"],
    frameAncestors: ["'none'"],
  },
  xFrameOptions: "DENY",
  // Under `no-referrer` a browser sends `Origin: null` with our own forms.
  referrerPolicy: "same-origin",
  // This header would apply to every other site under the domain, so it is left to the domain's owner.
  strictTransportSecurity: false,
});

/** The browser must vouch that a form came from this origin. That covers signing in, which has no session yet. */
export const ownFormsOnly = every(
  csrf(),
  bodyLimit({
    maxSize: MAX_FORM_BYTES,
    onError() {
      throw new Refusal(413, "That form is too large", "The console's forms hold at most 1 MB. Nothing was changed.");
    },
  }),
);

export const signedIn = createMiddleware<ConsoleEnv>(async (c, next) => {
  const formToken = await readFormToken(c);
  if (!formToken) {
    // After signing in, the visitor returns to this address. For an action, that shows its preview again.
    const wanted = ownPath(c);
    const next = wanted === HOME || wanted === pathTo("/sign-out") ? null : wanted;
    return c.redirect(pathTo("/sign-in", { next }), 303);
  }
  c.set("formToken", formToken);
  // Signing out ends the session that the browser has now, from whichever tab. The browser vouches for its origin.
  const changesTheQueue = c.req.method === "POST" && c.req.path !== pathTo("/sign-out");
  if (changesTheQueue && (await formField(c, "form_token")) !== formToken) {
    throw new Refusal(
      403,
      "That form is out of date",
      "Nothing was changed, since you have signed in again after opening it.",
      ownPath(c),
    );
  }
  c.set("db", openDatabase(c.env, c.var.options));
  c.set("notice", await readNotice(c));
  return next();
});
