import { EXIT, Failure } from "./exit.ts";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

interface Problem {
  status: number;
  detail: string;
  reason?: string;
  holder?: { run_id: string; acquired_at: string };
}

const READ_TIMEOUT_MS = 60_000;

/** The Worker's HTTP API. Whatever goes wrong is thrown as a `Failure`. */
export class Api {
  readonly hasToken: boolean;
  readonly #base: string;
  readonly #headers: Record<string, string>;
  readonly #fetch: Fetch;

  constructor(url: string | undefined, token: string | undefined, fetch: Fetch) {
    if (!url) throw new Failure(EXIT.usage, "give the Worker's address as --url or DUEBELL_URL");
    if (!/^https?:\/\/[^@?#]+$/i.test(url) || !URL.canParse(url)) {
      throw new Failure(EXIT.usage, "the address must be a plain URL, such as https://duebell.example.com");
    }
    // Otherwise fetch would refuse the header, with a message that quotes it.
    if (token && !/^[ -~]+$/.test(token))
      throw new Failure(EXIT.usage, "the token must be printable ASCII, on one line");
    this.hasToken = Boolean(token);
    this.#base = url.replace(/\/+$/, "");
    this.#headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
    this.#fetch = fetch;
  }

  get<Answer>(path: string, query: Record<string, string> = {}): Promise<Answer> {
    return this.#request(withQuery(path, query), { signal: AbortSignal.timeout(READ_TIMEOUT_MS) });
  }

  /** Undefined for a 404. */
  async find<Answer>(path: string): Promise<Answer | undefined> {
    try {
      return await this.get<Answer>(path);
    } catch (error) {
      if (error instanceof Failure && (error.problem as Problem | undefined)?.status === 404) return undefined;
      throw error;
    }
  }

  /** It sets no timeout, since a tick may take minutes. A string is sent as the JSON that it already is. */
  post<Answer>(path: string, body?: object | string): Promise<Answer> {
    return this.#request(path, { method: "POST", body: typeof body === "string" ? body : JSON.stringify(body) });
  }

  patch<Answer>(path: string, body: object, query: Record<string, string> = {}): Promise<Answer> {
    return this.#request(withQuery(path, query), { method: "PATCH", body: JSON.stringify(body) });
  }

  delete<Answer>(path: string, query: Record<string, string> = {}): Promise<Answer> {
    return this.#request(withQuery(path, query), { method: "DELETE" });
  }

  async #request<Answer>(path: string, init: RequestInit): Promise<Answer> {
    // Following a redirect would turn a POST into a GET, or take the token elsewhere.
    const response = await this.#fetch
      .call(undefined, this.#base + path, { ...init, headers: this.#headers, redirect: "manual" })
      .catch((error: Error) => {
        const { message } = error.cause instanceof Error && error.cause.message ? error.cause : error;
        throw new Failure(EXIT.unreachable, `cannot reach ${this.#base}: ${message}`);
      });
    const answer: unknown = await response.json().catch(() => undefined);
    if (typeof answer === "object" && answer !== null && response.headers.get("served-by") === "duebell") {
      if (response.headers.get("content-type")?.includes("problem+json")) throw refusal(answer as Problem);
      if (response.ok || (path === "/health" && response.status === 503)) return answer as Answer;
    }
    throw new Failure(
      EXIT.unreachable,
      `${this.#base} answered HTTP ${response.status}, and not as duebell does. If your Worker has a basePath, end the address with it`,
    );
  }
}

function withQuery(path: string, query: Record<string, string>): string {
  const search = String(new URLSearchParams(query));
  return search ? `${path}?${search}` : path;
}

function refusal(problem: Problem): Failure {
  const { status, detail, reason, holder } = problem;
  if (status === 401) {
    const cure = detail.includes("not set") ? detail : "give the Worker's API_TOKEN as DUEBELL_TOKEN or --token";
    return new Failure(EXIT.unreachable, `not authorized: ${cure}`, problem);
  }
  const since = holder ? ` (run ${holder.run_id}, since ${holder.acquired_at})` : "";
  return new Failure(reason === "overlap" ? EXIT.busy : EXIT.failed, detail + since, problem);
}
