import { type Listener, listen } from "./loopback.ts";

/** A webhook host that does as little as it can, as it shares the machine with what is being measured. */
export interface Receiver extends Listener {
  /** `Infinity` never answers. */
  latencyMs: number;
  down: boolean;
  /** Answers 500 to a body that holds this text. */
  rejects?: string;
  /** The `webhook-id` or `Topic` of each request that was accepted, repeats included. */
  readonly accepted: string[];
  /** By `performance.now()`. */
  lastAcceptedAt: number;
}

export async function startReceiver(latencyMs: number): Promise<Receiver> {
  const listener = await listen((request, response) => {
    let rejected = false;
    function answer(): void {
      response.writeHead(receiver.down ? 503 : rejected ? 500 : 204).end();
      if (receiver.down || rejected) return;
      receiver.accepted.push(String(request.headers["webhook-id"] ?? request.headers.topic));
      receiver.lastAcceptedAt = performance.now();
    }
    request.on("data", (chunk: Buffer) => {
      rejected ||= receiver.rejects !== undefined && chunk.includes(receiver.rejects);
    });
    request.on("end", () => {
      if (receiver.latencyMs === 0) answer();
      else if (receiver.latencyMs < Infinity) setTimeout(answer, receiver.latencyMs);
    });
  });
  const receiver: Receiver = { ...listener, latencyMs, down: false, accepted: [], lastAcceptedAt: 0 };
  return receiver;
}

export function countRepeats(keys: string[]): number {
  return keys.length - new Set(keys).size;
}

/** A rate means nothing unless the work was done. */
export function requireOnceEach(keys: string[], expected: number): void {
  if (keys.length === expected && countRepeats(keys) === 0) return;
  throw new Error(`Expected ${expected} deliveries, but saw ${keys.length} with ${countRepeats(keys)} repeats`);
}
