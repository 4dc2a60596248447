import { makeVapidKeys } from "../../cli/vapid-keys.ts";
import { webPush } from "../../src/push/index.ts";
import { batched } from "../../src/runtime/batched.ts";
import { fakePushService } from "../../src/testing/providers/push.ts";
import { createWorld } from "../support/world.ts";

export const push = (user = "ada", more = {}) => ({ type: "push", user, ...more });

/** A world with the channel. `answers` has, by host, what a push service does in place of accepting. */
export async function createPushWorld({ settings, hooks, options } = {}) {
  const [devices, pushes, gone, lookups, answers] = [{}, [], [], [], {}];
  const channel = webPush({
    subscriptions: batched((users) => {
      lookups.push(users);
      return users.map((user) => devices[user]);
    }),
    onGone: ({ endpoint }, { user }) => gone.push({ endpoint, user }),
    ...hooks,
  });
  const world = await createWorld({
    settings: { VAPID_SUBJECT: "mailto:ops@example.com", ...(await makeVapidKeys()), ...settings },
    options: { channels: [channel], ...options },
  });
  const now = () => world.time.now;
  const service = fakePushService({ now, onAccepted: (one) => pushes.push({ ...one, at: now() }) });
  world.onFetch = async (request, proceed) => {
    if (!request.headers.has("ttl")) return proceed();
    return (await answers[new URL(request.url).host]?.(request)) ?? service.fetch(request);
  };
  async function subscribe(user = "ada", host = "push.example.com") {
    const device = await service.subscribe(`https://${host}`);
    devices[user] = [...(devices[user] ?? []), device];
    return device;
  }
  return Object.assign(world, { devices, pushes, gone, lookups, answers, subscribe });
}
