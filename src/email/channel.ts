// E-mail through Resend, in batches of up to 100. Resend repeats its answer only if a request's key and body are both
// the same. So each body is stored before it is sent.

import { encodeBase64 } from "hono/utils/encode";
import type { CreateEmailOptions } from "resend";
import type { Channel, Message } from "../channels/channel.ts";
import { delivered, held } from "../channels/outcome.ts";
import { checkCredential, holdForSettings } from "../channels/secrets.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { emailAddressing } from "../notification/address.ts";
import { isBatchKey } from "../notification/delivery-key.ts";
import type { Attachment, EmailDestination } from "../notification/destination-types.ts";
import { bareAddress, readMailbox } from "../notification/mailbox.ts";
import { cut, oneLine } from "../notification/text.ts";
import type { Run } from "../runtime/run.ts";
import { readText } from "../runtime/settings.ts";
import { DAY, SECOND } from "../schedule/time.ts";
import { listRecipients, withoutRecipients } from "./recipients.ts";
import { toTags } from "./reference.ts";
import { holdForSender, outcomeOfError, outcomesOfBatch } from "./transports/resend-answers.ts";
import { ResendClient } from "./transports/resend-client.ts";
import { unsubscribeLinker } from "./unsubscribe-links.ts";

/** The longest line that RFC 5322 allows. */
const SUBJECT_LIMIT = 998;
/** Requests that leave evenly spaced do not arrive so. */
const PACE_MARGIN = 1.05;

export function emailChannel({ env, settings, clock }: Run): Channel<EmailDestination> {
  const spacingMs = Math.ceil((SECOND * PACE_MARGIN) / settings.resendRequestsPerSecond);
  const isElsewhere = readText(env, "RESEND_BASE_URL") !== undefined;
  const hearsBack = readText(env, "RESEND_WEBHOOK_SECRET") !== undefined;
  const sender = readMailbox(settings.emailFrom ?? "");
  const defaultFrom = sender instanceof InvalidInput ? "" : sender.text;

  const addLink = unsubscribeLinker(settings, readText(env, "UNSUBSCRIBE_SECRET"));
  return {
    ...emailAddressing,
    type: "email",
    batchSize: 100,
    journal: {
      memo: (messages) =>
        JSON.stringify(
          messages.map((message) => ({
            ...compose(message, defaultFrom),
            tags: hearsBack ? toTags(message) : undefined,
          })),
        ),
      keepMs: DAY,
      verbatim: true,
    },

    // Resend takes no attachments in a batch.
    goesAlone: ({ attachments }) => attachments !== undefined,
    recipients: {
      list: listRecipients,
      without: (destination, leftOut) => withoutRecipients(destination, leftOut, destination.from ?? defaultFrom),
    },
    complete: ({ destination, ...email }, whole) =>
      addLink({ ...email, destination: { ...destination, html: email.html ?? destination.html } }, whole),

    // Each sender has a lane of its own, so that an unverified domain holds nobody else's mail.
    lane: ({ from }) => `email:${from ? domainOf(from) : "EMAIL_FROM"}`,
    describeLane: (name) => (name === "email" ? { spacingMs } : { within: "email", credentialOnly: true }),

    async credential({ from }) {
      const apiKey =
        holdForSettings(settings, "RESEND_BASE_URL", "RESEND_REQUESTS_PER_SECOND") ??
        checkCredential("RESEND_API_KEY", "RESEND_API_KEY", readText(env, "RESEND_API_KEY"), "provider");
      if (typeof apiKey !== "string" || from || defaultFrom) return apiKey;
      return checkCredential("EMAIL_FROM", "EMAIL_FROM", settings.emailFrom, "own");
    },

    async send({ key, message, credential, memo, repeat }, { fetch, signal, detailWaitMs }) {
      const emails: [CreateEmailOptions, ...CreateEmailOptions[]] = JSON.parse(memo);
      const resend = new ResendClient(credential, settings.resendBaseUrl, { fetch, detailWaitMs });
      const options = { idempotencyKey: key, signal };
      // A key is always tried at the same endpoint, even if only one of its e-mails is left.
      const answer = await (isBatchKey(key)
        ? resend.batch.send(emails, { ...options, batchValidation: "permissive" })
        : resend.emails.send(emails[0], options));
      if (isElsewhere && [404, 405].includes(answer.error?.statusCode ?? 0)) {
        return held("invalid_credential", "RESEND_BASE_URL does not lead to Resend's API");
      }
      const outcomes = answer.error
        ? outcomeOfError(answer, repeat, clock.now())
        : "id" in answer.data
          ? delivered(answer.data.id)
          : outcomesOfBatch(answer.data, emails.length);
      return (!message.destination.from && !repeat && holdForSender([outcomes].flat())) || outcomes;
    },
  };
}

function compose({ title, body, destination }: Message<EmailDestination>, defaultFrom: string): CreateEmailOptions {
  const { to, from = defaultFrom, reply_to: replyTo, cc, bcc, html, headers, attachments } = destination;
  return {
    from,
    to,
    cc,
    bcc,
    replyTo,
    headers,
    attachments: attachments?.map(toResendAttachment),
    subject: cut(oneLine(title), SUBJECT_LIMIT),
    // Given html alone, Resend derives the text from it.
    ...(html && !body ? { html } : { text: body || title, html }),
  };
}

function toResendAttachment({ filename, content_type, content_id, text, content, path }: Attachment) {
  return {
    filename,
    contentType: content_type ?? undefined,
    contentId: content_id ?? undefined,
    content: text ? encodeBase64(new TextEncoder().encode(text).buffer) : content || undefined,
    path: path ?? undefined,
  };
}

function domainOf(address: string): string {
  return bareAddress(address).replace(/.*@/, "").toLowerCase();
}
