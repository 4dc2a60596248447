// A transport is the last step of an e-mail: the request to whoever carries it. Addresses, suppressions, unsubscribe
// links, digests and lanes are the same for all, and are in channel.ts.

import type { Channel } from "../channels/channel.ts";
import type { Deferred, Outcome } from "../channels/outcome.ts";
import type { EmailDestination } from "../notification/destination-types.ts";
import type { Env } from "../runtime/env.ts";
import type { HookContext } from "../runtime/hooks.ts";

/** An e-mail that is ready to go. An address may have a name, as in `Ada <ada@example.com>`. */
export interface Mail {
  /** The delivery key: the same on every repeat. */
  key: string;
  from: string;
  /** Without anybody who is suppressed, like `cc` and `bcc`. Never empty. */
  to: string[];
  cc: string[];
  bcc: string[];
  replyTo: string[];
  /** On one line. */
  subject: string;
  /** Undefined if there is only `html`. */
  text: string | undefined;
  html: string | undefined;
  /** The row's own, and those for unsubscribing. */
  headers: Record<string, string>;
  attachments: MailAttachment[];
}

/** It has `content` or else `path`. */
export interface MailAttachment {
  filename: string;
  /** As given, or else by the file's name. */
  contentType: string;
  /** The HTML shows it as `cid:<contentId>`. */
  contentId: string | undefined;
  content?: Uint8Array;
  /** A URL, for the provider to fetch. */
  path?: string;
}

/** Carries e-mail in place of Resend. Give it to `createWorker` as `email`, or as one of its `transports`. */
export interface EmailTransport<Bindings = Env> {
  /** Shown by `doctor`. */
  name: string;
  /** The most mails in one call of `send`. 1 by default. */
  batchSize?: number;
  /** The most calls of `send` in a second. By default they are not paced. */
  perSecond?: number;
  /** For `doctor`: what is wrong with its settings, if anything. It should call no provider. */
  check?(env: Bindings): string | undefined;
  /** Answers one outcome for all, or one for each in order. Nothing means delivered, and a throw an unknown outcome. */
  send(
    mails: Mail[],
    context: HookContext<Bindings>,
    // biome-ignore lint/suspicious/noConfusingVoidType: an async function with no return statement must fit.
  ): Promise<Outcome | Outcome[] | void>;
}

/** What `resendEmail` gives. It has no `send` to call, since its requests must be written to D1 before they are made. */
export interface ResendTransport {
  name: "resend";
  isBuiltIn: true;
}

export type Transport<Bindings = Env> = EmailTransport<Bindings> | ResendTransport;

export interface TransportOptions {
  email?: Transport;
  transports?: Record<string, Transport>;
}

/** Whether it is any but Resend, which is also what no transport means. */
export function isOwnTransport<Bindings>(given: Transport<Bindings> | undefined): given is EmailTransport<Bindings> {
  return given !== undefined && ("send" in given || !given.isBuiltIn);
}

export function usesOwnTransport({ email, transports = {} }: TransportOptions): boolean {
  return [email, ...Object.values(transports)].some(isOwnTransport);
}

export function usesResend({ email, transports = {} }: TransportOptions): boolean {
  return ![email, ...Object.values(transports)].every(isOwnTransport);
}

/** The part of the e-mail channel that depends on the provider. Resend has one, and one is made from a user's transport. */
export interface Carrier
  extends Pick<
    Channel<EmailDestination>,
    "batchSize" | "journal" | "showsRepeats" | "callsHook" | "goesAlone" | "send"
  > {
  /** For delivery records, if its reports name only its own ids. */
  name?: string;
  spacingMs: number | undefined;
  credential(): string | Deferred;
}
