// One recipient among a notification's many: whether a list of addresses names them, and what became of their message.

import { InvalidInput } from "../input/invalid-input.ts";
import { cameBack, isDiscard, type StoredRecord } from "./ending.ts";
import { readMailbox, toAscii } from "./mailbox.ts";

export interface Recipient {
  /** An e-mail address as suppressions store it, or else the text that was typed. */
  address: string;
  isMailbox: boolean;
  /** Whether it is in this text, which holds addresses as they were typed or recorded. */
  isIn(addresses: string | null | undefined): boolean;
}

export type RecipientEnding =
  "delivered" | "bounced" | "complained" | "skipped" | "cancelled" | "discarded" | "undelivered";

const LIKE_A_MAILBOX = /[^\s,;<>"()]+@[^\s,;<>"()]+/g;

/** An e-mail address matches whole, however it is spelled. Other text, such as a host, may be whole words of an address. */
export function readRecipient(typed: string): Recipient {
  const address = plainAddress(typed);
  if (address) {
    const isIn: Recipient["isIn"] = (text) =>
      text?.match(LIKE_A_MAILBOX)?.some((one) => plainAddress(one) === address) ?? false;
    return { address, isMailbox: true, isIn };
  }
  const ascii = withAsciiDomain(typed);
  const patterns = [typed, ascii].map(asWholeWords);
  return { address: ascii, isMailbox: false, isIn: (text) => patterns.some((words) => words.test(text ?? "")) };
}

/** A domain, or a part of an address that ends in one, as records and suppressions spell it. */
export function withAsciiDomain(typed: string): string {
  return typed.replace(/(?<=^|@)[^@]+$/, toAscii);
}

function asWholeWords(text: string): RegExp {
  const [before, after] = [/^\w/.test(text) ? "(?<![\\w-])" : "", /\w$/.test(text) ? "(?![\\w-]|\\.\\w)" : ""];
  return new RegExp(before + text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&") + after, "i");
}

function plainAddress(typed: string): string | undefined {
  const mailbox = readMailbox(typed.slice(0, 400));
  return mailbox instanceof InvalidInput ? undefined : mailbox.address.toLowerCase();
}

export interface EndingForRecipient {
  kind: RecipientEnding;
  /** The record that tells it. */
  record: StoredRecord;
}

/** `records` are those of one occurrence that name the recipient, latest first. There is at least one. */
export function endingFor(recipient: Recipient, records: StoredRecord[]): EndingForRecipient {
  const wasLeftOut = ({ outcome, error }: StoredRecord) =>
    outcome === "delivered" && recipient.isMailbox && recipient.isIn(error);
  const inOrder: [RecipientEnding, (record: StoredRecord) => boolean][] = [
    ["bounced", cameBack],
    ["complained", ({ outcome }) => outcome === "complained"],
    ["delivered", (one) => one.outcome === "delivered" && !wasLeftOut(one)],
    ["skipped", (one) => one.outcome === "skipped" || wasLeftOut(one)],
    ["discarded", (one) => one.outcome === "cancelled" && isDiscard(one)],
    ["cancelled", ({ outcome }) => outcome === "cancelled"],
    ["delivered", ({ outcome }) => outcome === "confirmed"],
  ];
  for (const [kind, tells] of inOrder) {
    const record = records.find(tells);
    if (record) return { kind, record };
  }
  return { kind: "undelivered", record: records[0] as StoredRecord };
}
