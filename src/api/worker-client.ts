// Operations as the Worker itself offers them: it knows its own channels, and can send what is due straight away.

import type { Context as HonoContext } from "hono";
import { customAddressing } from "../channels/custom.ts";
import type { PageOptions } from "../email/own-unsubscribe-page.ts";
import { whyLostIfDue } from "../forecast/forecast.ts";
import {
  type Addressing,
  BUILT_IN_CHANNELS,
  emailAddressing,
  guardedWebhookAddressing,
  type KnownChannels,
} from "../notification/address.ts";
import type { Context } from "../operations/definition.ts";
import { sendNow } from "../run/extra-runs.ts";
import type { TickOptions } from "../run/tick.ts";
import { openDatabase } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { readUrlGuard } from "../runtime/settings.ts";
import type { DeliveryOptions } from "../sender/options.ts";
import type { StaffOptions } from "./staff.ts";

export type AppOptions = TickOptions & StaffOptions & PageOptions;

type Background = Pick<ExecutionContext, "waitUntil">;

export interface RequestContext extends Context {
  env: Env;
  options: AppOptions;
  executionCtx: Background;
}

export function workerContext(env: Env, options: DeliveryOptions, executionCtx?: Background): Context {
  return {
    db: openDatabase(env, options),
    known: workerChannels(env, options),
    worker: {
      sendIfDue(rows) {
        const times = rows.map(({ id, next_fire_at }) => ({ id, next_fire_at: next_fire_at?.getTime() ?? null }));
        executionCtx?.waitUntil(sendNow(times, env, options));
      },
      whyLostIfDue: (id) => whyLostIfDue(env, options, id, Date.now()),
    },
  };
}

export function requestContext({ env, executionCtx }: HonoContext, options: AppOptions): RequestContext {
  return { ...workerContext(env, options, executionCtx), env, options, executionCtx };
}

/** No mistake in a setting stops notifications being stored. */
export function workerChannels(env: Env, { channels = [], transports = {} }: DeliveryOptions): KnownChannels {
  const guard = readUrlGuard(env);
  return new Map<string, Addressing>([
    ...BUILT_IN_CHANNELS,
    ["email", emailAddressing(Object.keys(transports))],
    ["webhook", guardedWebhookAddressing(guard)],
    ...channels.map((custom) => [custom.type, customAddressing(custom, guard)] as const),
  ]);
}
