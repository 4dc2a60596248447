import { Webhook } from "standardwebhooks";
import type { Email } from "../resend.ts";

const KINDS = {
  delivered: { type: "email.delivered" },
  bounced: {
    type: "email.bounced",
    bounce: { type: "Permanent", subType: "General", message: "The mailbox does not exist." },
  },
  "bounced for now": {
    type: "email.bounced",
    bounce: { type: "Transient", subType: "MailboxFull", message: "The mailbox is full." },
  },
  complained: { type: "email.complained" },
  failed: { type: "email.failed", failed: { reason: "reached_daily_quota" } },
  opened: { type: "email.opened" },
};

export type EventKind = keyof typeof KINDS;

/** The event that Resend would post about an e-mail. It names one recipient, and has the tags as an object. */
export function eventAbout(email: Email, kind: EventKind, recipient = [email.to].flat()[0]) {
  const { type, ...details } = KINDS[kind];
  const tags = email.tags && Object.fromEntries(email.tags.map(({ name, value }) => [name, value]));
  const data = { email_id: email.id, from: email.from, to: [recipient], subject: email.subject, tags, ...details };
  return { type, created_at: new Date(Date.now()).toISOString(), data };
}

export function signEvent(event: object, secret: string, at = Date.now()) {
  const [id, body] = [`msg_${crypto.randomUUID()}`, JSON.stringify(event)];
  const headers = {
    "content-type": "application/json",
    "svix-id": id,
    "svix-timestamp": String(Math.floor(at / 1000)),
    "svix-signature": new Webhook(secret).sign(id, new Date(at), body),
  };
  return { method: "POST", headers, body };
}

/** The first link in its List-Unsubscribe header. */
export function unsubscribeLink({ headers }: Email): string | undefined {
  return /^<(https?:[^>]+)>/.exec(headers?.["List-Unsubscribe"] ?? "")?.[1];
}
