import type { DeadReason } from "./row.ts";

/** Dead letters for which a replay is not simply the next step. */
const CHOICES = new Map([
  ["expired", "It was not sent within expires_after_ms. Replay it if it is still worth sending, or else discard it."],
  ["edited", "This dead letter's destinations have been edited, but it has not been replayed. Replay it."],
  ["parked", "Somebody set next_fire_at to NULL. Replay it to send it after all, or discard it."],
  [
    "http_410",
    "The receiver says that this endpoint is gone for good. Stop sending to the endpoint, and discard the dead letter.",
  ],
  [
    "invalid_idempotent_request",
    "Resend has already seen this key, in a request that this database has no record of. That can happen after you restore a backup. Look for the e-mail in Resend's log. If it is not there, replay the dead letter, which sends the e-mail under a new key.",
  ],
]);

/** How to mend each `error_code`. The first pattern that matches all of a code wins. */
const CURES: [codes: string, cure: string][] = [
  ["invalid", "Mend the column that the error names."],
  ["crashed", "The run died each time this row was tried. Mend the row's content or your hook."],
  [
    "prepare_failed",
    "Your prepare hook threw, timed out or gave an answer that cannot be used. Mend the hook and deploy.",
  ],
  ["hook_failed", "Your onOutcome hook threw this error. Mend the hook and deploy."],
  ["channel_failed", "Your channel's send() threw this error. Mend send() and deploy."],

  ["missing_credential", "Set the secret that the error names, with wrangler secret put."],
  [
    "invalid_setting",
    "A setting cannot be read. Run npx duebell doctor to see which. Correct that setting and deploy.",
  ],
  [
    "secret_lookup_failed",
    "Your resolveSecret hook failed, or the secret could not be read. The error says which. Mend the hook or the secret.",
  ],
  [
    "invalid_credential",
    "The secret or setting that the error names is malformed or was rejected. Replace it, with wrangler secret put.",
  ],
  [
    "E_SENDER_.*|E_EMAIL_SENDING_NOT_READY",
    "Set the sender's domain up in Cloudflare's e-mail service, or change EMAIL_FROM or the row's from.",
  ],
  [
    "E_DAILY_LIMIT_EXCEEDED|E_ACCOUNT_SUSPENDED",
    "Cloudflare has stopped the account's mail. Wait for the daily quota to reset, or ask Cloudflare.",
  ],
  [
    "E_RECIPIENT_PLAN_RESTRICTED",
    "Cloudflare's e-mail service needs the Workers Paid plan. Move to that plan, or use another transport.",
  ],
  [
    "E_RECIPIENT_SUPPRESSED",
    "A recipient is on the Cloudflare account's own suppression list. Take the recipient off that list, or discard the dead letter.",
  ],
  ["sender_refused", "Verify the sender's domain with Resend, or change EMAIL_FROM or the row's from."],
  [".*_quota_exceeded", "The Resend quota is used up. Move to a larger plan, or wait for the quota to reset."],
  [
    "validation_error|invalid_parameter|missing_required_(field|parameter)|invalid_attachment",
    "Resend refused the e-mail. Mend the field that the error names.",
  ],

  [
    "not_authed|invalid_auth|token_revoked|token_expired|account_inactive|not_allowed_token_type",
    "Slack rejected the token. Reinstall the app and set its bot token, with wrangler secret put.",
  ],
  ["missing_scope", "Give the Slack app the chat:write scope, and reinstall it."],
  [
    "accesslimited|two_factor_setup_required|enterprise_is_restricted",
    "The workspace's security rules refuse this token. Ask an admin.",
  ],
  [
    "invalid_token|no_service|no_service_id|no_active_hooks|no_team|team_disabled",
    "The incoming webhook was revoked. Make a new one and set its URL, with wrangler secret put.",
  ],
  ["not_in_channel|no_permission|access_denied", "Invite the Slack app to the channel."],
  [
    "channel_not_found|user_not_found",
    "Check the id of the Slack channel or user. If the channel is private, invite the app to it.",
  ],
  ["is_archived|channel_is_archived", "Unarchive the Slack channel, or give the row another channel."],
  [
    "restricted_action.*|action_prohibited|posting_to_general_channel_denied",
    "The workspace does not let the app post there. Ask an admin or choose another channel.",
  ],
  [
    "invalid_blocks.*|invalid_payload|no_text|msg_too_long|msg_blocks_too_long",
    "Slack refused the content. Mend or shorten the row's blocks.",
  ],
  [
    "fatal_error|internal_error|service_unavailable|request_timeout|rollup_error|unreadable_answer|team_added_to_org|org_login_required|update_failed|external_channel_migrating",
    "The trouble is at Slack's end. Wait for it to pass.",
  ],

  [
    "push_refused",
    "The push service refused the VAPID settings. Check VAPID_SUBJECT, and that the device subscribed with this VAPID_PUBLIC_KEY.",
  ],
  ["push_unanswered", "A push service did not answer in time. Wait for it to recover, or raise CHANNEL_TIMEOUT_MS."],
  [
    "invalid_subscription",
    "The user's subscription has an endpoint or keys that cannot be used. Mend or delete the subscription.",
  ],

  [
    "rate_limited|message_limit_exceeded|paced|concurrent_idempotent_requests|resource_locked",
    "More is due than this destination takes. Send fewer messages to the destination, or have its rate limit raised.",
  ],
  ["out_of_budget|withdrawn", "Ticks ran out of time or calls before this row's turn came. Add capacity."],
  ["timeout", "The destination did not answer in time. Make it answer sooner, or raise CHANNEL_TIMEOUT_MS."],
  ["network", "No connection could be made. Check the host's name, certificate and firewall."],
  ["http_3\\d\\d", "Redirects are not followed. Give the row the final URL."],
  [
    "http_40[13]",
    "The receiver refused the request. Check that the receiver and your Worker have the same signing secret. If the receiver needs a token, check that too.",
  ],
  ["http_40[45]", "Nothing takes a POST at this URL. Mend the URL or the receiver's route."],
  ["http_4\\d\\d", "The receiver refused the request. The error quotes its answer. Mend what the answer describes."],
  ["http_526", "The host's certificate is not valid, so no request reached it. Renew or mend the certificate."],
  ["http_530", "The host's name does not resolve, so no request reached it. Mend the URL or its DNS record."],
  ["http_5\\d\\d", "The destination was failing. Check that it has recovered."],
];

const PATTERNS = CURES.map(([codes, cure]) => ({ pattern: new RegExp(`^(${codes})$`), cure }));

/** A sentence or two for an operator. Leave `reason` out for a hold, which has nothing to replay. */
export function cureFor(errorCode: string | null, reason?: DeadReason | null): string {
  const code = errorCode ?? "";
  const cure = PATTERNS.find(({ pattern }) => pattern.test(code))?.cure ?? "Mend what the error describes.";
  if (!reason) return `${cure} The first probe that succeeds releases the hold.`;
  return (
    CHOICES.get(code) ??
    `${cure} Then replay${reason === "partial" ? ": only the destinations that were not reached are tried" : ""}.`
  );
}
