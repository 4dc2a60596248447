import type { VapidKeys } from "@block65/webcrypto-web-push";
import type { Clock } from "../runtime/clock.ts";
import { SECOND } from "../schedule/time.ts";
import { authorize } from "./keys.ts";

const SILENT_AFTER_MS = 2 * SECOND;

/**
 * What one run knows of each push service, by its origin. A service cannot be a lane, since a send joins its line before
 * its devices are known. So this is the circuit breaker that keeps a service which hangs from taking every connection.
 */
export class Services {
  readonly #keys: VapidKeys;
  readonly #clock: Clock;
  readonly #authorizations = new Map<string, Promise<string>>();
  /** When the first request since its latest answer was made. */
  readonly #waitingSince = new Map<string, number>();

  constructor(keys: VapidKeys, clock: Clock) {
    this.#keys = keys;
    this.#clock = clock;
  }

  authorization(origin: string): Promise<string> {
    const header = this.#authorizations.get(origin) ?? authorize(origin, this.#keys);
    this.#authorizations.set(origin, header);
    return header;
  }

  /** It has been asked, and has answered nothing for two seconds. */
  isSilent(origin: string): boolean {
    return this.#clock.now() - (this.#waitingSince.get(origin) ?? Infinity) >= SILENT_AFTER_MS;
  }

  noteRequest(origin: string): void {
    if (!this.#waitingSince.has(origin)) this.#waitingSince.set(origin, this.#clock.now());
  }

  noteAnswer(origin: string): void {
    this.#waitingSince.delete(origin);
  }
}
