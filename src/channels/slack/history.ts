import { MINUTE, SECOND } from "../../schedule/time.ts";
import { type Deferred, type Failed, failed } from "../outcome.ts";
import type { SlackApi } from "./api.ts";

const PAGE_SIZE = 200;
const MAX_PAGES = 5;
/** Slack stamps messages by its own clock. */
const CLOCK_SKEW_MS = MINUTE;

interface HistoryPage {
  messages: { ts: string; metadata?: { event_payload?: { delivery_key?: unknown } } }[];
  response_metadata: { next_cursor?: string };
}

export interface Search {
  channel: string;
  threadTs?: string;
  key: string;
  /** The real time before which the message cannot have been posted. */
  since: number;
}

export type Sighting = { kind: "found"; ts: string } | { kind: "absent" } | Failed | Deferred;

/** Slack has no idempotency key, so a message carries its own. With a period in it, the type would be dropped. */
export function keyMetadata(key: string) {
  return { event_type: "duebell_delivery", event_payload: { delivery_key: key } };
}

/** Looks for the message that carries `key`. A permanent failure means that this token cannot tell. */
export async function findMessage(slack: SlackApi, { channel, threadTs, key, since }: Search): Promise<Sighting> {
  const method = threadTs ? "conversations.replies" : "conversations.history";
  const oldest = ((since - CLOCK_SKEW_MS) / SECOND).toFixed(6);
  let cursor: string | undefined;
  for (let page = 0; page < MAX_PAGES; page++) {
    const args = { channel, ts: threadTs, oldest, cursor, limit: PAGE_SIZE, include_all_metadata: true };
    const answer = await slack<HistoryPage>(method, args);
    if (answer.kind === "deferred" && answer.hold && isRefusalToRead(answer.code)) {
      return failed("permanent", answer.code, answer.message);
    }
    if (answer.kind !== "ok") return answer;
    const match = answer.body.messages?.find(({ metadata }) => metadata?.event_payload?.delivery_key === key);
    if (match) return { kind: "found", ts: match.ts };
    cursor = answer.body.response_metadata?.next_cursor;
    if (!cursor) return { kind: "absent" };
  }
  return failed("permanent", "history_too_long");
}

/** These errors mean that the token cannot read history. It may still be able to post, so they cause no hold. */
function isRefusalToRead(code: string): boolean {
  return ["missing_scope", "not_allowed_token_type"].includes(code);
}

/**
 * Gives up a search that is throttled after its first call. It would start again from the first page, so with an app
 * that may make one call a minute it would never end.
 */
export function untilThrottled(slack: SlackApi): SlackApi {
  let calls = 0;
  return async <Body>(method: string, args: Record<string, unknown>) => {
    const answer = await slack<Body>(method, args);
    const isCutShort = calls++ > 0 && answer.kind === "deferred" && !answer.hold;
    return isCutShort ? failed("permanent", "history_rate_limited") : answer;
  };
}
