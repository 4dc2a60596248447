import type { InvalidInput } from "../input/invalid-input.ts";
import type { Env } from "../runtime/env.ts";

/** A refusal. Thrown from a route, it is answered as RFC 9457 problem details. */
export class Problem extends Error {
  override readonly name = "Problem";
  readonly status: number;
  readonly title: string;
  readonly extra: Record<string, unknown>;

  constructor(status: number, title: string, detail: string, extra: Record<string, unknown> = {}) {
    super(detail);
    this.status = status;
    this.title = title;
    this.extra = extra;
  }

  toResponse(headers: Record<string, string> = {}): Response {
    const { status, title, message: detail, extra } = this;
    const challenge = status === 401 && { "www-authenticate": "Bearer" };
    return new Response(JSON.stringify({ type: "about:blank", title, status, detail, ...extra }), {
      status,
      headers: { "content-type": "application/problem+json", ...challenge, ...headers },
    });
  }
}

/** The fault is in the Worker's settings or its database, and not in the request. */
export function misconfigured(detail: string): Problem {
  return new Problem(500, "Misconfigured", detail);
}

/** The Worker's bindings and settings are refused with the same error as a request's fields. */
export function isAboutSetting({ field }: InvalidInput, env: Env): boolean {
  return ["NOTIFICATIONS_DB", "database"].includes(field) || Object.hasOwn(env, field);
}
