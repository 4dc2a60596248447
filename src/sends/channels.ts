import type { Channel } from "../channels/channel.ts";
import { type CustomChannel, customChannel } from "../channels/custom.ts";
import { keptLocal } from "../channels/local.ts";
import { outcomeEventChannel } from "../channels/outcome-events.ts";
import { createSecrets, type ResolveSecret } from "../channels/secrets.ts";
import { slackChannel } from "../channels/slack/channel.ts";
import { webhookChannel } from "../channels/webhook.ts";
import { emailChannel } from "../email/channel.ts";
import { withoutPlaceholder } from "../email/other-channels.ts";
import type { TransportOptions } from "../email/transport.ts";
import type { OutcomeOptions } from "../outcomes/event.ts";
import type { Run } from "../runtime/run.ts";

export interface ChannelOptions extends OutcomeOptions, TransportOptions {
  resolveSecret?: ResolveSecret;
  channels?: CustomChannel<unknown>[];
}

/** Channels by the `type` that rows name them by. */
export type Channels = ReadonlyMap<string, Channel>;

export function createChannels(run: Run, options: ChannelOptions): Channels {
  const { resolveSecret, onOutcome, channels = [] } = options;
  const secrets = createSecrets(run, resolveSecret);
  const all: Channel[] = [
    slackChannel(run.settings, secrets),
    emailChannel(run, options),
    webhookChannel(run.settings, secrets),
    outcomeEventChannel(run, secrets, onOutcome),
    ...channels.map((custom) => customChannel(keptLocal(custom, run.settings.local), run)),
  ];
  return new Map(all.map((channel) => [channel.type, withoutPlaceholder(channel)]));
}
