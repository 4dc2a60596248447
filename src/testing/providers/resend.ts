// Stand-ins for the providers, used by `duebell/testing`, the local inbox and this repository's tests. Each takes a
// `Request` and answers as its provider documents, with the same errors and rate limits. This one is Resend.

import { fixedWindow } from "./rate-limit.ts";
import { bearerToken, parseJson } from "./request.ts";
import { idempotencyKeys, type KeyAfterFailure } from "./resend/idempotency.ts";
import { type Refusal, refusal } from "./resend/refusal.ts";
import { countRecipients, type EmailFields, findFault, refuseExamples } from "./resend/validation.ts";

export interface Email extends EmailFields {
  /** Resend's id, which is `provider_id` in `delivery_log`. */
  id: string;
  /** That of its request, which may have been a batch. */
  idempotencyKey: string | null;
}

export interface ResendRequest {
  /** The endpoint (`/emails` or `/emails/batch`) without any prefix; for an unknown one, the whole path. */
  path: string;
  idempotencyKey: string | null;
  body: string;
  status: number;
}

export interface FakeResendOptions {
  apiKey: string;
  now?: () => number;
  /** Default 10. `Infinity` lifts the limit. */
  requestsPerSecond?: number;
  dailyQuota?: number;
  /** Off by default, since samples and tests send to example.com. */
  refusesExamples?: boolean;
  /** Called for each e-mail. Until its promise settles the request is still running, and a repeat gets 409. */
  onAccepted?: (email: Email) => unknown;
}

export interface FakeResend {
  fetch(request: Request): Promise<Response>;
  readonly emails: Email[];
  readonly requests: ResendRequest[];
  /** Addresses that look fine and are refused all the same. */
  readonly rejectedAddresses: Set<string>;
  /** Recipients allowed in a UTC day. */
  dailyQuota: number;
  /** Whether a request with these e-mails gets a 500, with none of them sent. */
  failsOn(emails: EmailFields[], idempotencyKey: string | null): boolean;
  keyAfterFailure: KeyAfterFailure;
}

type Sent = { id: string } | { data: { id: string }[]; errors?: { index: number; message: string }[] };
type Call = Omit<ResendRequest, "status">;

const MAX_BATCH = 100;
const DAY_MS = 24 * 60 * 60 * 1000;

/** Resend's `/emails` and `/emails/batch`, under any host and prefix. */
export function fakeResend(options: FakeResendOptions): FakeResend {
  const { apiKey, now = () => Date.now(), requestsPerSecond = 10, dailyQuota = Infinity, onAccepted } = options;
  const resend: FakeResend = {
    fetch,
    emails: [],
    requests: [],
    rejectedAddresses: new Set(),
    dailyQuota,
    failsOn: () => false,
    keyAfterFailure: "free",
  };
  const rateLimit = fixedWindow(requestsPerSecond, 1000, now);
  const oncePerKey = idempotencyKeys<Sent>(now, () => resend.keyAfterFailure);
  const recipientsByDay = new Map<number, number>();

  async function fetch(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    const call = {
      path: pathname.match(/\/emails(\/batch)?$/)?.[0] ?? pathname,
      idempotencyKey: request.headers.get("idempotency-key"),
      body: await request.text(),
    };
    const response = await respond(request, call);
    resend.requests.push({ ...call, status: response.status });
    return response;
  }

  async function respond(request: Request, call: Call): Promise<Response> {
    // Resend's firewall gives this answer, so it is not JSON.
    if (!request.headers.get("user-agent")) return new Response("error code: 1010", { status: 403 });

    const key = bearerToken(request);
    if (!key) return toResponse(refusal(401, "missing_api_key", "The request has no API key."));
    if (key !== apiKey) return toResponse(refusal(401, "validation_error", "API key is invalid"));

    const { allowed, remaining, resetSeconds } = rateLimit(key);
    const headers = new Headers();
    if (Number.isFinite(requestsPerSecond)) {
      headers.set("ratelimit-limit", String(requestsPerSecond));
      headers.set("ratelimit-remaining", String(remaining));
      headers.set("ratelimit-reset", String(resetSeconds));
    }
    if (!allowed) {
      headers.set("retry-after", String(resetSeconds));
      return toResponse(refusal(429, "rate_limit_exceeded", "Too many requests."), headers);
    }

    const send = () => route(request, call);
    const result = await (call.idempotencyKey === null ? send() : oncePerKey(call.idempotencyKey, call.body, send));
    return toResponse(result, headers);
  }

  async function route(request: Request, call: Call): Promise<Sent | Refusal> {
    if (call.path !== "/emails" && call.path !== "/emails/batch") return refusal(404, "not_found", "No such endpoint.");
    if (request.method !== "POST") return refusal(405, "method_not_allowed", "This endpoint takes POST.");
    const body = parseJson(call.body);
    if (body === undefined) return refusal(400, "validation_error", "The body is not JSON.");
    if (resend.failsOn([body as EmailFields].flat(), call.idempotencyKey))
      return refusal(500, "application_error", "Something went wrong.");
    if (call.path === "/emails") return sendOne(body, call);
    return sendBatch(body, call, request.headers.get("x-batch-validation") === "permissive");
  }

  async function sendOne(body: unknown, call: Call): Promise<Sent | Refusal> {
    const email = body as EmailFields;
    return faultOf(body) ?? spendQuota([email]) ?? accept(email, call);
  }

  async function sendBatch(body: unknown, call: Call, permissive: boolean): Promise<Sent | Refusal> {
    if (!Array.isArray(body) || body.length < 1 || body.length > MAX_BATCH) {
      return refusal(422, "validation_error", `A batch is an array of 1 to ${MAX_BATCH} emails.`);
    }
    const inBatch = refusal(422, "validation_error", "A batch cannot have `attachments`.");
    const faults = body.map((email) => (email?.attachments ? inBatch : faultOf(email)));
    const valid: EmailFields[] = body.filter((_, index) => !faults[index]);
    const refused = (permissive ? undefined : faults.find(Boolean)) ?? spendQuota(valid);
    if (refused) return refused;

    // How `data` lines up after a partial failure is undocumented. Here it has no gaps, the harder case for a caller.
    const data = await Promise.all(valid.map((email) => accept(email, call)));
    const errors = faults.flatMap((fault, index) => (fault ? { index, message: fault.message } : []));
    return permissive ? { data, errors } : { data };
  }

  function faultOf(email: unknown): Refusal | undefined {
    const fault = findFault(email, resend.rejectedAddresses);
    return fault ?? (options.refusesExamples ? refuseExamples(email as EmailFields) : undefined);
  }

  function spendQuota(emails: EmailFields[]): Refusal | undefined {
    const today = Math.floor(now() / DAY_MS);
    const used = emails.reduce((sum, email) => sum + countRecipients(email), recipientsByDay.get(today) ?? 0);
    if (used > resend.dailyQuota) return refusal(429, "daily_quota_exceeded", "The daily sending quota is used up.");
    recipientsByDay.set(today, used);
  }

  async function accept(fields: EmailFields, { idempotencyKey }: Call): Promise<{ id: string }> {
    const text = fields.text ?? fields.html?.replace(/<[^>]*>/g, "");
    const email = { ...fields, text, id: crypto.randomUUID(), idempotencyKey };
    resend.emails.push(email);
    await onAccepted?.(email);
    return { id: email.id };
  }

  return resend;
}

function toResponse(result: Sent | Refusal, headers = new Headers()): Response {
  return Response.json(result, { status: "statusCode" in result ? result.statusCode : 200, headers });
}
