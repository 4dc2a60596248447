import { bodyLimit } from "hono/body-limit";
import { every } from "hono/combine";
import { csrf } from "hono/csrf";
import { createMiddleware } from "hono/factory";
import { secureHeaders } from "hono/secure-headers";
import { Database } from "../runtime/database.ts";
import { requireDatabase } from "../runtime/run.ts";
import { readNotice } from "./actions.ts";
import { type ConsoleEnv, formField, ownPath, Refusal } from "./context.ts";
import { HOME, pathTo } from "./paths.ts";
import { readFormToken } from "./session.ts";

const MAX_FORM_BYTES = 16 * 1024;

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
      throw new Refusal(413, "That form is too large", "The console's forms hold at most 16 KB. Nothing was changed.");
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
  if (c.req.method === "POST" && (await formField(c, "form_token")) !== formToken) {
    throw new Refusal(
      403,
      "That form is out of date",
      "Nothing was changed, since you have signed in again after opening it.",
      ownPath(c),
    );
  }
  c.set("db", new Database(requireDatabase(c.env)));
  c.set("notice", await readNotice(c));
  return next();
});
