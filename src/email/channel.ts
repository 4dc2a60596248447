// The e-mail channel: all that is the same whoever carries the mail. The rest is a transport's. Each transport
// gets a channel of its own, since batches and the journal differ between them. All have the type `email`, and so share
// the suppressions.

import type { Channel } from "../channels/channel.ts";
import { held } from "../channels/outcome.ts";
import { checkCredential } from "../channels/secrets.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { emailAddressing } from "../notification/address.ts";
import type { EmailDestination } from "../notification/destination-types.ts";
import { bareAddress, readMailbox } from "../notification/mailbox.ts";
import type { Run } from "../runtime/run.ts";
import { listRecipients, withoutRecipients } from "./recipients.ts";
import { isOwnTransport, type Transport, type TransportOptions } from "./transport.ts";
import { customCarrier } from "./transports/custom.ts";
import { resendCarrier } from "./transports/resend.ts";
import { unsubscribeLinker } from "./unsubscribe-links.ts";

type EmailChannel = Channel<EmailDestination>;

/** The channel of the default transport, which leads to the others. */
export function emailChannel(run: Run, { email, transports = {} }: TransportOptions): EmailChannel {
  const names = Object.keys(transports);
  const usual = channelThrough(email, undefined, names, run);
  const named = new Map(names.map((name) => [providerLane(name), channelThrough(transports[name], name, names, run)]));
  const forLane = (lane: string) => named.get(providerOf(lane));
  return { ...usual, forLane, describeLane: (lane) => (forLane(lane) ?? usual).describeLane(lane) };
}

function channelThrough(
  transport: Transport | undefined,
  key: string | undefined,
  keys: string[],
  run: Run,
): EmailChannel {
  const { settings } = run;
  const sender = readMailbox(settings.emailFrom ?? "");
  const defaultFrom = sender instanceof InvalidInput ? "" : sender.text;
  // The inbox stands in for Resend, so it gets every transport's mail that way.
  const isForInbox = settings.local && !settings.local.real.includes("email");
  const { name, spacingMs, credential, ...carrier } =
    isOwnTransport(transport) && !isForInbox
      ? customCarrier(transport, run, defaultFrom)
      : resendCarrier(run, defaultFrom);
  const addLink = unsubscribeLinker(settings, settings.unsubscribeSecret);

  return {
    ...emailAddressing(keys),
    ...carrier,
    type: "email",
    name: providerLane(key),
    recipients: {
      list: listRecipients,
      without: (destination, leftOut) => withoutRecipients(destination, leftOut, destination.from ?? defaultFrom),
    },
    forRecords: (destination) => ({
      copies: listRecipients({ ...destination, to: [] }).join(", ") || undefined,
      transport: name,
    }),
    complete: ({ destination, ...email }, whole) =>
      addLink({ ...email, destination: { ...destination, html: email.html ?? destination.html } }, whole),

    // Each sender has a lane of its own, so that an unverified domain holds nobody else's mail.
    lane: ({ from, transport }) => `${providerLane(transport)}:${from ? domainOf(from) : "EMAIL_FROM"}`,
    describeLane: (lane) =>
      lane === providerOf(lane) ? { spacingMs } : { within: providerOf(lane), credentialOnly: true },

    async credential({ from }) {
      const found = credential();
      if (typeof found !== "string" || from || defaultFrom) return found;
      const unreadable = settings.problems.get("EMAIL_FROM");
      if (unreadable) return held("invalid_setting", unreadable, "own");
      return checkCredential("EMAIL_FROM", "EMAIL_FROM", settings.emailFrom, "own");
    },
  };
}

function providerLane(transport: string | undefined): string {
  return transport === undefined ? "email" : `email#${transport}`;
}

function providerOf(lane: string): string {
  return lane.replace(/:.*/s, "");
}

function domainOf(address: string): string {
  return bareAddress(address).replace(/.*@/, "").toLowerCase();
}
