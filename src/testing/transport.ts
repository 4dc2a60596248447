// Under a test queue, the Worker's own e-mail transport runs, and what it accepts is kept as if Resend had had it.

import { encodeBase64 } from "hono/utils/encode";
import { outcomeOfResponse } from "../channels/http.ts";
import { delivered, type Outcome } from "../channels/outcome.ts";
import type { EmailTransport, Mail } from "../email/transport.ts";
import { outcomeOfCode } from "../email/transports/cloudflare.ts";
import { checkOutcomes } from "../email/transports/custom.ts";
import type { Env } from "../runtime/env.ts";
import type { Network } from "./network.ts";
import { fakeCloudflareEmail } from "./providers/cloudflare-email.ts";
import type { Email } from "./providers/resend.ts";

export function watchTransport(transport: EmailTransport, network: Network): EmailTransport {
  return {
    name: transport.name,
    async send(mails, context) {
      const refusal = await network.refuse("email", context.signal, transport.name);
      if (refusal) {
        const { name = "" } = await refusal.clone().json<{ name?: string }>();
        return name.startsWith("E_")
          ? outcomeOfCode(name, "The test queue was told to fail.")
          : outcomeOfResponse(refusal);
      }
      // A transport cannot be expected to make sense of the empty answer that an unknown provider gets.
      let isUnanswered = false;
      const fetch: typeof context.fetch = async (url, init) => {
        const response = await context.fetch(url, init);
        isUnanswered ||= network.isMadeUp(response);
        return response;
      };
      const watched = {
        ...context,
        fetch,
        env: transport.name === "cloudflare" ? withStandIns(context.env) : context.env,
      };
      const sending = async () => checkOutcomes(await transport.send(mails, watched), mails.length);
      const answer = await sending().catch((error) => (isUnanswered ? delivered() : Promise.reject(error)));
      const outcomes = mails.map((mail, index): Outcome => {
        const outcome = isUnanswered ? delivered() : Array.isArray(answer) ? (answer[index] as Outcome) : answer;
        if (outcome.kind !== "delivered") return outcome;
        const id = outcome.providerId ?? crypto.randomUUID();
        network.keepEmail(toEmail(mail, id), transport.name);
        return delivered(id);
      });
      return Array.isArray(answer) || outcomes[0]?.kind === "delivered" ? outcomes : answer;
    },
  };
}

/** The binding's name is not known, so a fake stands in for any that is real or missing. One that the test wrote stays. */
function withStandIns(env: Env): Env {
  return new Proxy(env, {
    get(_, name) {
      const value = Reflect.get(env, name);
      return value === undefined || typeof value?.fetch === "function" ? fakeCloudflareEmail() : value;
    },
  });
}

function toEmail({ from, to, cc, bcc, replyTo, subject, text, html, headers, attachments }: Mail, id: string): Email {
  const some = (list: string[]) => (list.length > 1 ? list : list[0]);
  const files = attachments.map(({ filename, contentType, contentId, content, path }) => ({
    ...{ filename, path, content_type: contentType, content_id: contentId },
    content: content && encodeBase64(content.slice().buffer),
  }));
  return {
    ...{ id, from, subject, text, html, idempotencyKey: null },
    ...{ to: some(to) ?? [], cc: some(cc), bcc: some(bcc), reply_to: some(replyTo) },
    headers: Object.keys(headers).length > 0 ? headers : undefined,
    attachments: files.length > 0 ? files : undefined,
  };
}
