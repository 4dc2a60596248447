import { Webhook } from "standardwebhooks";
import { parseJson } from "./request.ts";

export interface WebhookBody {
  type: string;
  timestamp: string;
  data: WebhookContent & { items?: WebhookContent[] };
}

interface WebhookContent {
  id: string;
  title: string;
  body: string | null;
  data: unknown;
}

export interface WebhookRequest {
  /** The `webhook-id` header. */
  id: string;
  url: string;
  headers: Record<string, string>;
  body: WebhookBody;
  raw: string;
  /** What the receiver answered. */
  status: number;
}

export interface FakeReceiverOptions {
  secret: string;
  /** Called once for each new event. */
  onAccepted?: (event: WebhookRequest) => void;
}

export interface FakeReceiver {
  fetch(request: Request): Promise<Response>;
  /** Every request with a good signature, repeats and refusals included. */
  readonly requests: WebhookRequest[];
  /** What the receiver acted on: the first accepted request of each `webhook-id`. */
  readonly events: WebhookRequest[];
}

/**
 * A Standard Webhooks receiver. A path ending in `/status/<code>` answers that status and accepts nothing.
 * It takes no clock, because the verifier checks timestamps against the real time.
 */
export function fakeReceiver({ secret, onAccepted }: FakeReceiverOptions): FakeReceiver {
  const verifier = new Webhook(secret);
  const requests: WebhookRequest[] = [];
  const events: WebhookRequest[] = [];
  const seen = new Set<string>();

  async function fetch(request: Request): Promise<Response> {
    if (request.method !== "POST") return new Response("Use POST", { status: 405 });
    const raw = await request.text();
    const headers = Object.fromEntries(request.headers);
    try {
      verifier.verify(raw, headers, { jsonParse: false });
    } catch {
      return new Response("Bad signature", { status: 401 });
    }
    const body = parseJson(raw) as WebhookBody | undefined;
    if (!body) return new Response("The body is not JSON", { status: 400 });

    const forcedStatus = new URL(request.url).pathname.match(/\/status\/([2-5]\d\d)$/)?.[1];
    const status = Number(forcedStatus ?? 204);
    const received = { id: headers["webhook-id"] ?? "", url: request.url, headers, body, raw, status };
    requests.push(received);

    if (!forcedStatus && !seen.has(received.id)) {
      seen.add(received.id);
      events.push(received);
      onAccepted?.(received);
    }
    return answerWith(status, request.url);
  }

  return { fetch, requests, events };
}

/** A redirect points at a path that accepts, so a sender that wrongly follows it shows up in `events`. */
function answerWith(status: number, url: string): Response {
  const redirects = status >= 300 && status < 400;
  return new Response(null, { status, headers: redirects ? { location: new URL("../redirected", url).href } : {} });
}
