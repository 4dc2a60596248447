import { type ErrorResponse, Resend, type Response as ResendResponse } from "resend";
import type { Fetch } from "../../runtime/budget.ts";
import { readJson } from "../http.ts";

const MAX_ANSWER_BYTES = 256 * 1024;

/**
 * The SDK on our own fetch. Its transport gives one and the same error for a timeout, a lost connection and a spent
 * subrequest budget, and we must tell them apart.
 */
export class ResendClient extends Resend {
  readonly #fetch: Fetch;

  constructor(apiKey: string, baseUrl: string, fetch: Fetch) {
    super(apiKey, { baseUrl });
    this.#fetch = fetch;
  }

  override async fetchRequest<T>(path: string, options: RequestInit = {}): Promise<ResendResponse<T>> {
    const { method, headers, body, signal } = options;
    const response = await this.#fetch(this.baseUrl + path, { method, headers, body, signal, redirect: "manual" });
    const json = await readJson<ErrorResponse>(response, MAX_ANSWER_BYTES);
    const answer = { headers: Object.fromEntries(response.headers) };
    if (response.ok && json) return { ...answer, data: json as T, error: null };
    if (response.ok) throw new Error("Resend's answer was not JSON");
    const { name = "application_error", message = `HTTP ${response.status}` } = json ?? {};
    const error = { name, message: String(message), statusCode: response.status } as ErrorResponse;
    return { ...answer, data: null, error };
  }
}
