import { type Refusal, refusal } from "./refusal.ts";

const KEY_LIFETIME_MS = 24 * 60 * 60 * 1000;
const MAX_KEY_LENGTH = 256;

/**
 * Resend does not say what a 5xx does to its key. It may leave it `free`, keep it `for_that_body`, which can be tried
 * again, or keep it with the failure as its answer (`failed`).
 */
export type KeyAfterFailure = "free" | "for_that_body" | "failed";

/** Runs `send` once for each key, and answers a repeat of the same body with the first result. */
export function idempotencyKeys<Sent extends object>(now: () => number, afterFailure: () => KeyAfterFailure) {
  const uses = new Map<string, { body: string; usedAt: number; sent?: Sent | Refusal; mayRepeat?: boolean }>();

  return async (key: string, body: string, send: () => Promise<Sent | Refusal>): Promise<Sent | Refusal> => {
    if (key.length < 1 || key.length > MAX_KEY_LENGTH) {
      return refusal(400, "invalid_idempotency_key", `The key must have 1 to ${MAX_KEY_LENGTH} characters.`);
    }
    const earlier = uses.get(key);
    if (earlier && now() - earlier.usedAt < KEY_LIFETIME_MS) {
      if (earlier.body !== body) {
        return refusal(409, "invalid_idempotent_request", "This key was already used with another body.");
      }
      if (!earlier.mayRepeat)
        return earlier.sent ?? refusal(409, "concurrent_idempotent_requests", "This key's request is still running.");
    }

    const use = { body, usedAt: now() };
    uses.set(key, use);
    const result = await send();
    const kept = !("statusCode" in result) || (result.statusCode >= 500 && afterFailure() !== "free");
    if (kept) uses.set(key, { ...use, sent: result, mayRepeat: "statusCode" in result && afterFailure() !== "failed" });
    else uses.delete(key);
    return result;
  };
}
