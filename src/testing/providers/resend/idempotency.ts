import { type Refusal, refusal } from "./refusal.ts";

const KEY_LIFETIME_MS = 24 * 60 * 60 * 1000;
const MAX_KEY_LENGTH = 256;

/**
 * Runs `send` once for each key, and answers a repeat of the same body with the first result.
 * Resend does not say whether a refusal uses up the key; here it does not.
 */
export function idempotencyKeys<Sent extends object>(now: () => number) {
  const uses = new Map<string, { body: string; usedAt: number; sent?: Sent }>();

  return async (key: string, body: string, send: () => Promise<Sent | Refusal>): Promise<Sent | Refusal> => {
    if (key.length < 1 || key.length > MAX_KEY_LENGTH) {
      return refusal(400, "invalid_idempotency_key", `The key must have 1 to ${MAX_KEY_LENGTH} characters.`);
    }
    const earlier = uses.get(key);
    if (earlier && now() - earlier.usedAt < KEY_LIFETIME_MS) {
      if (earlier.body !== body) {
        return refusal(409, "invalid_idempotent_request", "This key was already used with another body.");
      }
      return earlier.sent ?? refusal(409, "concurrent_idempotent_requests", "This key's request is still running.");
    }

    const use = { body, usedAt: now() };
    uses.set(key, use);
    const result = await send();
    if ("statusCode" in result) uses.delete(key);
    else uses.set(key, { ...use, sent: result });
    return result;
  };
}
