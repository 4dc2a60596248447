/** wrangler gives a variable the type that it was written in. */
type Numeric = number | string;

/** A binding from Secrets Store. */
export interface SecretBinding {
  get(): Promise<string>;
}

type Secret = string | SecretBinding;

/**
 * The bindings, settings and secrets that duebell reads. Each is checked as it is read. Secrets that rows name, such as
 * `WEBHOOK_SECRET_ACME`, are read too.
 */
export interface Env {
  /** The D1 database that has duebell's migrations. */
  NOTIFICATIONS_DB: D1Database;
  /** A queue whose consumers work through a backlog beside the tick. */
  DELIVERY_QUEUE?: Queue;

  /** `true` in the one environment that sends. */
  SCHEDULER_ENABLED?: string | boolean;
  /** `paid` by default. `free` keeps a tick inside the Free plan's 50 subrequests. */
  PLAN?: string;
  /** The bearer token of the HTTP API and the console. Unset, both refuse everybody. */
  API_TOKEN?: Secret;

  /** A bot token with `chat:write`, and `channels:history` so that a repeat can be recognised. */
  SLACK_BOT_TOKEN?: Secret;
  /** For each token. 280 by default. */
  SLACK_MESSAGES_PER_MINUTE?: Numeric;
  /** The address of a stand-in for Slack's API. */
  SLACK_API_URL?: Secret;

  /** Needed to send e-mail. */
  RESEND_API_KEY?: Secret;
  /** The sender of e-mail that names none, on a domain that Resend has verified. */
  EMAIL_FROM?: Secret;
  /** 10 by default. Lower it if other code shares your team's limit. */
  RESEND_REQUESTS_PER_SECOND?: Numeric;
  /** The signing secret of Resend's events, such as bounces. */
  RESEND_WEBHOOK_SECRET?: Secret;
  /** The address of a stand-in for Resend's API. */
  RESEND_BASE_URL?: Secret;
  /** This Worker's address, for unsubscribe links. */
  PUBLIC_URL?: string;
  /** `whsec_` secrets, separated by spaces, that protect unsubscribe links. New links use the first. */
  UNSUBSCRIBE_SECRET?: Secret;

  /** `whsec_` secrets, separated by spaces. Each signs every webhook that names no secret of its own. */
  WEBHOOK_SECRET?: Secret;
  /**
   * Hosts, separated by commas. Webhooks then go only to these, and may use HTTP. By default, any public HTTPS host.
   */
  WEBHOOK_ALLOWED_HOSTS?: string;
  /** Where outcome events are posted. */
  OUTCOME_WEBHOOK_URL?: Secret;
  /** The outcome events that are made, with commas between. All of them if it is unset. */
  OUTCOME_TYPES?: string | readonly string[];

  /** For `duebell/push`: a `mailto:` or `https:` URL at which a push service can reach you. */
  VAPID_SUBJECT?: Secret;
  /** In base64url. Browsers subscribe with it. */
  VAPID_PUBLIC_KEY?: Secret;
  /** In base64url. `npx duebell vapid-keys` makes a pair. */
  VAPID_PRIVATE_KEY?: Secret;

  /** The waits before each retry. `1m,5m,30m` by default. */
  BACKOFF?: string;
  /** How long a destination may wait on a lane that delivers nothing. `24h` by default. */
  MAX_WAIT?: string;
  /** How long a send may take. 10000 by default, and at most 30000. */
  CHANNEL_TIMEOUT_MS?: Numeric;
  /** Makes ticks look for due rows this often between minutes. At least 500, on the Paid plan. Off by default. */
  POLL_INTERVAL_MS?: Numeric;
  /** The most sends that a tick or a consumer takes on. 10000 by default. */
  TICK_LIMIT?: Numeric;
  /** A tick starts no send after this long. 50000 by default. */
  TICK_BUDGET_MS?: Numeric;
  /** The most consumers of `DELIVERY_QUEUE` that run at once. 20 by default. */
  MAX_CONSUMERS?: Numeric;

  /** How long delivery records are kept. 30 by default. */
  RETENTION_DAYS?: Numeric;
  /** How long a copy of what was sent is kept, for `resend`. By default, none is. */
  KEEP_SENT_DAYS?: Numeric;
  /** How long dead letters are kept. For ever by default. */
  DEAD_LETTER_RETENTION_DAYS?: Numeric;
  /** Pinged as each tick starts and ends, in the manner of Healthchecks. */
  HEARTBEAT_URL?: Secret;
  /** Destinations, as in a row's `channels`, that are told of dead letters, holds and backlogs. */
  ALERT_CHANNELS?: Secret | readonly unknown[];
}
