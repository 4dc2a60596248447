// Finds out whom a push goes to. That is done for all the sends of a claim together, before any of them has a
// connection: `send` runs for six at a time, which would be too few for one query.

import type { Message } from "../channels/channel.ts";
import { findProblemWithUrl } from "../channels/custom.ts";
import { type Deferred, failed, type Outcome } from "../channels/outcome.ts";
import { holdForSettings } from "../channels/secrets.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import type { UrlGuard } from "../notification/url-guard.ts";
import { Answers } from "../runtime/answers.ts";
import { callWithAll } from "../runtime/batched.ts";
import { BudgetSpent } from "../runtime/budget.ts";
import type { Env } from "../runtime/env.ts";
import { aboutAll } from "../runtime/errors.ts";
import { describeFetchError } from "../runtime/log.ts";
import { askHook, type Run } from "../runtime/run.ts";
import type { PushDestination } from "./destination.ts";
import { readKeys } from "./keys.ts";
import { composePayload } from "./message.ts";
import type { Subscription, WebPushOptions } from "./options.ts";
import { invalidSubscription, NO_ANSWER, WAITS } from "./outcomes.ts";
import { Services } from "./services.ts";

type Push = Message<PushDestination>;

export interface Plan {
  run: Run;
  services: Services;
  message: Push;
  payload: Uint8Array;
  /** Each device that is to get a request, and the outcome for each that is not. */
  devices: Subscription[];
  leftOut: Outcome[];
}

/** The destination that `send` is given. An outcome in place of a plan is for `send` to answer, so that the lane learns it. */
export interface Planned extends PushDestination {
  plan: Plan | Outcome;
}

export function createPlanner(run: Run, hook: WebPushOptions<Env>["subscriptions"]) {
  const { env, clock, settings } = run;
  const answers = new Answers(run, hook, (pushes: Push[]) => {
    const users = pushes.map(({ destination }) => destination.user);
    return askHook(run, "channel", aboutAll(pushes.map(aboutPush)), (context) => callWithAll(hook, users, context));
  });
  // A claim ends after two seconds. If a slower answer were not kept for the send's next claim, it would never be used.
  const askedByKey = new Map<string, ReturnType<typeof answers.about>>();
  let opening: Promise<Services | Deferred> | undefined;

  async function makePlan(message: Push, payload: Uint8Array): Promise<Plan | Outcome> {
    opening ??= readKeys(env).then((keys) => ("kind" in keys ? keys : new Services(keys, clock)));
    const services = holdForSettings(settings, "WEBHOOK_ALLOWED_HOSTS") ?? (await opening);
    if ("kind" in services) return services;
    const asked = askedByKey.get(message.key) ?? answers.about(message);
    askedByKey.set(message.key, asked);
    try {
      const found = (await asked) ?? [];
      if (!Array.isArray(found)) throw new Error("it must answer with a list for each user");
      return { run, services, message, payload, ...chooseDevices(found, settings.urlGuard, services) };
    } catch (error) {
      if (error instanceof BudgetSpent) throw error;
      return failed("retryable", "channel_failed", `subscriptions failed: ${describeFetchError(error)}`);
    }
  }

  return async (message: Push): Promise<Message<Planned> | InvalidInput | Deferred> => {
    const payload = composePayload(message);
    if (payload instanceof InvalidInput) return payload;
    const plan = await makePlan(message, payload);
    const mustWait = "devices" in plan && plan.devices.length === 0 && plan.leftOut.includes(NO_ANSWER);
    return mustWait ? WAITS : { ...message, destination: { ...message.destination, plan } };
  };
}

export function aboutPush({ notificationId, tenant }: Push) {
  return { notification_id: notificationId, tenant };
}

function chooseDevices(found: Subscription[], guard: UrlGuard, services: Services): Pick<Plan, "devices" | "leftOut"> {
  const devices: Subscription[] = [];
  const leftOut: Outcome[] = [];
  for (const [endpoint, device] of new Map(found.map((one) => [String(one?.endpoint), one]))) {
    const problem = /^https:/i.test(endpoint) ? findProblemWithUrl(endpoint, guard) : "must start with https://";
    if (problem) leftOut.push(invalidSubscription(`its endpoint ${problem}`));
    else if (services.isSilent(new URL(endpoint).origin)) leftOut.push(NO_ANSWER);
    else devices.push(device);
  }
  return { devices, leftOut };
}
