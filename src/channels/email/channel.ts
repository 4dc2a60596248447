import type { CreateEmailOptions } from "resend";
import { emailAddressing } from "../../notification/address.ts";
import { bareAddress, type EmailDestination } from "../../notification/destination.ts";
import { cut, oneLine } from "../../notification/text.ts";
import type { Run } from "../../runtime/run.ts";
import { readText } from "../../runtime/settings.ts";
import { DAY, SECOND } from "../../schedule/time.ts";
import type { Channel, Message } from "../channel.ts";
import { delivered } from "../outcome.ts";
import { missingCredential } from "../secrets.ts";
import { outcomeOfError, outcomesOfBatch } from "./answers.ts";
import { ResendClient } from "./client.ts";

/** The longest line that RFC 5322 allows. */
const SUBJECT_LIMIT = 998;
/** Requests that leave evenly spaced do not arrive so. */
const PACE_MARGIN = 1.05;

/** Resend collapses a repeat only if key and body are both the same, so the body is frozen in the journal. */
export function emailChannel({ env, settings, clock }: Run): Channel<EmailDestination> {
  const spacingMs = Math.ceil((SECOND * PACE_MARGIN) / settings.resendRequestsPerSecond);

  return {
    ...emailAddressing,
    type: "email",
    batchSize: 100,
    journal: {
      memo: (messages) => JSON.stringify(messages.map((message) => compose(message, settings.emailFrom ?? ""))),
      keepMs: DAY,
      verbatim: true,
    },

    // Each sender has a lane of its own, so that an unverified domain holds nobody else's mail.
    lane: ({ from }) => `email:${from ? domainOf(from) : "EMAIL_FROM"}`,
    describeLane: (name) => (name === "email" ? { spacingMs } : { within: "email", credentialOnly: true }),

    async credential({ from = settings.emailFrom }) {
      const apiKey = readText(env, "RESEND_API_KEY");
      if (!apiKey) return missingCredential("RESEND_API_KEY");
      return from ? apiKey : missingCredential("EMAIL_FROM", "own");
    },

    async send({ key, credential, memo, repeat }, { fetch, signal }) {
      const emails: [CreateEmailOptions, ...CreateEmailOptions[]] = JSON.parse(memo);
      const resend = new ResendClient(credential, settings.resendBaseUrl, fetch);
      const options = { idempotencyKey: key, signal };
      const size = emails.length;
      const answer = await (size === 1
        ? resend.emails.send(emails[0], options)
        : resend.batch.send(emails, { ...options, batchValidation: "permissive" }));
      if (answer.error) return outcomeOfError(answer, { size, repeat }, clock.now());
      return "id" in answer.data ? delivered(answer.data.id) : outcomesOfBatch(answer.data, size);
    },
  };
}

function compose({ title, body, destination }: Message<EmailDestination>, defaultFrom: string): CreateEmailOptions {
  const { to, from = defaultFrom, reply_to: replyTo, cc, bcc, html, headers } = destination;
  return {
    from,
    to,
    cc,
    bcc,
    replyTo,
    headers,
    subject: cut(oneLine(title), SUBJECT_LIMIT),
    text: body || title,
    html,
  };
}

function domainOf(address: string): string {
  return bareAddress(address).replace(/.*@/, "").toLowerCase();
}
