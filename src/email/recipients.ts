import type { EmailDestination } from "../notification/destination-types.ts";
import { bareAddress } from "../notification/mailbox.ts";

export const addressOf = (mailbox: string) => bareAddress(mailbox).toLowerCase();

export function listRecipients({ to, cc = [], bcc = [] }: EmailDestination): string[] {
  return [...new Set([to, cc, bcc].flat().map(addressOf))];
}

/**
 * Providers need a `to`. If that is emptied, the copies take its place. Several blind copies must not see each other, so
 * an e-mail that has only those left is addressed to its `sender`.
 */
export function withoutRecipients(
  destination: EmailDestination,
  leftOut: string[],
  sender: string,
): EmailDestination | undefined {
  const keep = (mailboxes: string | string[] = []) => {
    const kept = [mailboxes].flat().filter((mailbox) => !leftOut.includes(addressOf(mailbox)));
    return kept.length > 0 ? kept : undefined;
  };
  const [to, cc, bcc] = [keep(destination.to), keep(destination.cc), keep(destination.bcc)];
  if (to) return { ...destination, to, cc, bcc };
  if (cc) return { ...destination, to: cc, cc: undefined, bcc };
  if (bcc?.length === 1) return { ...destination, to: bcc, cc, bcc: undefined };
  return bcc && { ...destination, to: sender, cc, bcc };
}
