import { once } from "node:events";
import { serve } from "@hono/node-server";
import { type Context, Hono } from "hono";
import { csrf } from "hono/csrf";
import { fakeResend } from "../../src/testing/providers/resend.ts";
import { fakeSlack } from "../../src/testing/providers/slack.ts";
import { fakeReceiver } from "../../src/testing/providers/webhook.ts";
import { type Arrivals, renderArrivals } from "./page/arrivals.ts";
import { renderDocument } from "./page/document.ts";
import { EMAIL_SANDBOX, emailDocument } from "./page/email.ts";
import { SCRIPT } from "./page/script.ts";
import { STYLES } from "./page/styles.ts";
import { REACTIONS, type Reaction, react } from "./reactions.ts";

export interface InboxCredentials {
  resendWebhookSecret: string;
  resendKey: string;
  webhookSecret: string;
}

export const LOOPBACK = "127.0.0.1";
export const INBOX_PORT = 8025;

const PAGE_POLICY = {
  "content-security-policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:",
};

/** An e-mail's HTML needs its inline styles. It loads images from elsewhere only when the reader asks. */
function emailPolicy(withImages: boolean) {
  const images = withImages ? "data: https: http:" : "data:";
  const policy = `default-src 'none'; style-src 'unsafe-inline'; img-src ${images}; sandbox ${EMAIL_SANDBOX}`;
  return { "content-security-policy": policy, "referrer-policy": "no-referrer" };
}

/** The three stand-ins under `/slack`, `/resend` and `/webhook`, and a page that shows what they received. */
function createInbox(
  { resendKey, webhookSecret, resendWebhookSecret }: InboxCredentials,
  workerUrl: () => string,
): Hono {
  const emails: Arrivals["emails"] = [];
  const slack = fakeSlack({});
  const resend = fakeResend({
    apiKey: resendKey,
    onAccepted: (email) => emails.push({ email, at: Date.now(), reactions: [] }),
  });
  const receiver = fakeReceiver({ secret: webhookSecret });
  const diverted: Arrivals["diverted"] = [];
  const arrivals = { messages: slack.messages, emails, webhooks: receiver.requests, diverted };
  const arrivalOf = (c: Context) => emails.find(({ email }) => email.id === c.req.param("id"));
  const mostOf = (c: Context) => Number(/^\d+$/.exec(c.req.query("most") ?? "")) || undefined;

  return new Hono()
    .all("/slack/*", (c) => slack.fetch(c.req.raw))
    .all("/resend/*", (c) => resend.fetch(c.req.raw))
    .all("/webhook/*", (c) => receiver.fetch(c.req.raw))
    .post("/diverted", async (c) => {
      const { channel = "", address = "" } = c.req.query();
      diverted.push({ channel, address, raw: await c.req.text(), at: Date.now() });
      return c.body(null, 204);
    })
    .post(`/emails/:id/:reaction{${Object.keys(REACTIONS).join("|")}}`, csrf(), async (c) => {
      const arrival = arrivalOf(c);
      const reaction = c.req.param("reaction") as Reaction;
      const answer = arrival && (await react(arrival.email, reaction, { workerUrl: workerUrl(), resendWebhookSecret }));
      if (!answer) return c.text("This inbox has no such e-mail, or its link does not lead to the local Worker.", 404);
      if (!answer.ok) return c.text(`The Worker answered ${answer.status}: ${await answer.text()}`, 502);
      arrival.reactions?.push(reaction);
      const page = new URL(c.req.header("referer") ?? "/", c.req.url);
      return c.redirect(`/${page.search}#email-${emails.indexOf(arrival)}`, 303);
    })
    .get("/emails/:id/attachments/:index", (c) => {
      const content = arrivalOf(c)?.email.attachments?.[Number(c.req.param("index"))]?.content;
      if (!content) return c.notFound();
      return c.body(Buffer.from(content, "base64"), 200, { "content-type": "application/octet-stream" });
    })
    .get("/emails/:id/html", (c) => {
      const email = arrivalOf(c)?.email;
      return email ? c.html(emailDocument(email), 200, emailPolicy(c.req.query("images") !== undefined)) : c.notFound();
    })
    .get("/", (c) => c.html(renderDocument(arrivals, mostOf(c)), 200, PAGE_POLICY))
    .get("/arrivals", (c) => c.html(renderArrivals(arrivals, mostOf(c)), 200, PAGE_POLICY))
    .get("/inbox.css", (c) => c.body(STYLES, 200, { "content-type": "text/css" }))
    .get("/refresh.js", (c) => c.body(SCRIPT, 200, { "content-type": "text/javascript" }));
}

/** `workerUrl` gives the address of duebell's routes. The inbox does not keep the process alive. */
export async function serveInbox(credentials: InboxCredentials, workerUrl: () => string, port: number): Promise<void> {
  // wrangler runs in this process too, and expects Node's own Request and Response.
  const server = serve({
    fetch: createInbox(credentials, workerUrl).fetch,
    hostname: LOOPBACK,
    port,
    overrideGlobalObjects: false,
  });
  await once(server.unref(), "listening");
}
