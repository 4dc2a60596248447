import { type Context, Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { cloneRawRequest } from "hono/request";
import { NONCE, secureHeaders } from "hono/secure-headers";
import { openDatabase, together } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { reportFailedRequest } from "../runtime/request-failure.ts";
import { readRetentionMs, readText } from "../runtime/settings.ts";
import { recordResubscribe, recordUnsubscribe } from "../store/feedback.ts";
import { findSuppressions } from "../store/suppressions.ts";
import { announcementOf } from "./announcement.ts";
import { ownPage, type PageOptions, type Visit } from "./own-unsubscribe-page.ts";
import { isUnsubscription, stateOf } from "./subscription.ts";
import { type BuiltInPage, PAGES, renderPage, senderName } from "./unsubscribe-page.ts";
import { importTokenKeys, readToken } from "./unsubscribe-token.ts";

type PageContext = Context<{ Bindings: Env }>;

const headers = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    styleSrc: [NONCE],
    formAction: ["'self'"],
    frameAncestors: ["'none'"],
  },
  strictTransportSecurity: false,
  // The app's own page comes with its own content security policy.
  overwrite: false,
});

/**
 * To be mounted at `/unsubscribe`. The token is the only credential. Scanners fetch links, so a GET changes nothing,
 * and RFC 8058 forbids answering a POST with a redirect.
 */
export function unsubscribeRoutes(options: PageOptions) {
  async function answer(c: PageContext, visit: Visit, builtIn: BuiltInPage) {
    const own = (await isOneClick(c)) ? undefined : await ownPage(visit, await cloneRawRequest(c.req), c.env, options);
    return own ?? show(c, builtIn, visit ? 200 : 404);
  }
  return new Hono<{ Bindings: Env }>()
    .onError(async (error, c) => {
      await reportFailedRequest(error, c, "/unsubscribe/:token", options);
      return show(c, PAGES.failed(), 500);
    })
    .use(headers, bodyLimit({ maxSize: 4096, onError: (c) => show(c, PAGES.failed(), 413) }))
    .get("/:token", async (c) => {
      const subscription = await readSubscription(c);
      if (!subscription) return answer(c, undefined, PAGES.broken());
      const found = await openDatabase(c.env, options).run(findSuppressions([subscription.address]));
      // A suppression that the reader did not ask for may be lifted, so they are still asked.
      const state = stateOf(subscription, found.filter(isUnsubscription), Date.now());
      const page = { subscribed: PAGES.ask, unsubscribed: PAGES.already, blocked: PAGES.stillStopped }[state];
      return answer(c, { link: subscription, state }, page(subscription));
    })
    .post("/:token", async (c) => {
      const subscription = await readSubscription(c);
      if (!subscription) return answer(c, undefined, PAGES.broken());
      const { address } = subscription;
      const db = openDatabase(c.env, options);
      const isUndo = new URLSearchParams(await readBody(c)).has("undo");
      const announcement = announcementOf(
        { type: isUndo ? "email.resubscribed" : "email.unsubscribed", address },
        c.env,
        options,
      );
      const now = Date.now();
      const recording = (isUndo ? recordResubscribe : recordUnsubscribe)(
        subscription,
        announcement,
        now,
        now - readRetentionMs(c.env),
      );
      const [, left] = await db.run(together(recording, findSuppressions([address])));
      if (!isUndo) return answer(c, { link: subscription, state: "unsubscribed" }, PAGES.done(subscription));
      const state = stateOf(subscription, left, now) === "subscribed" ? "subscribed" : "blocked";
      const page = state === "blocked" ? PAGES.stillStopped : PAGES.undone;
      return answer(c, { link: subscription, state }, page(subscription));
    })
    .all("*", (c) => answer(c, undefined, PAGES.broken()));
}

/** Not `text()`, for which the runtime logs a warning when the body is a form. */
async function readBody(c: PageContext): Promise<string> {
  return new TextDecoder().decode(await c.req.arrayBuffer());
}

/** RFC 8058's field comes in either encoding of a form. No person sees the answer. */
async function isOneClick(c: PageContext): Promise<boolean> {
  return /List-Unsubscribe/i.test(await readBody(c));
}

async function readSubscription(c: PageContext) {
  const keys = await importTokenKeys(readText(c.env, "UNSUBSCRIBE_SECRET") ?? "");
  // A link in plain text takes what follows it along, such as the end of its sentence or `&lang=de`.
  const link = await readToken((c.req.param("token") ?? "").replace(/[^\w-].*/s, ""), keys);
  return link && { ...link, sender: link.sender || senderName(readText(c.env, "EMAIL_FROM")) };
}

function show(c: PageContext, page: BuiltInPage, status: 200 | 404 | 413 | 500 = 200) {
  return c.html(renderPage(page, c.get("secureHeadersNonce")), status, { "cache-control": "no-store" });
}
