import { parseJson } from "../notification/json.ts";
import { oneLine } from "../notification/text.ts";
import { HOUR, SECOND } from "../schedule/time.ts";
import { delivered, failed, type Outcome, throttled } from "./outcome.ts";

export const USER_AGENT = "duebell";

/** How long to wait for a body that only adds detail to a status. */
export const DETAIL_WAIT_MS = SECOND;
const HTTP_DATE = /^\s*[a-z]{3}.+\d\d:\d\d:\d\d/i;

/** Statuses that Cloudflare itself answers with, when a request reached no server. */
const UNREACHED = new Map([
  [526, "the host's certificate is not valid"],
  [530, "the host's name does not resolve"],
]);

/**
 * Reads at most `maxBytes` of a body, so that a receiver cannot fill our memory. Given `withinMs`, it stops then too.
 */
async function readBounded({ body }: Response, maxBytes: number, withinMs?: number): Promise<string> {
  if (!body) return "";
  const reader = (body as ReadableStream<Uint8Array>).getReader();
  const stop = () => reader.cancel().catch(() => undefined);
  const timer = withinMs === undefined ? null : setTimeout(stop, withinMs);
  const decoder = new TextDecoder();
  let text = "";
  try {
    for (let room = maxBytes; room > 0; ) {
      const { done, value } = await reader.read();
      if (done) break;
      text += decoder.decode(value.subarray(0, room), { stream: true });
      room -= value.length;
    }
  } catch (error) {
    if (withinMs === undefined) throw error;
  } finally {
    clearTimeout(timer);
    stop();
  }
  return text;
}

/** As much of a body as comes in time. It never fails, so a status that has arrived is never lost to its body. */
export function readDetail(response: Response, maxBytes: number, withinMs: number): Promise<string> {
  return readBounded(response, maxBytes, withinMs);
}

/** A body as a JSON object, or undefined if it is not one. Give `withinMs` if the status says enough without it. */
export async function readJson<Shape>(
  response: Response,
  maxBytes: number,
  withinMs?: number,
): Promise<Partial<Shape> | undefined> {
  const json = parseJson(await readBounded(response, maxBytes, withinMs));
  return typeof json === "object" && json !== null ? json : undefined;
}

/** `Retry-After`, given in seconds or as a date, capped at an hour. Anything else counts as absent. */
export function readRetryAfter(header: string | null | undefined): number | undefined {
  if (!header) return undefined;
  // Date.parse alone would read "-7" as a day in 2001.
  const untilDate = HTTP_DATE.test(header) ? Date.parse(header) - Date.now() : Number.NaN;
  const ms = /^\s*\d+(\.\d+)?\s*$/.test(header) ? Number(header) * SECOND : untilDate;
  return Number.isNaN(ms) ? undefined : Math.ceil(Math.min(Math.max(ms, 0), HOUR));
}

/** What an HTTP answer means by the Standard Webhooks rules: only 2xx succeeds, and only 410 is permanent. */
export async function outcomeOfResponse(response: Response, detailWaitMs = DETAIL_WAIT_MS): Promise<Outcome> {
  const { ok, status, headers } = response;
  const retryAfterMs = readRetryAfter(headers.get("retry-after"));
  const meaning = status >= 300 && status < 400 ? "redirects are not followed" : UNREACHED.get(status);
  const detail = await readDetail(response, ok || status === 429 || meaning ? 0 : 200, detailWaitMs);
  if (ok) return delivered();
  if (status === 429) return throttled(retryAfterMs);
  const message = meaning ? `HTTP ${status}: ${meaning}` : `HTTP ${status} ${oneLine(detail)}`;
  const cause = status === 410 ? "permanent" : status >= 500 ? "lane" : "retryable";
  return { ...failed(cause, `http_${status}`, message.trim()), retryAfterMs };
}
