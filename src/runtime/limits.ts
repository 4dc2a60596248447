// What Cloudflare allows one invocation. Local workerd enforces none of it.

/** Requests that are waiting for their answer. D1 calls are assumed to count. */
export const CONNECTIONS = 6;

/** The lower of the figures that Cloudflare gives, with D1 calls counted as subrequests too. */
export const CALLS = {
  paid: { subrequests: 10_000, d1Calls: 1000 },
  free: { subrequests: 50, d1Calls: 50 },
};

/** The calls that a hook can count on. On the paid plan, a run has that many for each connection at once. */
export const HOOK_CALLS = { paid: 150, free: 22 };

/** What `prepare` and `resolveSecret` must leave, for storing their answers and making a request with them. */
export const CALLS_AFTER_HOOK = 3;

export const MESSAGES_PER_SEND_BATCH = 100;
