import { JsonText } from "../src/notification/written-data.ts";
import type { ArgsOf, Definition, ResultOf } from "../src/operations/definition.ts";
import { type Fields, layoutOf, readRoute, toFields } from "../src/operations/fields.ts";
import { OPERATIONS, type OperationName, type Operations } from "../src/operations/list.ts";
import { EXIT, Failure } from "./exit.ts";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** A value as it arrives in JSON. */
export type Json<Value> = Value extends Date
  ? string
  : Value extends object
    ? { [Key in keyof Value]: Json<Value[Key]> }
    : Value;

export type AnswerOf<Name extends OperationName> =
  ResultOf<Operations[Name]> extends number | boolean
    ? Record<string, number>
    : Json<NonNullable<ResultOf<Operations<unknown>[Name]>>>;

/** An object's fields come from flags, and may be anything. */
type Loosely<Args> = { [Index in keyof Args]: NonNullable<Args[Index]> extends string ? string : Fields | JsonText };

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

  /** Performs an operation. The Worker checks its arguments. */
  call<Name extends OperationName>(name: Name, ...args: Loosely<ArgsOf<Operations[Name]>>): Promise<AnswerOf<Name>> {
    const definition: Definition = OPERATIONS[name];
    const [route] = definition.routes;
    const { method, path, keys, inBody } = readRoute(route);
    const fields = toFields(definition, args);
    const missing = keys.find((key) => fields[key] === undefined || fields[key] === "");
    if (missing) throw new Failure(EXIT.usage, `the ${missing} is missing or empty`);
    const address = path.replace(/:(\w+)/g, (_, key) => encodeURIComponent(String(fields[key])));
    const rest = Object.entries(fields).filter(([field, value]) => !keys.includes(field) && value !== undefined);
    if (inBody) return this.#request(address, method, layoutOf(definition).isList ? toJson(args[0]) : toBody(rest));
    const query = new URLSearchParams(rest.map(([field, value]): [string, string] => [field, String(value)]));
    return this.#request(query.size > 0 ? `${address}?${query}` : address, method, toJson(route.fixedBody));
  }

  /** For the routes that need the whole Worker, whose definitions would bring all its code along. */
  ask<Answer>(method: "GET" | "POST", path: string): Promise<Answer> {
    return this.#request(path, method);
  }

  async #request<Answer>(path: string, method: string, body?: string): Promise<Answer> {
    // A write has no timeout, since a tick may take minutes.
    const signal = method === "GET" ? AbortSignal.timeout(READ_TIMEOUT_MS) : undefined;
    // Following a redirect would turn a POST into a GET, or take the token elsewhere.
    const response = await this.#fetch
      .call(undefined, this.#base + path, { method, body, signal, headers: this.#headers, redirect: "manual" })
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

/** Undefined if the Worker answers 404. */
export function orNone<Answer>(answer: Promise<Answer>): Promise<Answer | undefined> {
  return answer.catch((error) => {
    if (error instanceof Failure && (error.problem as Problem | undefined)?.status === 404) return undefined;
    throw error;
  });
}

/** JSON that was typed is sent as it is: parsing it would round large integers. */
function toJson(value: unknown): string | undefined {
  return value instanceof JsonText ? value.text : JSON.stringify(value);
}

function toBody(fields: [string, unknown][]): string {
  return `{${fields.map(([name, value]) => `${toJson(name)}:${toJson(value)}`).join()}}`;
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
