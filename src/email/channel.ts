// The e-mail channel: all that is the same whoever carries the mail. The rest is a transport's.

import type { Channel } from "../channels/channel.ts";
import { held } from "../channels/outcome.ts";
import { checkCredential } from "../channels/secrets.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { emailAddressing } from "../notification/address.ts";
import type { EmailDestination } from "../notification/destination-types.ts";
import { bareAddress, readMailbox } from "../notification/mailbox.ts";
import type { Run } from "../runtime/run.ts";
import { listRecipients, withoutRecipients } from "./recipients.ts";
import type { EmailTransport } from "./transport.ts";
import { customCarrier } from "./transports/custom.ts";
import { resendCarrier } from "./transports/resend.ts";
import { unsubscribeLinker } from "./unsubscribe-links.ts";

export function emailChannel(run: Run, transport: EmailTransport | undefined): Channel<EmailDestination> {
  const { settings } = run;
  const sender = readMailbox(settings.emailFrom ?? "");
  const defaultFrom = sender instanceof InvalidInput ? "" : sender.text;
  // The inbox stands in for Resend, so it gets every transport's mail that way.
  const isForInbox = settings.local && !settings.local.real.includes("email");
  const { name, spacingMs, credential, ...carrier } =
    transport && !isForInbox ? customCarrier(transport, run, defaultFrom) : resendCarrier(run, defaultFrom);
  const addLink = unsubscribeLinker(settings, settings.unsubscribeSecret);

  return {
    ...emailAddressing,
    ...carrier,
    type: "email",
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
    lane: ({ from }) => `email:${from ? domainOf(from) : "EMAIL_FROM"}`,
    describeLane: (lane) => (lane === "email" ? { spacingMs } : { within: "email", credentialOnly: true }),

    async credential({ from }) {
      const found = credential();
      if (typeof found !== "string" || from || defaultFrom) return found;
      const unreadable = settings.problems.get("EMAIL_FROM");
      if (unreadable) return held("invalid_setting", unreadable, "own");
      return checkCredential("EMAIL_FROM", "EMAIL_FROM", settings.emailFrom, "own");
    },
  };
}

function domainOf(address: string): string {
  return bareAddress(address).replace(/.*@/, "").toLowerCase();
}
