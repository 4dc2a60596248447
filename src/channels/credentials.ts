// What can be told of a secret or a sender without trying it. Channels hold their lane for a problem, and doctor names
// it.

import { InvalidInput } from "../input/invalid-input.ts";
import { readMailbox } from "../notification/mailbox.ts";
import { decodeSigningSecrets } from "./webhook-signature.ts";

/** The least that Standard Webhooks allows. */
const SHORTEST_KEY_BYTES = 24;

export type CredentialKind = keyof typeof CHECKS;
/** The kinds of secret that a row can name. */
export type SecretKind = "SLACK_BOT_TOKEN" | "SLACK_WEBHOOK" | "WEBHOOK_SECRET" | "WEBHOOK_AUTHORIZATION";

/** The default secret of a kind, or a named one. */
export interface SecretName {
  kind: SecretKind;
  name: string | undefined;
  /** Where an authorization is to be sent. */
  origin?: string;
}

const tokenProblem = (token: string) =>
  /^[!#-&(-~]+$/.test(token) ? undefined : "has a quote, a space or a stray character in it; set it to the bare token";

const keyProblem = (secrets: string) =>
  decodeSigningSecrets(secrets) ? undefined : "must be whsec_ followed by base64";

const CHECKS = {
  SLACK_BOT_TOKEN: tokenProblem,
  RESEND_API_KEY: tokenProblem,
  SLACK_WEBHOOK: (url: string) =>
    /^https?:\/\/[^\s"']+$/i.test(url) && URL.canParse(url) ? undefined : "is not a URL",
  WEBHOOK_SECRET: keyProblem,
  WEBHOOK_AUTHORIZATION: (secret: string) =>
    readAuthorization(secret)
      ? undefined
      : "must be an origin, a space and the header's value, such as https://partner.example Bearer abc",
  RESEND_WEBHOOK_SECRET: keyProblem,
  UNSUBSCRIBE_SECRET: keyProblem,
  EMAIL_FROM(sender: string) {
    const mailbox = readMailbox(sender);
    return mailbox instanceof InvalidInput ? mailbox.problem : undefined;
  },
};

export const CREDENTIAL_KINDS = Object.keys(CHECKS) as CredentialKind[];

/** What is wrong with a value, to follow its variable's name. It never quotes the value. */
export function findCredentialProblem(kind: CredentialKind, value: string): string | undefined {
  return CHECKS[kind](value);
}

/** The same for a signing secret that works, but could be guessed. */
export function findWeakness(secrets: string): string | undefined {
  const isShort = decodeSigningSecrets(secrets)?.some(({ length }) => length < SHORTEST_KEY_BYTES);
  return isShort
    ? `holds a key of under ${SHORTEST_KEY_BYTES} bytes; make one with openssl rand -base64 32, after whsec_`
    : undefined;
}

/** An Authorization header, and the one origin that may be sent it. Undefined if the secret has another form. */
export function readAuthorization(secret: string): { origin: string; value: string } | undefined {
  const [, url = "", value] = /^(https?:\/\/[^\s/?#@]+)\/?\s+([!-~][ -~]*)$/i.exec(secret) ?? [];
  return value && URL.canParse(url) ? { origin: new URL(url).origin, value } : undefined;
}
