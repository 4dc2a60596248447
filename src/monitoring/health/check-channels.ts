import type { CustomChannel } from "../../channels/custom.ts";
import type { Env } from "../../runtime/env.ts";
import { describeError } from "../../runtime/log.ts";

/** A line of `doctor` for each custom channel that has a `check`. */
export function checkChannels(env: Env, channels: CustomChannel<unknown>[] = []) {
  const checks = channels
    .filter(({ check }) => check)
    .map(async (channel) => {
      const problem = await (async () => channel.check?.(env))().catch(describeError);
      const name = `${channel.type} channel`;
      return { name, result: problem ? ("failed" as const) : ("ok" as const), detail: problem || "is set up" };
    });
  return Promise.all(checks);
}
