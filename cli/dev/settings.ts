import { randomBytes } from "node:crypto";
import { EXIT, Failure } from "../exit.ts";
import type { InboxCredentials } from "../inbox/server.ts";

export type Vars = Record<string, string>;

export interface Settings {
  vars: Vars;
  apiToken: string;
  /** A token that the user chose is not printed. */
  ownApiToken: boolean;
  inboxCredentials: InboxCredentials;
  /** The channels that go to their real providers. */
  real: string[];
}

/** The channels that `--real` names. */
export function readReal(given: string[] = []): string[] {
  const names = given.flatMap((one) => one.split(",")).map((name) => name.trim());
  if (names.every((name) => /^[\w.-]+$/.test(name)))
    return names.map((name) => (BUILT_IN.exec(name) ? toBuiltIn(name) : name));
  throw new Failure(EXIT.usage, "--real takes a channel: email, slack, webhook, or the type of one of your own");
}

const BUILT_IN = /^(e-?mails?|slack|webhooks?)$/i;

function toBuiltIn(name: string): string {
  return name.toLowerCase().replace(/-|s$/g, "");
}

/**
 * The Worker's settings: the user's `own` local ones, and the inbox in place of each provider that is not `real`. What
 * the `configured` variables name is production's, so none of their addresses is used.
 */
export function chooseSettings(
  own: Vars,
  real: string[],
  { inboxUrl, workerUrl }: { inboxUrl: string; workerUrl: string },
  configured: Record<string, unknown> = {},
): Settings {
  const apiToken = own.API_TOKEN ?? String(configured.API_TOKEN || randomBytes(16).toString("hex"));
  const webhookSecrets = own.WEBHOOK_SECRET ?? newSecret();
  const resendWebhookSecrets = own.RESEND_WEBHOOK_SECRET ?? newSecret();
  // The app may use this key too, so one of the user's own stays.
  const resendKey = own.RESEND_API_KEY ?? "re_local_inbox";

  const vars = {
    PUBLIC_URL: workerUrl,
    UNSUBSCRIBE_SECRET: newSecret(),
    OUTCOME_WEBHOOK_URL: `${inboxUrl}/webhook/outcomes`,
    ALERT_CHANNELS: configured.ALERT_CHANNELS
      ? JSON.stringify([{ type: "webhook", url: `${inboxUrl}/webhook/alerts` }])
      : "",
    ...own,
    ...(!real.includes("slack") && { SLACK_API_URL: `${inboxUrl}/slack/api` }),
    ...(!real.includes("email") && {
      RESEND_BASE_URL: `${inboxUrl}/resend`,
      RESEND_API_KEY: resendKey,
      EMAIL_FROM: own.EMAIL_FROM ?? String(configured.EMAIL_FROM || "duebell <reminders@example.com>"),
      RESEND_WEBHOOK_SECRET: resendWebhookSecrets,
    }),
    DUEBELL_INBOX_URL: inboxUrl,
    DUEBELL_REAL_CHANNELS: real.join(),
    HEARTBEAT_URL: "",
    SCHEDULER_ENABLED: "true",
    API_TOKEN: apiToken,
    WEBHOOK_SECRET: webhookSecrets,
  };

  // During a rotation every secret signs, so the receiver needs only one of them.
  const [webhookSecret = ""] = webhookSecrets.split(" ");
  const [resendWebhookSecret = ""] = resendWebhookSecrets.split(" ");
  const inboxCredentials = { resendKey, webhookSecret, resendWebhookSecret };
  return { vars, apiToken, ownApiToken: Boolean(own.API_TOKEN), real, inboxCredentials };
}

function newSecret(): string {
  return `whsec_${randomBytes(32).toString("base64")}`;
}
