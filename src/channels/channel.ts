// A channel is all that is particular to one provider: how to read a destination, which lane it is on, how to make the
// request, and what the answer means. The sender knows only this interface, so a user's own channel is retried,
// paced and held like a built-in one. A channel makes one request and returns an outcome. It never retries, and never
// touches D1. The one exception is a mail that Cloudflare refuses for a suppressed recipient: see
// email/transports/refused-recipients.ts.

import type { AnyBlock } from "@slack/types";
import type { InvalidInput } from "../input/invalid-input.ts";
import type { Addressing } from "../notification/address.ts";
import type { ItemContent, Row } from "../notification/row.ts";
import type { Fetch } from "../runtime/budget.ts";
import type { About } from "../runtime/errors.ts";
import type { SecretName } from "./credentials.ts";
import type { Deferred, Outcome } from "./outcome.ts";

/** How a lane behaves. A lane is the sends that are paced, and held, together. */
export interface LaneSpec {
  /** The provider's lane, if this one is a part of it. Lanes nest only one level deep. */
  within?: string;
  /** On a tenant's webhook lane: the lane that counts the failures of all the tenants on its host. */
  host?: string;
  /** The least time between two requests. */
  spacingMs?: number;
  /** How far apart its probes may grow, if that is more than a minute. */
  longestProbeGapMs?: number;
  /** One request at a time, so that messages arrive in order. Such a lane has a single destination. */
  serial?: boolean;
  /** It stands for one credential at a provider, so it is held for that credential alone and never for an outage. */
  credentialOnly?: boolean;
  /** The most sends that a run takes for it. They then do not count against `TICK_LIMIT`. */
  mostPerRun?: number;
  /** The most messages in a request, if that is not the channel's. */
  batchSize?: number;
  /** It is one tenant's alone if only that tenant's rows use it. Its troubles are then the app's, and no incident. */
  canBeOwn?: boolean;
}

/** One occurrence, addressed to one destination. */
export interface Message<Destination> {
  key: string;
  notificationId: string;
  occurrenceAt: number;
  title: string;
  body: string | null;
  /** The row's `data`, as JSON text. */
  json: string | null;
  /** What `prepare` answered, in place of the destination's own. */
  html?: string;
  blocks?: AnyBlock[];
  /** Only a digest has them. */
  items?: ItemContent[];
  destination: Destination;
  /** Its destination's identity, which stays the same if recipients are left out. */
  destinationId: string;
  topic: string | null;
  tenant: string | null;
  priority: Row["priority"];
  /** Infinity if the occurrence does not expire. */
  expiresAt: number;
}

export interface ChannelRequest<Destination> {
  /** The delivery key, or a batch's key. */
  key: string;
  /** The first of `messages`, and the only one unless the channel has batches. */
  message: Message<Destination>;
  messages: Message<Destination>[];
  credential: string;
  /** What the channel's journal wrote down. */
  memo: string;
  /** An earlier attempt may have reached the provider. */
  repeat: boolean;
}

export interface SendContext {
  signal: AbortSignal;
  fetch: Fetch;
  /** How long to wait, from now, for a body that only adds detail. It ends before the send's timeout does. */
  detailWaitMs(): number;
  /** Logs why the recipient may see this message twice. */
  repeatPossible(reason: string): void;
  /** The notification that the request is for, if it is for one. */
  about: About;
}

/** For a channel that needs to know when a request is a repeat: each is written to D1 before it is sent. */
export interface Journal<Destination> {
  /** What to note at the first try, which every try is handed. It must hold none of the message's text. */
  memo?(message: Message<Destination>): string;
  /** For how long after the first attempt a repeat can be recognised. */
  keepMs: number;
  /** The provider takes one body under each key, and refuses any other. */
  takesOneBody: boolean;
}

export interface Channel<Destination = unknown> extends Addressing<Destination> {
  type: string;
  /** Tells it from the other channels of its type. E-mail has one for each transport. */
  name?: string;
  /** The channel that sends on this lane, if that is another of its type. */
  forLane?(name: string): Channel<Destination> | undefined;
  /** The most messages in a request. Above 1 it needs a journal that `takesOneBody`, or none. */
  batchSize: number;
  journal?: Journal<Destination>;
  /**
   * It has no journal, and its recipients would see a repeat. So D1 is asked just before each request whether its rows
   * are still wanted, and an unknown outcome is logged.
   */
  showsRepeats?: boolean;
  /** What its delivery records say, beside the address. */
  forRecords?(destination: Destination): { copies?: string; transport?: string };
  /** Its `send` may run the user's code. */
  callsHook?: boolean;
  /** Whether a message to this destination cannot be part of a batch. */
  goesAlone?(destination: Destination): boolean;
  /** For destinations that can have several recipients. Without this, the address is the one recipient. */
  recipients?: {
    list(destination: Destination): string[];
    /** Undefined if nobody is left. */
    without(destination: Destination, recipients: string[]): Destination | undefined;
  };
  /** Adds to a message before it is journalled. `whole` is its destination with nobody left out. */
  complete?(message: Message<Destination>, whole: Destination): Promise<Message<Destination> | InvalidInput | Deferred>;
  /** Adds what only a hook knows, after `complete` and before the send has a connection. A forecast does not call it. */
  lookUp?(message: Message<Destination>): Promise<Message<Destination> | InvalidInput | Deferred>;
  /** The narrowest lane of a destination. The name starts with the type, and is logged, so it holds no full address. */
  lane(destination: Destination, tenant: string | null): string;
  /** It goes by the name alone, since that is all that a send stores. */
  describeLane(name: string): LaneSpec;
  /** The secrets that a send to it needs. */
  secretsOf?(destination: Destination): SecretName[];
  credential(destination: Destination, about: About): Promise<string | Deferred>;
  /** One outcome for the whole request, or one for each message in it. A throw means that the outcome is unknown. */
  send(request: ChannelRequest<Destination>, context: SendContext): Promise<Outcome | Outcome[]>;
}
