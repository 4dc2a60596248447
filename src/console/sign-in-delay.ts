import { boundedCache } from "../schedule/bounded-cache.ts";
import { MINUTE, SECOND } from "../schedule/time.ts";

const FREE_MISTAKES = 3;
const LONGEST_DELAY_MS = 8 * SECOND;
const FORGOTTEN_AFTER_MS = 15 * MINUTE;
const ADDRESSES_REMEMBERED = 1000;

/**
 * How long to keep a sign-in waiting, by the recent wrong tokens from its address. The right token waits too, or a
 * quick answer would give it away, but it is never refused. The counts are kept in memory, so a wrong token costs no
 * write.
 */
export function createSignInDelay() {
  const recordOf = boundedCache(ADDRESSES_REMEMBERED, () => ({ mistakes: 0, latestAt: 0 }));
  return (address: string, isRight: boolean, now: number): number => {
    const record = recordOf(address);
    const mistakes = now - record.latestAt < FORGOTTEN_AFTER_MS ? record.mistakes : 0;
    Object.assign(record, { mistakes: isRight ? 0 : mistakes + 1, latestAt: now });
    return mistakes < FREE_MISTAKES ? 0 : Math.min((SECOND / 2) * 2 ** (mistakes - FREE_MISTAKES), LONGEST_DELAY_MS);
  };
}
