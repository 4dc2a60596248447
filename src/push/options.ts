import type { HookContext } from "../runtime/hooks.ts";

/** One device, as a browser's `PushSubscription.toJSON()` gives it. */
export interface Subscription {
  /** The device's address at its push service. */
  endpoint: string;
  /** In base64url. */
  keys: { p256dh: string; auth: string };
}

type Devices = Subscription[] | null | undefined;

/** For `webPush`. */
export interface WebPushOptions<Bindings> {
  /** Gives a user's devices. Make it with `batched`, and one query serves up to 100 users. */
  subscriptions(user: string, context: HookContext<Bindings>): Devices | Promise<Devices>;
  /** Told of a subscription that its push service no longer has, so that you can delete it. */
  onGone?(subscription: Subscription, context: HookContext<Bindings> & { user: string }): unknown;
}
