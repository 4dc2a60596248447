import { hang } from "../support/world.ts";

export const host = (request) => new URL(request.url).hostname;
export const gaps = (fetches) => fetches.slice(1).map(({ at }, index) => at - fetches[index].at);

/** Receivers that take `ms`, but for hosts called hung. Gives the most requests that were ever open at once. */
export function withLatency(world, ms) {
  const open = { all: 0, hung: 0 };
  const peak = { all: 0, hung: 0 };
  const count = (kinds, step) => {
    for (const kind of kinds) {
      open[kind] += step;
      peak[kind] = Math.max(peak[kind], open[kind]);
    }
  };
  world.onFetch = (request, proceed) => {
    const kinds = host(request).startsWith("hung") ? ["all", "hung"] : ["all"];
    count(kinds, 1);
    return (kinds[1] ? hang(request) : world.time.sleep(ms).then(proceed)).finally(() => count(kinds, -1));
  };
  return peak;
}

/** Each call to D1 takes `ms`, half of it before it commits. */
export function withD1Latency(world, ms) {
  world.onD1 = async (_, proceed) => {
    await world.time.sleep(ms / 2);
    const results = await proceed();
    await world.time.sleep(ms / 2);
    return results;
  };
}

export const sendNow = (world, ...ids) => world.start((env) => world.worker.sendNow(ids, env)).done;
