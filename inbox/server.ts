import { once } from "node:events";
import { fileURLToPath } from "node:url";
import { serve } from "@hono/node-server";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { type Arrivals, renderArrivals } from "./page/arrivals.ts";
import { renderDocument } from "./page/document.ts";
import { fakeResend } from "./providers/resend.ts";
import { fakeSlack } from "./providers/slack.ts";
import { fakeReceiver } from "./providers/webhook.ts";

export interface InboxCredentials {
  slackToken: string;
  resendKey: string;
  webhookSecret: string;
}

export const LOOPBACK = "127.0.0.1";

/** An e-mail's HTML needs its inline styles, but may not load anything from elsewhere. */
const CONTENT_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:";

/** The three stand-ins under `/slack`, `/resend` and `/webhook`, and a page that shows what they received. */
export function createInbox({ slackToken, resendKey, webhookSecret }: InboxCredentials): Hono {
  const emails: Arrivals["emails"] = [];
  const slack = fakeSlack({ tokens: [slackToken] });
  const resend = fakeResend({ apiKey: resendKey, onAccepted: (email) => emails.push({ email, at: Date.now() }) });
  const receiver = fakeReceiver({ secret: webhookSecret });
  const arrivals = { messages: slack.messages, emails, webhooks: receiver.requests };

  return new Hono()
    .all("/slack/*", (c) => slack.fetch(c.req.raw))
    .all("/resend/*", (c) => resend.fetch(c.req.raw))
    .all("/webhook/*", (c) => receiver.fetch(c.req.raw))
    .get("/", (c) => c.html(renderDocument(arrivals), 200, { "content-security-policy": CONTENT_POLICY }))
    .get("/arrivals", (c) => c.html(renderArrivals(arrivals), 200, { "content-security-policy": CONTENT_POLICY }))
    .get("/*", serveStatic({ root: fileURLToPath(new URL("page/assets", import.meta.url)) }));
}

export async function serveInbox(credentials: InboxCredentials, port: number): Promise<void> {
  // wrangler runs in this process too, and expects Node's own Request and Response.
  const server = serve({
    fetch: createInbox(credentials).fetch,
    hostname: LOOPBACK,
    port,
    overrideGlobalObjects: false,
  });
  await once(server, "listening");
}
