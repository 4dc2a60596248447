import { importTokenKeys, makeToken } from "../../feedback/unsubscribe-token.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import type { EmailDestination } from "../../notification/destination-types.ts";
import { MINUTE } from "../../schedule/time.ts";
import type { Message } from "../channel.ts";
import { findCredentialProblem } from "../credentials.ts";
import { type Deferred, throttled } from "../outcome.ts";
import { listRecipients } from "./recipients.ts";

const PLACEHOLDER = "{{unsubscribe_url}}";

type Email = Message<EmailDestination>;

/** Gives an e-mail that has a topic its link and RFC 8058's headers, if both settings are given. */
export function unsubscribeLinker(publicUrl: string | undefined, secrets: string | undefined) {
  let keys: Promise<CryptoKey[]> | undefined;

  return async (email: Email, whole: EmailDestination): Promise<Email | InvalidInput | Deferred> => {
    const { topic, body, destination } = email;
    const asksForLink = body?.includes(PLACEHOLDER) ? "body" : destination.html?.includes(PLACEHOLDER) && "html";
    if (!topic || !publicUrl || !secrets) {
      const lack = topic ? "the settings PUBLIC_URL and UNSUBSCRIBE_SECRET" : "a topic on its row";
      return asksForLink ? new InvalidInput(asksForLink, `${PLACEHOLDER} needs ${lack}`) : email;
    }

    const [address = "", ...others] = listRecipients(whole);
    if (others.length > 0) {
      return new InvalidInput(
        "topic",
        "an e-mail with an unsubscribe link has one recipient; give each a destination of their own",
      );
    }
    // A hold would stop the mail that has no topic too, so this e-mail waits by itself.
    const problem = findCredentialProblem("UNSUBSCRIBE_SECRET", secrets);
    if (problem) return { ...throttled(MINUTE, "invalid_credential"), message: `UNSUBSCRIBE_SECRET ${problem}` };
    keys ??= importTokenKeys(secrets);
    const [key] = await keys;
    const url = `${publicUrl}/unsubscribe/${await makeToken({ address, topic, reference: email }, key as CryptoKey)}`;
    const ownHeaders = Object.entries(destination.headers ?? {}).filter(([name]) => !/^list-unsubscribe/i.test(name));
    const headers = {
      ...Object.fromEntries(ownHeaders),
      "List-Unsubscribe": `<${url}>`,
      "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
    };
    const fill = (text: string) => text.replaceAll(PLACEHOLDER, () => url);
    return {
      ...email,
      body: body && fill(body),
      destination: { ...destination, headers, html: destination.html && fill(destination.html) },
    };
  };
}
