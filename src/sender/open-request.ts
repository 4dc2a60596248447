// A request whose outcome is unknown: pure functions. Its key is kept with its members, and none of their text. They are
// tried again together under that key: those that are still wanted, as they read then.
//
// Resend takes one body under a key, repeats its answer for that body, and answers 409 to any other:
//
//   2xx   This body is the one that it took, so any member that was left out is unsent.
//   409   It took an earlier body. A member that was in all of those has been mailed. But if Resend has answered the
//         key with an error of its own, that may have used the key up, and the 409 proves nothing.
//
// Such a key is given up, and so is one that has had two such errors or is 24 hours old. Its members then go alone under
// new keys, and may arrive twice. So does a member that was left out of a try whose outcome is unknown too.
//
// Slack has no key. Its channel is only told that a try may have arrived, and searches for it.

import type { Journal, Message } from "../channels/channel.ts";
import { KEY_TAKEN, type Outcome } from "../channels/outcome.ts";
import { newBatchKey } from "../notification/delivery-key.ts";

const ERRORS_TO_GIVE_UP = 2;

/** A row of `duebell_open_requests`. */
export interface OpenRequest {
  key: string;
  idempotency_key: string;
  tries: number;
  members: Record<string, number>;
  errors: number;
  expires_at: number;
  memo: string;
  attempt: string;
  /** A live run is making a try. */
  is_in_flight?: number;
}

/** How a send stands with the request that it has been in. */
export interface Binding {
  request: OpenRequest;
  /** Set if it cannot go under that request's key: why it may then arrive twice. */
  whyNot?: "idempotency_key_expired" | "idempotency_key_used_up" | "left_its_batch";
}

/** By delivery key. A send that has gone alone no longer belongs to a batch. */
export function bindingsOf(requests: OpenRequest[], now: number): Map<string, Binding> {
  const bindings = new Map<string, Binding>();
  for (const request of requests) {
    for (const [key, tries] of Object.entries(request.members)) {
      if (bindings.get(key)?.request.key !== key) bindings.set(key, { request, whyNot: whyNot(request, tries, now) });
    }
  }
  return bindings;
}

function whyNot({ expires_at, errors, tries }: OpenRequest, triesOfMember: number, now: number): Binding["whyNot"] {
  if (expires_at <= now) return "idempotency_key_expired";
  if (errors >= ERRORS_TO_GIVE_UP) return "idempotency_key_used_up";
  return triesOfMember < tries ? "left_its_batch" : undefined;
}

/** One try: the request as it is stored beforehand, if it is, and as it is to be stored while the try is made. */
export interface Try {
  before: OpenRequest | undefined;
  during: OpenRequest;
  /** An earlier try under the same key may have been accepted. */
  isRepeat: boolean;
}

export function beginTry(
  messages: [Message<unknown>, ...Message<unknown>[]],
  binding: Binding | undefined,
  { journal, attempt, now }: { journal: Journal<unknown>; attempt: string; now: number },
): Try {
  const [first] = messages;
  const keys = messages.map(({ key }) => key);
  if (binding && !binding.whyNot) {
    const { request } = binding;
    const members = { ...request.members, ...Object.fromEntries(keys.map((key) => [key, request.tries + 1])) };
    return { before: request, during: { ...request, tries: request.tries + 1, members, attempt }, isRepeat: true };
  }

  const key = keys.length > 1 ? newBatchKey() : first.key;
  const before = binding?.request.key === key ? binding.request : undefined;
  const during = {
    key,
    idempotency_key: before && journal.takesOneBody ? `${key}_${attempt}` : key,
    tries: 1,
    members: Object.fromEntries(keys.map((one) => [one, 1])),
    errors: 0,
    expires_at: now + journal.keepMs,
    memo: journal.memo?.(first) ?? "",
    attempt,
  };
  return { before, during, isRepeat: false };
}

/**
 * - `as_answered`: the answer means what it says.
 * - `sent_before`: an earlier try was accepted, and had all of these.
 * - `go_alone`: the answer does not say what has become of each, so each is to be sent by itself.
 */
export type Finding = "as_answered" | "sent_before" | "go_alone";

/** What an answer shows, and what is then to be stored. `keys` are those that the try carried. */
export function endTry(
  { before, during, isRepeat }: Try,
  keys: string[],
  answer: Outcome | Outcome[],
): { finding: Finding; next: OpenRequest | undefined } {
  const asAnswered = (next: OpenRequest | undefined) => ({ finding: "as_answered" as const, next });
  if (Array.isArray(answer) || answer.kind === "delivered") return asAnswered(undefined);
  if (answer.kind === "deferred" || answer.cause === "retryable") return asAnswered(before);
  if (answer.cause === "lane")
    return asAnswered({ ...during, errors: during.errors + Number(answer.isProvidersOwn ?? 0) });

  const givenUp = { ...during, errors: ERRORS_TO_GIVE_UP };
  if (answer.code !== KEY_TAKEN) {
    // A batch that is refused as a whole does not say which member is at fault.
    const isBatch = during.key !== keys[0];
    return isBatch ? { finding: "go_alone", next: isRepeat ? givenUp : undefined } : asAnswered(before);
  }
  // Taken by a request of which nothing is known here, as after a restore. That fails, and a replay gets a new key.
  if (!before || !isRepeat) return asAnswered(givenUp);
  if (before.errors > 0) return { finding: "go_alone", next: givenUp };
  const others = Object.entries(before.members).filter(([key]) => !keys.includes(key));
  return {
    finding: "sent_before",
    next: others.length > 0 ? { ...before, members: Object.fromEntries(others) } : undefined,
  };
}
