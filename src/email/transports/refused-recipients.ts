// Cloudflare refuses a whole mail if one recipient is on its own suppression list, and does not say which. Nothing has
// been sent then, so the mail is sent again in parts. A recipient who is refused alone is the one on that list.

import { delivered, failed, type Outcome } from "../../channels/outcome.ts";
import { addressOf } from "../recipients.ts";
import type { Mail } from "../transport.ts";

const RECIPIENT_SUPPRESSED = "E_RECIPIENT_SUPPRESSED";

/** What became of a mail, or of one part of it. */
export interface Part {
  recipients: string[];
  outcome: Outcome;
}

export function isRefusedAsSuppressed(outcome: Outcome): boolean {
  return outcome.kind === "failed" && outcome.code === RECIPIENT_SUPPRESSED;
}

/** `outcome` is that of sending `mail` whole. The parts go at the same time, since they share one timeout. */
export async function sendInParts(
  mail: Mail,
  outcome: Outcome,
  send: (part: Mail) => Promise<Outcome>,
): Promise<Part[]> {
  const recipients = [...mailboxesOf(mail).keys()];
  if (!isRefusedAsSuppressed(outcome) || recipients.length === 1) return [{ recipients, outcome }];
  const parts = await Promise.all(split(mail).map(async (part) => sendInParts(part, await send(part), send)));
  return parts.flat();
}

/** Blind copies are taken off first, so that the other recipients still see each other if they can. */
function split(mail: Mail): Mail[] {
  const alone = (mailbox: string): Mail => ({ ...mail, to: [mailbox], cc: [], bcc: [] });
  const visible = { ...mail, bcc: [] };
  const all = [...mailboxesOf(mail).values()];
  const blind = all.slice(mailboxesOf(visible).size);
  return blind.length > 0 ? [visible, ...blind.map(alone)] : all.map(alone);
}

/** By address, each once. */
function mailboxesOf({ to, cc, bcc }: Mail): Map<string, string> {
  return new Map([...to, ...cc, ...bcc].map((mailbox) => [addressOf(mailbox), mailbox]));
}

export function refusedIn(parts: Part[]): string[] {
  return parts.flatMap(({ recipients, outcome }) => (isRefusedAsSuppressed(outcome) ? recipients : []));
}

/** The outcome of the whole mail. */
export function outcomeOfParts(parts: Part[]): Outcome {
  const outcomes = parts.map(({ outcome }) => outcome).filter((outcome) => !isRefusedAsSuppressed(outcome));
  const leftOut = parts.flatMap(({ recipients, outcome }) =>
    outcome.kind === "delivered" ? [] : recipients.map((address) => `${address} (${outcome.code})`),
  );
  const note = leftOut.length > 0 ? `left out: ${leftOut.join(", ")}` : undefined;
  const accepted = outcomes.find((outcome) => outcome.kind === "delivered");
  const failures = outcomes.filter((outcome) => outcome.kind !== "delivered");
  const unknown = failures.find((outcome) => outcome.kind === "failed" && outcome.cause === "lane");
  const passing = unknown ?? failures.find((outcome) => outcome.kind === "deferred" || outcome.cause !== "permanent");

  if (!accepted) return passing ?? failures[0] ?? { ...failed("permanent", "suppressed", note), isSkip: true };
  // The retry goes to those who have the mail too. So it must spend an attempt, and be logged as a possible repeat.
  if (passing) return failed("lane", passing.code, `only some recipients have it: ${passing.message}`);
  return { ...delivered(accepted.providerId), note };
}
