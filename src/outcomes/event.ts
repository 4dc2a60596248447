// An outcome event is a row of `notifications` like any other, so it is sent, retried, held, dead-lettered and replayed
// by the same rules. Its destinations are the hook and the webhook that were set when it was stored.

import type { OutcomeType } from "../notification/outcome-types.ts";
import { OUTCOMES } from "../notification/own-rows.ts";
import type { Env } from "../runtime/env.ts";
import type { ErrorOptions } from "../runtime/errors.ts";
import type { HookContext } from "../runtime/hooks.ts";
import type { Placement } from "../runtime/placement.ts";
import { isSet, wantedOutcomes } from "../runtime/settings.ts";

/** How one destination fared. */
export interface DestinationOutcome {
  /** Its type, such as `email`. */
  channel: string;
  /** As in the delivery records. Null if its entry could not be read. */
  address: string | null;
  /** `delivered`, `failed` or `skipped`; `deferred` on a hold; for an e-mail event, `bounced`, `complained`, `rejected` or `delivered`. */
  outcome: string;
  /** Why it failed or was skipped. */
  error_code: string | null;
  /** The provider's id for the e-mail, or the Slack message's `ts`. */
  provider_id: string | null;
}

/** What became of an occurrence, or of an e-mail after it was sent. */
export interface OutcomeEvent {
  /**
   * `notification.*` is about an occurrence. `email.*` is what the provider or the recipient did afterwards.
   * `destination.*` is about a lane that is one tenant's alone, and names a notification that met its hold.
   */
  type: OutcomeType;
  /** The same on a repeat. */
  key: string;
  /** The id that you gave the notification. */
  notification_id: string;
  /** ISO 8601. */
  occurrence_at: string;
  /** From the notification, so that you can find what it was about. */
  tag: string | null;
  /** From the notification, even if its row has gone. */
  user_id: string | null;
  /** From the notification. */
  tenant: string | null;
  /** The notification's own. Null on an e-mail event if the notification's row has gone. */
  data: unknown;
  /** One entry for each destination that the event is about. */
  destinations: DestinationOutcome[];
  /** Why it is a dead letter, or the rule that skipped it. */
  reason?: string;
  /** Of a dead letter or a hold, or the type of a bounce. */
  error_code?: string | null;
  /** On an e-mail event. Null if the provider named several recipients. */
  address?: string | null;
  /** What the recipient unsubscribed from. */
  topic?: string;
  /** The lane that is held, or is no longer. */
  lane?: string;
  /** When its hold began, in ISO 8601. */
  held_since?: string;
}

/** Told of each outcome at least once. If it throws, it is called again later. */
export type OnOutcome<Bindings = Env> = (event: OutcomeEvent, context: HookContext<Bindings>) => unknown;

export interface OutcomeOptions extends Placement, ErrorOptions {
  onOutcome?: OnOutcome;
}

export interface EventDestination {
  type: typeof OUTCOMES;
  to: "hook" | "webhook";
}

/** Gives the `channels` of the row for an event of this type. With none, no such event is made. */
export type EventChannels = (type: OutcomeType) => EventDestination[];

export function eventChannelsOf({ onOutcome }: OutcomeOptions, env: Env): EventChannels {
  const receivers = [onOutcome && ("hook" as const), isSet(env, "OUTCOME_WEBHOOK_URL") && ("webhook" as const)];
  const channels = receivers.flatMap((to): EventDestination | [] => (to ? { type: OUTCOMES, to } : []));
  const wanted = wantedOutcomes(env);
  return (type) => (wanted.includes(type) ? channels : []);
}
