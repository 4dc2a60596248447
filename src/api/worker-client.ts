import { customAddressing } from "../channels/custom.ts";
import { type Client, clientOn } from "../client/client.ts";
import { type Statements, statementsAs } from "../client/statements.ts";
import {
  type Addressing,
  BUILT_IN_CHANNELS,
  guardedWebhookAddressing,
  type KnownChannels,
} from "../notification/address.ts";
import { sendNow } from "../run/extra-runs.ts";
import { openDatabase, prepareStatement } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { findD1 } from "../runtime/placement.ts";
import { readUrlGuard } from "../runtime/settings.ts";
import type { DeliveryOptions } from "../sender/options.ts";

/** The client as the Worker itself offers it: it knows the Worker's channels, and with a `context` it sends what is due straight away. */
export function workerClient<Custom>(
  env: Env,
  options: DeliveryOptions,
  context?: Pick<ExecutionContext, "waitUntil">,
): Client<Custom> {
  const client = clientOn<Custom>(openDatabase(env, options), workerChannels(env, options));

  function sendDue<Written extends { id: string; next_fire_at: Date | null } | null>(written: Written[]): Written[] {
    const rows = written.flatMap((row) =>
      row?.next_fire_at ? { id: row.id, next_fire_at: row.next_fire_at.getTime() } : [],
    );
    context?.waitUntil(sendNow(rows, env, options));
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
    resend: (id, which) => client.resend(id, which).then(sendIfDue),
    update: (id, changes) => client.update(id, changes).then(sendIfDue),
    reschedule: (id, time) => client.reschedule(id, time).then(sendIfDue),
  };
}

export function workerStatements<Custom>(env: Env, options: DeliveryOptions): Statements<D1PreparedStatement, Custom> {
  const d1 = findD1(env, options);
  return statementsAs((one) => prepareStatement(d1, one, options.tablePrefix ?? ""), workerChannels(env, options));
}

/** No mistake in a setting stops notifications being stored. */
export function workerChannels(env: Env, { channels = [] }: DeliveryOptions): KnownChannels {
  const guard = readUrlGuard(env);
  return new Map<string, Addressing>([
    ...BUILT_IN_CHANNELS,
    ["webhook", guardedWebhookAddressing(guard)],
    ...channels.map((custom) => [custom.type, customAddressing(custom, guard)] as const),
  ]);
}
