import { customAddressing } from "../channels/custom.ts";
import { type Client, clientOn } from "../client/client.ts";
import type { DeliveryOptions } from "../delivery/send/sender.ts";
import {
  type Addressing,
  BUILT_IN_CHANNELS,
  guardedWebhookAddressing,
  type KnownChannels,
} from "../notification/address.ts";
import { Database } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { requireDatabase } from "../runtime/run.ts";
import { readUrlGuard } from "../runtime/settings.ts";
import { sendNow } from "../tick/extra-drain.ts";

/** The client as the Worker itself offers it: it knows the Worker's channels, and sends what is due straight away. */
export function workerClient<Custom>(
  env: Env,
  context: Pick<ExecutionContext, "waitUntil">,
  options: DeliveryOptions,
): Client<Custom> {
  const client = clientOn<Custom>(new Database(requireDatabase(env)), workerChannels(env, options));

  function sendDue<Written extends { id: string; next_fire_at: Date | null } | null>(written: Written[]): Written[] {
    const rows = written.flatMap((row) =>
      row?.next_fire_at ? { id: row.id, next_fire_at: row.next_fire_at.getTime() } : [],
    );
    context.waitUntil(sendNow(rows, env, options));
    return written;
  }

  function sendIfDue<Written extends { id: string; next_fire_at: Date | null } | null>(written: Written): Written {
    sendDue([written]);
    return written;
  }

  return {
    ...client,
    schedule: (notification) => client.schedule(notification).then(sendIfDue),
    scheduleMany: (notifications) => client.scheduleMany(notifications).then(sendDue),
    replace: (notification) => client.replace(notification).then(sendIfDue),
    update: (id, changes) => client.update(id, changes).then(sendIfDue),
    reschedule: (id, time) => client.reschedule(id, time).then(sendIfDue),
  };
}

/** No mistake in a setting stops notifications being stored. */
function workerChannels(env: Env, { channels = [] }: DeliveryOptions): KnownChannels {
  return new Map<string, Addressing>([
    ...BUILT_IN_CHANNELS,
    ["webhook", guardedWebhookAddressing(readUrlGuard(env))],
    ...channels.map((custom) => [custom.type, customAddressing(custom)] as const),
  ]);
}
