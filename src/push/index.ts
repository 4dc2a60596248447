// duebell/push: Web Push (RFC 8030, 8291 and 8292), as a custom channel that no other entry point imports. A destination
// names a user, so one send stands for all of that user's devices, and all sends share the lane `push`. The devices are
// looked up as a send is claimed (plan.ts), and each gets a request once the send has a connection (send.ts).

import { type CustomChannel, LOOK_UP } from "../channels/custom.ts";
import type { Env } from "../runtime/env.ts";
import { type PushDestination, parseDestination } from "./destination.ts";
import { readKeys } from "./keys.ts";
import type { WebPushOptions } from "./options.ts";
import { createPlanner, type Planned } from "./plan.ts";
import { sendToDevices } from "./send.ts";

export type { PushDestination } from "./destination.ts";
export type { PushPayload } from "./message.ts";
export type { Subscription, WebPushOptions } from "./options.ts";

/** The channel `push`, for `createWorker({ channels })`. */
export function webPush<Bindings = Cloudflare.Env>(
  given: WebPushOptions<Bindings>,
): CustomChannel<PushDestination, Bindings> {
  if (typeof given?.subscriptions !== "function") throw new TypeError("webPush needs the function subscriptions");
  if (given.onGone != null && typeof given.onGone !== "function") throw new TypeError("onGone must be a function");
  // Hooks are only ever called with the `env` that the handlers were given, so they get their own Bindings.
  const options = given as unknown as WebPushOptions<Env>;
  const channel: CustomChannel<PushDestination> = {
    type: "push",
    parse: parseDestination,
    address: ({ user }) => user,
    async check(env) {
      const keys = await readKeys(env);
      return "kind" in keys ? keys.message : undefined;
    },
    [LOOK_UP]: (run) => createPlanner(run, options.subscriptions),
    async send({ destination }, context) {
      const { plan } = destination as Planned;
      return "kind" in plan ? plan : sendToDevices(plan, options.onGone, context);
    },
  };
  return channel as unknown as CustomChannel<PushDestination, Bindings>;
}
