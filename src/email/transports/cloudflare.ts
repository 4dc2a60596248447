// Cloudflare's `send_email` binding. It takes one mail at a time, has no idempotency key, and reports through a queue.

import * as z from "zod/mini";
import { delivered, failed, held, type Outcome, throttled } from "../../channels/outcome.ts";
import { parseJson } from "../../notification/json.ts";
import { bareAddress } from "../../notification/mailbox.ts";
import { describeError } from "../../runtime/log.ts";
import { SECOND } from "../../schedule/time.ts";
import { displayName } from "../display-name.ts";
import type { EmailReport } from "../reports.ts";
import type { EmailTransport, Mail } from "../transport.ts";

const NO_BINDING = "cloudflareEmail was given no send_email binding";
const NO_ERROR_CODES =
  "Cloudflare's errors can lose their codes, and a few bad addresses then hold all e-mail; add enhanced_error_serialization to compatibility_flags, or use a compatibility_date of 2026-04-21 or later";
/** Its throttling names no time. */
const PAUSE_MS = 5 * SECOND;

const CODES: [RegExp, (code: string, message: string) => Outcome][] = [
  // These are about the account: the last means the Free plan. When a quota is reset is not stated, so probes find out.
  [/^E_(DAILY_LIMIT_EXCEEDED|ACCOUNT_SUSPENDED|RECIPIENT_PLAN_RESTRICTED)$/, (code, message) => held(code, message)],
  [
    /^E_(VALIDATION_ERROR|FIELD_MISSING|TOO_MANY_.+|CONTENT_TOO_LARGE|RECIPIENT_.+|HEADERS?_.+)$/,
    (code, message) => failed("permanent", code, message),
  ],
  [/^E_(SENDER_.+|EMAIL_SENDING_NOT_READY)$/, (code, message) => held(code, message, "own")],
  [/^E_RATE_LIMIT_EXCEEDED$/, (code) => throttled(PAUSE_MS, code)],
];

/** Sends e-mail through a `send_email` binding: `createWorker({ email: cloudflareEmail((env) => env.EMAIL) })`. */
export function cloudflareEmail<Bindings = Cloudflare.Env>(
  binding: (env: Bindings) => SendEmail | undefined,
): EmailTransport<Bindings> {
  if (typeof binding !== "function")
    throw new TypeError("cloudflareEmail takes a function, such as (env) => env.EMAIL");
  return {
    name: "cloudflare",
    check(env) {
      if (!binding(env)) return NO_BINDING;
      return Cloudflare.compatibilityFlags.enhanced_error_serialization ? undefined : NO_ERROR_CODES;
    },
    async send([mail], context) {
      const sender = binding(context.env);
      if (!sender) return held("missing_credential", NO_BINDING);
      const problem = findProblem(mail as Mail);
      if (problem) return failed("permanent", "invalid", problem);
      try {
        const { messageId } = await sender.send(toMessage(mail as Mail));
        return delivered(messageId?.replace(/^<|>$/g, ""));
      } catch (error) {
        const code: unknown = (error as { code?: unknown } | null)?.code;
        if (typeof code !== "string") throw error;
        return outcomeOfCode(code, describeError(error));
      }
    },
  };
}

/** After any other code, some recipient may have the mail. */
export function outcomeOfCode(code: string, message: string): Outcome {
  return CODES.find(([pattern]) => pattern.test(code))?.[1](code, message) ?? failed("lane", code, message);
}

function findProblem({ replyTo, attachments }: Mail): string | undefined {
  if (replyTo.length > 1) return "reply_to: Cloudflare takes one address";
  return attachments.some(({ path }) => path)
    ? "attachments: Cloudflare fetches no file by its path; give content or text"
    : undefined;
}

/** An attachment goes as bytes, since production has been seen to encode a string again. */
function toMessage({ from, to, cc, bcc, replyTo: [replyTo], subject, text, html, headers, attachments }: Mail) {
  const files = attachments.map(
    ({ filename, contentType: type, contentId, content = new Uint8Array() }): EmailAttachment =>
      contentId
        ? { filename, type, content, contentId, disposition: "inline" }
        : { filename, type, content, disposition: "attachment" },
  );
  return {
    from: toAddress(from),
    to: to.map(toAddress),
    subject,
    ...(cc.length > 0 && { cc: cc.map(toAddress) }),
    ...(bcc.length > 0 && { bcc: bcc.map(toAddress) }),
    ...(replyTo && { replyTo: toAddress(replyTo) }),
    ...(text && { text }),
    ...(html && { html }),
    ...(Object.keys(headers).length > 0 && { headers }),
    ...(files.length > 0 && { attachments: files }),
  };
}

function toAddress(mailbox: string): string | EmailAddress {
  const [email, name] = [bareAddress(mailbox), displayName(mailbox)];
  return name ? { email, name } : email;
}

const EVENT = "cf.email.sending.message.";
const TYPES = new Map<string, EmailReport["type"]>([
  ["delivered", "confirmed"],
  ["bounced", "bounced"],
  ["complained", "complained"],
  ["failed", "rejected"],
  ["rejected", "rejected"],
]);

const text = z.catch(z.optional(z.string()), undefined);
const cause = z.catch(z.optional(z.object({ type: text, reason: text, detail: text })), undefined);
const payload = z.object({ messageId: text, recipient: text, bounce: cause, failure: cause, rejection: cause });
const event = z.object({
  type: z.string().check(z.startsWith(EVENT)),
  payload: z.catch(z.optional(payload), undefined),
});

function readEvent({ body }: Message) {
  return z.safeParse(event, typeof body === "string" ? parseJson(body) : body).data;
}

export function isEmailEvent(message: Message): boolean {
  return readEvent(message) !== undefined;
}

/** Undefined for any other message, and for a kind of event that changes nothing here. */
export function reportIn(message: Message): EmailReport | undefined {
  const { type: name = "", payload: { messageId, recipient, bounce, failure, rejection } = {} } =
    readEvent(message) ?? {};
  const type = TYPES.get(name.slice(EVENT.length));
  if (!type || !messageId) return undefined;
  const { reason, detail } = bounce ?? failure ?? rejection ?? {};
  return {
    type,
    provider_id: messageId,
    address: recipient,
    permanent: bounce?.type === "hard",
    message: [reason, detail].filter(Boolean).join(": "),
  };
}
