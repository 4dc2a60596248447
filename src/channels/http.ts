import { oneLine } from "../notification/text.ts";
import { HOUR, SECOND } from "../schedule/time.ts";
import { delivered, failed, type Outcome, throttled } from "./outcome.ts";

export const USER_AGENT = "duebell";

/** Reads at most `maxBytes` of an answer and drops the rest, so that a receiver cannot fill our memory. */
export async function readBounded(response: Response, maxBytes: number): Promise<string> {
  if (!response.body) return "";
  const decoder = new TextDecoder();
  let text = "";
  let room = maxBytes;
  for await (const chunk of response.body as ReadableStream<Uint8Array>) {
    text += decoder.decode(chunk.subarray(0, room), { stream: true });
    room -= chunk.length;
    if (room <= 0) break;
  }
  return text;
}

/** An answer's body as a JSON object, or undefined if it is not one. */
export async function readJson<Shape>(response: Response, maxBytes: number): Promise<Partial<Shape> | undefined> {
  const text = await readBounded(response, maxBytes);
  try {
    const json: unknown = JSON.parse(text);
    return typeof json === "object" && json !== null ? json : undefined;
  } catch {
    return undefined;
  }
}

/** `Retry-After`, given in seconds or as a date, capped at an hour. */
export function readRetryAfter(header: string | null | undefined): number | undefined {
  if (!header) return undefined;
  const ms = /^\s*\d+(\.\d+)?\s*$/.test(header) ? Number(header) * SECOND : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.ceil(Math.min(Math.max(ms, 0), HOUR));
}

/** What an HTTP answer means by the Standard Webhooks rules: only 2xx succeeds, and only 410 is permanent. */
export async function outcomeOfResponse(response: Response): Promise<Outcome> {
  const { ok, status, headers } = response;
  const retryAfterMs = readRetryAfter(headers.get("retry-after"));
  if (ok || status === 429) {
    // The status is the whole answer: a body that never ends must not turn it into a timeout.
    response.body?.cancel().catch(() => undefined);
    return ok ? delivered() : throttled(retryAfterMs);
  }
  const excerpt = oneLine(await readBounded(response, 200).catch(() => ""));
  const message =
    status >= 300 && status < 400 ? `HTTP ${status}: redirects are not followed` : `HTTP ${status} ${excerpt}`;
  const cause = status === 410 ? "permanent" : status >= 500 ? "lane" : "retryable";
  return { ...failed(cause, `http_${status}`, message.trim()), retryAfterMs };
}
