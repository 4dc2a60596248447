import { isRecord } from "../request.ts";
import { type Refusal, refusal } from "./refusal.ts";

type Addresses = string | string[];

export interface EmailFields {
  /** The destination's own, or `EMAIL_FROM`. */
  from: string;
  /** Without anybody who is suppressed, like `cc` and `bcc`. */
  to: Addresses;
  /** The title, on one line. */
  subject: string;
  /** The body, or the title if there is neither body nor `html`. */
  text?: string;
  /** From the destination, or from `prepare`. */
  html?: string;
  /** Who gets a copy. */
  cc?: Addresses;
  /** Who gets a hidden copy. */
  bcc?: Addresses;
  /** Where replies go. */
  reply_to?: Addresses;
  /** Your own, and those for unsubscribing. */
  headers?: Record<string, string>;
  /** `content` is base64, even if you gave `text`. */
  attachments?: { filename: string; content?: string; path?: string; content_type?: string; content_id?: string }[];
  /** The tags by which Resend's events find their notification. */
  tags?: { name: string; value: string }[];
}

const MAX_TO = 50;
const ADDRESS = /^[^\s@<>,;]+@[^\s@<>,;.]+(\.[^\s@<>,;.]+)+$/;
const NAME_AND_ADDRESS = /^(?:"(?:[^"\\\r\n]|\\.)*" *|[^<>,;"\r\n]*)<([^<>]+)>$/;
const EXAMPLE_DOMAIN = /@example\.(com|net|org)>?$/i;
const TAG = /^[\w-]{1,256}$/;

/** Why Resend would refuse this e-mail, if it would. */
export function findFault(email: unknown, rejectedAddresses: ReadonlySet<string>): Refusal | undefined {
  if (!isRecord(email)) return invalid("An email must be an object.");

  for (const field of ["from", "to", "subject"]) {
    if (!email[field] || listOf(email[field]).length === 0) return missing(`\`${field}\``);
  }
  if (!email.text && !email.html) return missing("`html` or `text`");
  if (typeof email.subject !== "string" || /[\r\n]/.test(email.subject)) {
    return invalid("The `subject` field must be one line of text.");
  }
  if (listOf(email.to).length > MAX_TO) return invalid(`The \`to\` field takes at most ${MAX_TO} addresses.`);

  for (const field of ["from", "to", "cc", "bcc", "reply_to"]) {
    if (!listOf(email[field]).every((mailbox) => isAcceptable(mailbox, rejectedAddresses))) {
      return invalid(`Invalid \`${field}\` field. Use \`email@example.com\` or \`Name <email@example.com>\`.`);
    }
  }
  if (!listOf(email.attachments).every(isAttachment)) {
    return refusal(
      422,
      "invalid_attachment",
      "An attachment needs a `filename`, and either `content` in base64 or a `path`.",
    );
  }
  if (!listOf(email.tags).every(isTag)) return invalid("Tags may hold only letters, digits, underscores and dashes.");
}

/** The real Resend sends nothing to the domains that are kept for examples. */
export function refuseExamples({ to, cc, bcc }: EmailFields): Refusal | undefined {
  const isExample = [to, cc, bcc].flatMap(listOf).some((mailbox) => EXAMPLE_DOMAIN.test(String(mailbox)));
  return isExample
    ? invalid("Invalid `to` field. Use a testing address, and not a domain such as example.com.")
    : undefined;
}

/** What an e-mail takes from the quota. */
export function countRecipients({ to, cc, bcc }: EmailFields): number {
  return [to, cc, bcc].flatMap(listOf).length;
}

function isAcceptable(mailbox: unknown, rejectedAddresses: ReadonlySet<string>): boolean {
  if (typeof mailbox !== "string") return false;
  const address = mailbox.match(NAME_AND_ADDRESS)?.[1] ?? mailbox;
  return ADDRESS.test(address) && /^[!-~]+$/.test(address) && !rejectedAddresses.has(address);
}

function isAttachment(attachment: unknown): boolean {
  if (!isRecord(attachment) || !attachment.filename) return false;
  const { content, path } = attachment;
  return typeof content === "string" ? !path && /^[A-Za-z\d+/]+=*$/.test(content) : URL.canParse(String(path));
}

function isTag(tag: unknown): boolean {
  return isRecord(tag) && [tag.name, tag.value].every((part) => typeof part === "string" && TAG.test(part));
}

function listOf(value: unknown): unknown[] {
  return [value ?? []].flat();
}

function invalid(message: string): Refusal {
  return refusal(422, "validation_error", message);
}

function missing(field: string): Refusal {
  return refusal(422, "missing_required_field", `Missing ${field} field.`);
}
