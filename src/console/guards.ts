import { bodyLimit } from "hono/body-limit";
import { every } from "hono/combine";
import { createMiddleware } from "hono/factory";
import { secureHeaders } from "hono/secure-headers";
import { requireRole } from "../api/perform.ts";
import { askAuthorize, isFromOwnOrigin, TOKEN_HOLDER } from "../api/staff.ts";
import type { AppOptions } from "../api/worker-client.ts";
import { openDatabase } from "../runtime/database.ts";
import { readNotice } from "./actions.ts";
import { type ConsoleEnv, formField, ownPath, Refusal } from "./context.ts";
import { showKept, typedFields } from "./pages/kept-form.ts";
import { turnAway } from "./pages/sign-in.ts";
import { HOME } from "./paths.ts";
import { readTenant } from "./selection.ts";
import { readFormToken } from "./session.ts";

/** Room for the largest `channels`, as indented JSON in a form's encoding. */
const MAX_FORM_BYTES = 1024 * 1024;

/**
 * Pages write their addresses without the base path, and it is added here. Users' text is escaped, so it has no quote
 * marks and cannot look like an attribute.
 */
export function underBasePath(options: AppOptions) {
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
  createMiddleware(async (c, next) => {
    if (["GET", "HEAD"].includes(c.req.method) || isFromOwnOrigin(c)) return next();
    throw new Refusal(403, "That form did not come from the console", "It was refused, and nothing was changed.");
  }),
  bodyLimit({
    maxSize: MAX_FORM_BYTES,
    onError() {
      throw new Refusal(413, "That form is too large", "The console's forms hold at most 1 MB. Nothing was changed.");
    },
  }),
);

export const signedIn = createMiddleware<ConsoleEnv>(async (c, next) => {
  const formToken = await readFormToken(c);
  const staff = formToken ? TOKEN_HOLDER : await askAuthorize(c, c.var.options);
  if (!staff) return turnAway(c);
  c.set("staff", staff);
  c.set("formToken", formToken ?? "");
  if (formToken && c.req.method === "POST" && (await formField(c, "form_token")) !== formToken) {
    const [title, advice] = [
      "That form is out of date",
      "Nothing was changed, because you signed in again after you opened the form.",
    ];
    const typed = await typedFields(c);
    if (typed) return showKept(c, { title, advice, action: ownPath(c), typed }, 403);
    throw new Refusal(403, title, advice, ownPath(c));
  }
  c.set("db", openDatabase(c.env, c.var.options));
  c.set("tenant", await readTenant(c));
  c.set("notice", await readNotice(c));
  return next();
});

/** `perform` refuses a viewer's write. This spares them its preview too. */
export const operatorsOnly = createMiddleware<ConsoleEnv>(async (c, next) => {
  requireRole(c.var.staff, { access: "write" });
  return next();
});
