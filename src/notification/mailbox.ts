// E-mail addresses as people paste them. What is plainly meant is cleaned, and the rest is refused with its cause.

import addresses from "email-addresses";
import { regexes } from "zod/v4/core";
import { InvalidInput } from "../input/invalid-input.ts";

/** An address on its own, and with its name as a header wants it. */
export interface Mailbox {
  address: string;
  text: string;
}

const EXPECTED = "must be an e-mail address, such as ada@example.com or Ada <ada@example.com>";
const SEVERAL = "holds several addresses; give them as a list";

const PLAINLY_VALID = regexes.email;
const AT_THE_ENDS = /^[\s\p{Cf},;]+|[\s\p{Cf},;.]+$/gu;
const WRAPPED_IN_QUOTES = /^["'“‘]([^"]+)["'”’]$/;
const NAME_AND_ADDRESS = /^("(?:[^"\\]|\\.)*"|[^<>]*?)\s*<([^<>]*)>$/;
const NEEDS_QUOTES = /[(),:;@[\]\\"]/;
const DOMAIN = /^([a-z\d]([\w-]*[a-z\d])?\.)+[a-z][a-z\d-]*[a-z\d]$/i;

/** What is wrong comes back in place of the mailbox, in words that do not quote it. */
export function readMailbox(typed: string): Mailbox | InvalidInput {
  const whole = unwrap(typed);
  if (/[\p{Cc}\u2028\u2029]/u.test(whole)) return refusal("must be on one line, with no control character");
  const [, name = "", inner = whole] = NAME_AND_ADDRESS.exec(whole) ?? [];
  const address = readAddress(cleanAddress(inner));
  if (address instanceof InvalidInput) return address;

  const isQuoted = /^"([^"\\]|\\.)*"$/.test(name);
  if (!isQuoted && /\S@\S+\.\w+\s*[,;]/.test(name)) return refusal(SEVERAL);
  const shown = isQuoted || !NEEDS_QUOTES.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`;
  return { address, text: name ? `${shown} <${address}>` : address };
}

/** `ada@example.com`, from a mailbox that has been read. */
export function bareAddress(mailbox: string): string {
  return /<([^<>]+)>$/.exec(mailbox)?.[1] ?? mailbox;
}

/** Drops invisible characters, a link's `mailto:` and query, and a comment in brackets after or around the address. */
function cleanAddress(text: string): string {
  return unwrap(text.replace(/\p{Cf}/gu, "").normalize("NFKC"))
    .replace(/^mailto:([^?]*).*/i, (_, address: string) => percentDecoded(address))
    .replace(/^\((.*)\)$/, "$1")
    .replace(/ \([^()@]*\)$/, "");
}

/** Unlike `decodeURIComponent`, it leaves a stray percent sign as it is. */
function percentDecoded(text: string): string {
  return new URLSearchParams(`text=${text.replace(/[+&]/g, encodeURIComponent)}`).get("text") ?? text;
}

function readAddress(text: string): string | InvalidInput {
  // The parser takes 70 µs an address, which for a tick's 200 e-mails is more CPU time than the Free plan has.
  if (PLAINLY_VALID.test(text)) return text;
  if (/@.*[\s,;].*@/.test(text)) return refusal(SEVERAL);
  if (/^\.|\.\.|\.@|@\./.test(text))
    return refusal("has a full stop at its start, next to its @, or next to another full stop");
  // The grammar also allows comments, quoted parts and groups, which no provider wants.
  const parsed = text.includes("(") ? null : addresses.parseOneAddress({ input: text, rfc6532: true, strict: true });
  if (parsed?.type !== "mailbox" || `${parsed.local}@${parsed.domain}` !== text) return refusal(EXPECTED);
  if (/[^!-~]/.test(parsed.local))
    return refusal("has a character before its @ that is not ASCII, which Resend refuses");
  const domain = toAscii(parsed.domain);
  return DOMAIN.test(domain)
    ? `${parsed.local}@${domain}`
    : refusal("must end in a whole domain, such as @example.com");
}

export function toAscii(domain: string): string {
  const url = `https://${domain}`;
  return /[^!-~]/.test(domain) && !/[/?#%]/.test(domain) && URL.canParse(url) ? new URL(url).hostname : domain;
}

function unwrap(text: string): string {
  return text.replace(AT_THE_ENDS, "").replace(WRAPPED_IN_QUOTES, "$1");
}

function refusal(problem: string): InvalidInput {
  return new InvalidInput("address", problem);
}
