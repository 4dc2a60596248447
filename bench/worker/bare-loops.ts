import { CONNECTIONS } from "./protocol.ts";

/** The most that six connections can do: no database, no signature, nothing between one request and the next. */
export async function bareLoops(url: string, requests: number): Promise<void> {
  let started = 0;
  async function loop(): Promise<void> {
    while (started < requests) await post(url, `bare-${started++}`);
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, loop));
}

export async function post(url: string, id: string): Promise<void> {
  const response = await fetch(url, { method: "POST", headers: { "webhook-id": id }, body: JSON.stringify({ id }) });
  if (!response.ok) throw new Error(`The receiver answered ${response.status}`);
}
