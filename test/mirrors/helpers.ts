import { MINUTE, T0 } from "../support/world.ts";

export const range = (length) => Array.from({ length }, (_, index) => index);
export const calls = (world, method) => world.slack.calls.filter((call) => call.method.endsWith(method)).length;
export const outcome = async (world) =>
  (await world.sql("SELECT outcome, detail FROM duebell_jobs WHERE name = 'm'"))[0];
export const twiceAtOnce = (world) => Promise.all([world.tick(), world.request("/v1/jobs/m/runs", { method: "POST" })]);

/** Kills the next tick just after Slack has accepted a call to `method`, and runs the tick that takes over. */
export async function crashAfter(world, method) {
  world.onFetch = async (request, proceed, invocation) => {
    const response = await proceed();
    if (request.url.endsWith(method)) invocation.kill();
    return response;
  };
  await world.tick();
  world.onFetch = (_, proceed) => proceed();
  await world.tick(T0 + 2 * MINUTE);
}
