import type { Message } from "../channels/channel.ts";
import { findCredentialProblem } from "../channels/credentials.ts";
import { type Deferred, throttled } from "../channels/outcome.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import type { EmailDestination } from "../notification/destination-types.ts";
import type { Settings } from "../runtime/settings.ts";
import { MINUTE } from "../schedule/time.ts";
import { fillHtml, fillText } from "./placeholder.ts";
import { listRecipients } from "./recipients.ts";
import { withUnsubscribeHeaders } from "./unsubscribe-headers.ts";
import { senderName } from "./unsubscribe-page.ts";
import { importTokenKeys, makeToken, type TokenKey } from "./unsubscribe-token.ts";

type Email = Message<EmailDestination>;

/** Gives an e-mail that has a topic its link and RFC 8058's headers, if both settings are given. */
export function unsubscribeLinker({ publicUrl, problems }: Settings, secrets: string | undefined) {
  let keys: Promise<TokenKey[]> | undefined;
  const badSecret = secrets && findCredentialProblem("UNSUBSCRIBE_SECRET", secrets);
  const problem = badSecret
    ? `UNSUBSCRIBE_SECRET ${badSecret}`
    : (problems.get("UNSUBSCRIBE_SECRET") ?? problems.get("PUBLIC_URL"));

  return async (email: Email, whole: EmailDestination): Promise<Email | InvalidInput | Deferred> => {
    const { topic, body, destination } = email;
    if (!topic) return email;
    // A hold would stop the mail that has no topic too, so this e-mail waits by itself.
    if (problem)
      return { ...throttled(MINUTE, badSecret ? "invalid_credential" : "invalid_setting"), message: problem };
    if (!publicUrl || !secrets) return refuseDeadLink(email);

    const [address = "", ...others] = listRecipients(whole);
    if (others.length > 0) {
      return new InvalidInput(
        "topic",
        "an e-mail with an unsubscribe link has one recipient; give each a destination of their own",
      );
    }
    keys ??= importTokenKeys(secrets);
    const [key] = await keys;
    const link = { address, topic, reference: email, tenant: email.tenant ?? "", sender: senderName(whole.from) };
    const url = `${publicUrl}/unsubscribe/${await makeToken(link, key as TokenKey)}`;
    const headers = withUnsubscribeHeaders(destination.headers ?? {}, url);
    return {
      ...email,
      body: body && fillText(body, url),
      destination: { ...destination, headers, html: destination.html && fillHtml(destination.html, url) },
    };
  };
}

function refuseDeadLink(email: Email): Email | InvalidInput {
  const html = email.destination.html ?? "";
  const field = hasPlaceholder(email) ? "body" : fillHtml(html, "-") !== html && "html";
  if (!field || isOnlyQuoted(email)) return email;
  return new InvalidInput(field, "{{unsubscribe_url}} needs the settings PUBLIC_URL and UNSUBSCRIBE_SECRET");
}

/** A digest is made of what many have written, so some of them cannot stop it by quoting the placeholder. */
function isOnlyQuoted({ items = [] }: Email): boolean {
  const quotes = items.map(({ title, body }) => hasPlaceholder({ body: `${title}\n${body ?? ""}` }));
  return quotes.includes(true) && quotes.includes(false);
}

function hasPlaceholder({ body }: Pick<Email, "body">): boolean {
  return body !== null && fillText(body, "-") !== body;
}
