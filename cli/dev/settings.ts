import { randomBytes } from "node:crypto";
import { type InboxCredentials, LOOPBACK } from "../inbox/server.ts";

export type Vars = Record<string, string>;

export interface Settings {
  vars: Vars;
  apiToken: string;
  /** A token that the user chose is not printed. */
  ownApiToken: boolean;
  inboxCredentials: InboxCredentials;
  /** The channels that have a credential of the user's, and so go to the real provider. */
  real: { slack: boolean; email: boolean };
}

const SLACK_TOKEN = "xoxb-local-inbox";
const RESEND_KEY = "re_local_inbox";

/**
 * The Worker's settings: the user's `own` local ones, and the inbox in place of each provider that they have no
 * credential for. What the `configured` variables name is production's, so none of their addresses is used.
 */
export function chooseSettings(
  own: Vars,
  inboxUrl: string,
  workerUrl: string,
  configured: Record<string, unknown> = {},
): Settings {
  const real = { slack: Boolean(own.SLACK_BOT_TOKEN), email: Boolean(own.RESEND_API_KEY) };
  const apiToken = own.API_TOKEN ?? String(configured.API_TOKEN || randomBytes(16).toString("hex"));
  const webhookSecrets = own.WEBHOOK_SECRET ?? newSecret();
  const resendWebhookSecrets = own.RESEND_WEBHOOK_SECRET ?? newSecret();

  const vars = {
    ...(!real.slack && { SLACK_API_URL: `${inboxUrl}/slack/api`, SLACK_BOT_TOKEN: SLACK_TOKEN }),
    ...(!real.email && {
      RESEND_BASE_URL: `${inboxUrl}/resend`,
      RESEND_API_KEY: RESEND_KEY,
      EMAIL_FROM: String(configured.EMAIL_FROM || "duebell <reminders@example.com>"),
      RESEND_WEBHOOK_SECRET: resendWebhookSecrets,
    }),
    PUBLIC_URL: workerUrl,
    UNSUBSCRIBE_SECRET: newSecret(),
    OUTCOME_WEBHOOK_URL: `${inboxUrl}/webhook/outcomes`,
    HEARTBEAT_URL: "",
    ...own,
    SCHEDULER_ENABLED: "true",
    API_TOKEN: apiToken,
    WEBHOOK_SECRET: webhookSecrets,
    WEBHOOK_ALLOWED_HOSTS: [LOOPBACK, own.WEBHOOK_ALLOWED_HOSTS].filter(Boolean).join(","),
  };

  // During a rotation every secret signs, so the receiver needs only one of them.
  const [webhookSecret = ""] = webhookSecrets.split(" ");
  const [resendWebhookSecret = ""] = resendWebhookSecrets.split(" ");
  const worker = { workerUrl, resendWebhookSecret };
  const inboxCredentials = { slackToken: SLACK_TOKEN, resendKey: RESEND_KEY, webhookSecret, worker };
  return { vars, apiToken, ownApiToken: Boolean(own.API_TOKEN), real, inboxCredentials };
}

function newSecret(): string {
  return `whsec_${randomBytes(32).toString("base64")}`;
}
