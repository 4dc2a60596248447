export type Arguments = Record<string, unknown>;

/** The body of a Web API answer. */
export type Answer = { ok: boolean; error?: string; retryAfterSeconds?: number } & Record<string, unknown>;

export interface Method {
  /** Calls allowed to each token in a minute. */
  perMinute: number;
  scope?: string;
  /** Slack's read methods ignore a JSON body, and then complain that arguments are missing. */
  ignoresJson?: boolean;
  run(args: Arguments, token: string): Answer;
}

export const TIER_2 = 20;
export const TIER_3 = 50;

export function failure(error: string, detail?: string): Answer {
  return detail ? { ok: false, error, response_metadata: { messages: [`[ERROR] ${detail}`] } } : { ok: false, error };
}

export function missingArgument(name: string): Answer {
  return failure("invalid_arguments", `missing required field: ${name}`);
}

export function rateLimited(retryAfterSeconds: number): Answer {
  return { ok: false, error: "ratelimited", retryAfterSeconds };
}
