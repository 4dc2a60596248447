// Which copy to send again, to whom and when: pure functions.

import * as z from "zod/mini";
import { InvalidInput } from "../../input/invalid-input.ts";
import { addressOfEntry, type KnownChannels } from "../../notification/address.ts";
import { SECOND } from "../../schedule/time.ts";
import type { FoundCopy } from "../../store/sent.ts";
import { hasAddress } from "./check-channels.ts";
import type { Time } from "./notification.ts";
import { key, label, selecting, time } from "./schemas.ts";

/** For `resend`. Each field of a delivery record can be given as it is. */
export interface ResendOptions {
  /** The occurrence to send again. By default, the latest. */
  occurrence_at?: Time;
  /** The address of the one destination to send it to. By default, all. */
  destination?: string;
  /** Only a copy of this tenant's is sent. Give it whenever a customer chooses the id. */
  tenant?: string;
}

export const resendOptions = z.strictObject({
  occurrence_at: z.optional(time),
  destination: z.optional(key),
  tenant: selecting(label),
});

/** A fallback that is asked for by itself has nothing to stand in for. */
export function channelsToResend(
  { channels }: FoundCopy,
  destination: string | undefined,
  known: KnownChannels,
): string {
  if (destination === undefined) return channels;
  const entries: { fallback?: unknown }[] = JSON.parse(channels);
  const isMeant = (entry: object) => {
    const { type } = addressOfEntry(entry, known);
    const typed = addressOfEntry({ type, [type === "email" ? "to" : "url"]: destination }, known).address;
    return hasAddress(entry, destination, known) || (typed !== undefined && hasAddress(entry, typed, known));
  };
  const { fallback: _, ...entry } = entries.find(isMeant) ?? toOneRecipient(entries, destination, known) ?? refuse();
  return JSON.stringify([entry]);
}

/** An e-mail that had several recipients, for this one of them alone. */
function toOneRecipient(entries: object[], typed: string, known: KnownChannels): { fallback?: unknown } | undefined {
  const addressOf = (to: unknown) => addressOfEntry({ type: "email", to }, known).address;
  const wanted = addressOf(typed) ?? "";
  for (const { to, cc, bcc, ...rest } of entries as Record<string, unknown>[]) {
    const recipient = [to, cc, bcc].flat().find((one) => addressOf(one) === wanted);
    if (recipient && addressOfEntry({ ...rest, to }, known).type === "email")
      return { ...rest, to: recipient } as object;
  }
  return undefined;
}

function refuse(): never {
  throw new InvalidInput(
    "destination",
    "is not one of this copy's destinations; give the address as the delivery records show it",
  );
}

/** The time makes the delivery key, so it is one that no other occurrence has. A series' own fall on whole seconds. */
export function timeToResend({ latest_at }: FoundCopy, now: number): number {
  const time = Math.max(now, latest_at + 1);
  return time % SECOND === 0 ? time + 1 : time;
}
