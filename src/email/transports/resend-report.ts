// What one of Resend's events means.

import * as z from "zod/mini";
import { InvalidInput } from "../../input/invalid-input.ts";
import { deliveryKey } from "../../notification/delivery-key.ts";
import { readMailbox } from "../../notification/mailbox.ts";
import { describeError } from "../../runtime/log.ts";
import type { Report } from "../../store/feedback.ts";
import { fromTags } from "../reference.ts";

const OUTCOMES = new Map<string, Report["outcome"]>([
  ["email.delivered", "confirmed"],
  ["email.bounced", "bounced"],
  ["email.complained", "complained"],
  ["email.failed", "rejected"],
  ["email.suppressed", "rejected"],
]);

const text = z.catch(z.optional(z.string()), undefined);
const detail = z.catch(z.optional(z.object({ type: text, message: text, reason: text })), undefined);

const resendEvent = z.object({
  type: z.string(),
  data: z.object({
    email_id: text,
    to: z.union([z.array(z.string()), z.string()]),
    tags: z.record(z.string(), z.unknown()),
    bounce: detail,
    failed: detail,
    suppressed: detail,
  }),
});

/** Undefined for a kind of event that changes nothing here, and for mail that duebell did not send. */
export async function readReport(event: unknown): Promise<Report | undefined> {
  const { type = "", data } = z.safeParse(resendEvent, event).data ?? {};
  const outcome = OUTCOMES.get(type);
  const reference = data && fromTags(data.tags);
  if (!outcome || !reference) return undefined;

  const recipients = [data.to].flat().flatMap((typed) => {
    const mailbox = readMailbox(typed.slice(0, 320));
    return mailbox instanceof InvalidInput ? [] : mailbox.address.toLowerCase();
  });
  const { type: kind, message, reason } = data.bounce ?? data.failed ?? data.suppressed ?? {};
  const isFinal = outcome === "complained" || (outcome === "bounced" && kind === "Permanent");
  // With several recipients, the event does not say whose address is bad.
  const [address] = [data.to].flat().length === 1 ? recipients : [];
  return {
    reference,
    deliveryKey: await deliveryKey(reference.notificationId, reference.occurrenceAt, reference.destinationId),
    outcome,
    code: outcome === "rejected" ? type.replace("email.", "") : (kind?.slice(0, 64) ?? null),
    message: describeError(message ?? reason ?? "") || null,
    providerId: data.email_id ?? null,
    recipients,
    suppress: isFinal && address ? { address, reason: outcome === "bounced" ? "bounced" : "complained" } : undefined,
  };
}
