// Makes a push's requests. They get half of the send's timeout and `onGone` a quarter, so that the send ends in time to
// record a device that has accepted, whatever else hangs.

import { encryptNotification } from "@block65/webcrypto-web-push";
import { USER_AGENT } from "../channels/http.ts";
import { failed, type Outcome } from "../channels/outcome.ts";
import { BudgetSpent, type Fetch } from "../runtime/budget.ts";
import { TimedOut, withTimeout } from "../runtime/clock.ts";
import type { Env } from "../runtime/env.ts";
import type { HookContext } from "../runtime/hooks.ts";
import { describeFetchError } from "../runtime/log.ts";
import { composeHeaders } from "./message.ts";
import type { Subscription, WebPushOptions } from "./options.ts";
import { invalidSubscription, NO_ANSWER, NO_DEVICE, outcomeOfAll, outcomeOfAnswer } from "./outcomes.ts";
import { aboutPush, type Plan } from "./plan.ts";

export async function sendToDevices(
  plan: Plan,
  onGone: WebPushOptions<Env>["onGone"],
  context: HookContext<Env>,
): Promise<Outcome> {
  const { run, message, devices, leftOut } = plan;
  const outcomes = devices.map(async (device) => {
    const outcome = await post(plan, device, context.fetch);
    if (outcome !== NO_DEVICE || !onGone) return outcome;
    try {
      const { user } = message.destination;
      await withTimeout(run.settings.channelTimeoutMs / 4, (signal) => onGone(device, { ...context, signal, user }));
    } catch (error) {
      if (!(error instanceof BudgetSpent)) void run.errors.tell(error, "channel", aboutPush(message));
    }
    return outcome;
  });
  return outcomeOfAll([...(await Promise.all(outcomes)), ...leftOut]);
}

async function post({ run, services, message, payload }: Plan, device: Subscription, fetch: Fetch): Promise<Outcome> {
  const { endpoint, keys } = device;
  const { origin, host } = new URL(endpoint);
  // Without this option, the library makes every push 4,096 bytes long.
  const encrypting = encryptNotification({ endpoint, keys, expirationTime: null }, payload, { pad: false });
  const body = await encrypting.catch(() => undefined);
  if (!body) return invalidSubscription("its keys must have the p256dh and auth that the browser gave");
  const authorization = await services.authorization(origin);
  const headers = { ...composeHeaders(message, run.clock.now()), authorization, "user-agent": USER_AGENT };

  services.noteRequest(origin);
  try {
    const response = await withTimeout(run.settings.channelTimeoutMs / 2, (signal) =>
      fetch(endpoint, { method: "POST", headers, body, redirect: "manual", signal }),
    );
    services.noteAnswer(origin);
    return await outcomeOfAnswer(response, host);
  } catch (error) {
    if (error instanceof TimedOut) return { ...NO_ANSWER, message: `${host} did not answer in time` };
    services.noteAnswer(origin);
    // If the run has refused the fetch for want of calls, it sets this outcome aside and leaves the send in line.
    return failed("retryable", "network", `${host}: ${describeFetchError(error)}`);
  }
}
