// Resend, in batches of up to 100. It repeats its answer only if a request's key and body are both the same. What follows
// from that is in sender/open-request.ts.

import { encodeBase64 } from "hono/utils/encode";
import type { CreateEmailOptions } from "resend";
import type { Message } from "../../channels/channel.ts";
import { delivered, held } from "../../channels/outcome.ts";
import { checkCredential, holdForSettings } from "../../channels/secrets.ts";
import { isBatchKey } from "../../notification/delivery-key.ts";
import type { EmailDestination } from "../../notification/destination-types.ts";
import type { Run } from "../../runtime/run.ts";
import { isSet, readText } from "../../runtime/settings.ts";
import { DAY, SECOND } from "../../schedule/time.ts";
import { composeMail } from "../compose.ts";
import { toTags } from "../reference.ts";
import type { Carrier, MailAttachment, ResendTransport } from "../transport.ts";
import { holdForSender, outcomeOfError, outcomesOfBatch } from "./resend-answers.ts";
import { ResendClient } from "./resend-client.ts";

/** Requests that leave evenly spaced do not arrive so. */
const PACE_MARGIN = 1.05;
/** Resend takes empty content for none, so an empty file goes as one line break. */
const EMPTY_FILE = btoa("\n");

/** Resend, with the `RESEND_*` settings: `createWorker({ email: other, transports: { backup: resendEmail() } })`. */
export function resendEmail(): ResendTransport {
  return { name: "resend", isBuiltIn: true };
}

export function resendCarrier({ env, settings, clock }: Run, defaultFrom: string): Carrier {
  const isElsewhere = isSet(env, "RESEND_BASE_URL");
  const hearsBack = isSet(env, "RESEND_WEBHOOK_SECRET");
  const toBody = (message: Message<EmailDestination>) => ({
    ...toResend(message, defaultFrom),
    tags: hearsBack ? toTags(message) : undefined,
  });
  return {
    batchSize: 100,
    spacingMs: Math.ceil((SECOND * PACE_MARGIN) / settings.resendRequestsPerSecond),
    journal: { keepMs: DAY, takesOneBody: true },
    // Resend takes no attachments in a batch.
    goesAlone: ({ attachments }) => attachments !== undefined,
    credential: () =>
      holdForSettings(settings, "RESEND_API_KEY", "RESEND_BASE_URL", "RESEND_REQUESTS_PER_SECOND") ??
      checkCredential("RESEND_API_KEY", "RESEND_API_KEY", readText(env, "RESEND_API_KEY"), "provider"),

    async send({ key, message, messages, credential, repeat }, { fetch, signal, detailWaitMs }) {
      const emails = messages.map(toBody);
      const resend = new ResendClient(credential, settings.resendBaseUrl, { fetch, detailWaitMs });
      const options = { idempotencyKey: key, signal };
      // A key is always tried at the same endpoint, even if only one of its e-mails is left.
      const answer = await (isBatchKey(key)
        ? resend.batch.send(emails, { ...options, batchValidation: "permissive" })
        : resend.emails.send(toBody(message), options));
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

/** What the row leaves out, or gives as one address and not a list, stays so. Given html alone, Resend derives the text. */
function toResend(message: Message<EmailDestination>, defaultFrom: string): CreateEmailOptions {
  const { from, subject, text, html, attachments: files } = composeMail(message, defaultFrom);
  const { to, reply_to: replyTo, cc, bcc, headers, attachments: given } = message.destination;
  const attachments = given?.map(({ content_type }, index) => {
    const { filename, contentId, content, path } = files[index] as MailAttachment;
    const base64 = content && (encodeBase64(content.slice().buffer) || EMPTY_FILE);
    return { filename, contentType: content_type ?? undefined, contentId, content: base64, path };
  });
  return { from, to, cc, bcc, replyTo, headers, attachments, subject, text, html } as CreateEmailOptions;
}
