import { type ErrorResponse, Resend, type Response as ResendResponse } from "resend";
import type { SendContext } from "../../channels/channel.ts";
import { readJson } from "../../channels/http.ts";

type Transport = Pick<SendContext, "fetch" | "detailWaitMs">;

const MAX_ANSWER_BYTES = 256 * 1024;

/**
 * The SDK on our own fetch. Its transport gives one and the same error for a timeout, a lost connection and a spent
 * subrequest budget, and we must tell them apart.
 */
export class ResendClient extends Resend {
  readonly #transport: Transport;

  constructor(apiKey: string, baseUrl: string, transport: Transport) {
    super(apiKey, { baseUrl });
    this.#transport = transport;
  }

  override async fetchRequest<T>(path: string, options: RequestInit = {}): Promise<ResendResponse<T>> {
    const { method, headers, body, signal } = options;
    const { fetch, detailWaitMs } = this.#transport;
    const response = await fetch(this.baseUrl + path, { method, headers, body, signal, redirect: "manual" });
    const json = await readJson<ErrorResponse>(response, MAX_ANSWER_BYTES, response.ok ? undefined : detailWaitMs());
    const answer = { headers: Object.fromEntries(response.headers) };
    if (response.ok && json) return { ...answer, data: json as T, error: null };
    if (response.ok) throw new Error("Resend's answer was not JSON");
    const name = typeof json?.name === "string" ? json.name : `http_${response.status}`;
    const message = String(json?.message ?? `HTTP ${response.status}`);
    const error = { name, message, statusCode: response.status } as ErrorResponse;
    return { ...answer, data: null, error };
  }
}
