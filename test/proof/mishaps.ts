export const isPost = ({ url }) => url.endsWith("chat.postMessage");
export const isSearch = ({ url }) => url.includes("conversations.");
export const mentions = ({ statements }, text) => statements.some(({ sql }) => sql.includes(text));
export const isJournalEntry = (call) => mentions(call, "INTO duebell_open_requests");

/** Sets `onFetch` or `onD1` so that `handle` takes the next call that `matches`, and all others go through. */
export function once(world, hook, matches, handle) {
  let spent = false;
  world[hook] = (call, proceed, invocation) => {
    if (spent || !matches(call)) return proceed();
    spent = true;
    return handle(proceed, invocation, call);
  };
}

export const anything = () => true;

export async function loseAnswer(proceed) {
  await proceed();
  throw new Error("Network connection lost.");
}

export async function dieAfter(proceed, invocation) {
  await proceed();
  invocation.kill();
}

export const dieBefore = (_, invocation) => invocation.kill();

/** Runs a tick up to the first call that `matches`, and freezes it before or after that call. */
export async function freezeTick(world, hook, matches, when) {
  const frozen = Promise.withResolvers();
  once(world, hook, matches, async (proceed, invocation) => {
    const answer = when === "after" ? await proceed() : undefined;
    invocation.freeze();
    frozen.resolve();
    await invocation.frozen.promise;
    return answer ?? proceed();
  });
  const tick = world.startTick();
  await world.time.until(frozen.promise);
  return {
    wake() {
      tick.thaw();
      return world.time.until(tick.done.catch((error) => error));
    },
  };
}
