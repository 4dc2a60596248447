// What a provider reports about an e-mail after it has accepted it. Resend's reports carry a reference to their send.
// Any other provider's are matched by its own id, and one that comes before the delivery's record waits for it.

import * as z from "zod/mini";
import { REPORTS } from "../../drizzle/deliveries.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { hashOf } from "../notification/delivery-key.ts";
import { readMailbox } from "../notification/mailbox.ts";
import { parseInput } from "../notification/parse-input.ts";
import type { OutcomeOptions } from "../outcomes/event.ts";
import { type Operation, openDatabase, together } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { describeError } from "../runtime/log.ts";
import type { Run } from "../runtime/run.ts";
import { readRetentionMs } from "../runtime/settings.ts";
import { findMail, findRecentMail, forgetEarlyReports, type Mailed, readEarlyReports } from "../store/early-reports.ts";
import { type Report, recordReport } from "../store/feedback.ts";
import { announcementOf } from "./announcement.ts";
import { type TransportOptions, usesOwnTransport, usesResend } from "./transport.ts";

/** For `reportEmail`. */
export interface EmailReport {
  /** `confirmed`: the recipient's server took it. `rejected`: the provider did not send it after all. */
  type: (typeof REPORTS)[number];
  /** What the transport gave to `delivered`. */
  provider_id: string;
  /** The recipient that it is about. It may be left out if the e-mail had only one. */
  address?: string | null;
  /** Of a bounce. Only a permanent one suppresses the address. */
  permanent?: boolean | null;
  /** For operators. */
  message?: string | null;
}

type ReportOptions = OutcomeOptions & TransportOptions;

const emailReport = z.strictObject({
  type: z.enum(REPORTS, `must be one of ${REPORTS.join(", ")}`),
  provider_id: z.string().check(z.trim(), z.minLength(1, "must not be empty"), z.maxLength(998)),
  address: z.nullish(z.string()),
  permanent: z.nullish(z.boolean()),
  message: z.nullish(z.string()),
});

/** Records a report, with its suppression and its outcome event. */
export function takeReport(report: Report, env: Env, options: OutcomeOptions, now: number): Operation {
  const { outcome, recipients, code: error_code } = report;
  const address = recipients.length === 1 ? recipients[0] : null;
  const announcement =
    outcome === "confirmed"
      ? undefined
      : announcementOf({ type: `email.${outcome}`, address, error_code }, env, options);
  return recordReport(report, announcement, now, now - readRetentionMs(env));
}

export async function reportEmail(env: Env, given: EmailReport, options: ReportOptions): Promise<void> {
  const { address: typed, ...report } = parseInput(emailReport, given, "report");
  const db = openDatabase(env, options);
  const now = Date.now();
  const provider_id = report.provider_id.replace(/^<|>$/g, "");
  const mailbox = typed ? readMailbox(typed.slice(0, 320)) : undefined;
  const address = mailbox instanceof InvalidInput ? undefined : mailbox?.address.toLowerCase();
  const address_hash = address ? await hashOf(provider_id, address) : "";
  const early = {
    type: report.type,
    provider_id,
    address_hash,
    permanent: report.permanent === true,
    received_at: now,
  };
  const indexed = usesOwnTransport(options) ? await db.run(findMail(early)) : [];
  const mails = indexed.length === 0 && usesResend(options) ? await db.run(findRecentMail(provider_id)) : indexed;
  const mailed = address ? mails.find((one) => recipientsOf(one).includes(address)) : mails.length === 1 && mails[0];
  if (mailed) await db.run(takeReport(toReport({ ...report, address }, mailed), env, options, now));
}

/** Takes the reports whose e-mails have been recorded since they came. What fails here is left for a later run. */
export async function takeEarlyReports({ db, env, clock, budget }: Run, options: ReportOptions): Promise<void> {
  if (!usesOwnTransport(options) || budget.spareCalls < 2) return;
  const now = clock.now();
  const found = await db.run(readEarlyReports(now)).catch(() => []);
  const reports = await Promise.all(
    found.map(async (one) => {
      const all = recipientsOf(one);
      const hashes = await Promise.all(all.map((address) => hashOf(one.provider_id, address)));
      const address = all[hashes.indexOf(one.address_hash)];
      const isOtherMail = (other: typeof one) =>
        other.provider_id === one.provider_id && other.deliveryKey !== one.deliveryKey;
      const isStranger = one.address_hash === "" ? found.some(isOtherMail) : !address;
      return isStranger ? [] : takeReport(toReport({ ...one, address }, one), env, options, now);
    }),
  );
  await db.run(together<unknown[]>(...reports.flat(), forgetEarlyReports(found))).catch(() => undefined);
}

function recipientsOf({ destination, copies }: Mailed): string[] {
  return [...new Set([destination, copies ?? []].flat().flatMap((list) => list.split(", ")))];
}

/** A bounce gets the code that Resend gives it, so that an app reads both alike. */
function toReport({ type, address, permanent, message }: Omit<EmailReport, "provider_id">, mailed: Mailed): Report {
  const { notificationId, occurrenceAt, destinationId, deliveryKey, providerId } = mailed;
  const recipients = address ? [address] : recipientsOf(mailed);
  const reason = type === "complained" || (type === "bounced" && permanent) ? type : undefined;
  return {
    reference: { notificationId, occurrenceAt, destinationId },
    ...{ deliveryKey, providerId, recipients },
    outcome: type,
    code: type === "bounced" ? (permanent ? "Permanent" : "Transient") : type === "rejected" ? "failed" : null,
    message: describeError(message ?? "") || null,
    suppress: reason && recipients.length === 1 ? { address: recipients[0] as string, reason } : undefined,
  };
}
