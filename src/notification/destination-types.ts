// The entries of `channels`, as users write them. destination.ts checks them.

import type { AnyBlock } from "@slack/types";

interface AnyDestination {
  /**
   * A duration, such as `"5m"`, that makes this a fallback. It is then sent only if no other destination has accepted:
   * at once if they have all failed for good, and otherwise this long after the occurrence.
   */
  fallback?: string;
}

/** A Slack message. Give `channel` or `webhook`. */
export interface SlackDestination extends AnyDestination {
  type: "slack";
  /**
   * A conversation's id, such as `C0123`. A `#name` or a user's id works too, but a repeat there cannot be recognised.
   */
  channel?: string;
  /** The name of an incoming webhook: `OPS` means the secret `SLACK_WEBHOOK_OPS`. */
  webhook?: string;
  /** The name of another bot token: `ACME` means the secret `SLACK_BOT_TOKEN_ACME`. */
  token?: string;
  /** Shown in place of the title and body. Escaping is up to you. */
  blocks?: AnyBlock[];
  /** The `ts` of the message to reply to. */
  thread_ts?: string;
  /** False keeps Slack from fetching links to preview them, which can use up a one-time link. */
  unfurl_links?: boolean;
  /** The same for images and videos. */
  unfurl_media?: boolean;
}

/** An e-mail. An address may have a name, as in `Ada <ada@example.com>`. */
export interface EmailDestination extends AnyDestination {
  type: "email";
  /** One address, or up to 50. */
  to: string | string[];
  /** `EMAIL_FROM` if left out. */
  from?: string;
  /** Where replies go. */
  reply_to?: string | string[];
  /** Copies. */
  cc?: string | string[];
  /** Blind copies. */
  bcc?: string | string[];
  /** The HTML part. Escaping is up to you. */
  html?: string;
  /** Further headers, by name. */
  headers?: Record<string, string>;
  /** They count towards the notification's 256 KB. */
  attachments?: Attachment[];
  /** The name of one of the Worker's `transports`. By default the Worker's `email` carries it, or else Resend. */
  transport?: string;
}

/** A file to attach. Give one of `text`, `content` and `path`. */
export interface Attachment {
  /** Such as `invite.ics`. */
  filename: string;
  /** Such as `text/calendar`. If it is left out, it goes by the file's name. */
  content_type?: string | null;
  /** Lets the HTML show it, as `cid:<content_id>`. */
  content_id?: string | null;
  /** The file as text. It is sent in UTF-8. */
  text?: string | null;
  /** The file in base64, or as a `data:` URL. */
  content?: string | null;
  /** A URL from which the provider fetches the file, if it can. */
  path?: string | null;
}

/** A POST that is signed by the Standard Webhooks rules. */
export interface WebhookDestination extends AnyDestination {
  type: "webhook";
  /** HTTPS, on a public host. */
  url: string;
  /** The name of another signing secret: `ACME` means `WEBHOOK_SECRET_ACME`. */
  secret?: string;
  /** The body's `type`. `notification.due` if left out, or for a digest `notification.digest`. */
  event?: string;
  /** With `data`, the body is the row's `data`, byte for byte. */
  payload?: "data";
  /** Further headers, but not `authorization`, `host`, `content-*` or `webhook-*`. */
  headers?: Record<string, string>;
  /** A secret's name: `ACME` means `WEBHOOK_AUTHORIZATION_ACME`, such as `https://partner.example Bearer abc`. */
  authorization?: string;
}
