// An address that is listed through two transports has two sends, and both can be in line. Only one of them may be
// claimed at a time. The other goes back to the planner, which skips it if the address has been reached.

import { constant, mapResult, type Operation } from "../runtime/database.ts";
import { SECOND } from "../schedule/time.ts";
import type { Channels } from "../sends/channels.ts";
import { areAlternatives, isFallbackFor, readDestinations } from "../sends/destinations.ts";
import type { Routed } from "./batch.ts";
import { type End, handedBack } from "./end.ts";
import { findTaken } from "./sql/same-address.ts";

/** Another send to the same address. */
interface Other {
  key: string;
  /** The send in hand is a fallback for this one. */
  isEarlier: boolean;
}

/** By key, the ends of those of the `sends` that must not go. They have all just been claimed. */
export async function findSecondSends(
  sends: Routed[],
  channels: Channels,
  runId: string,
  now: number,
): Promise<Operation<Map<string, End>>> {
  const listed = sends.filter(({ route, row }) => route.channel.transportOf && row.channels.includes("transport"));
  if (listed.length === 0) return constant(new Map<string, End>());
  const all = await Promise.all(listed.map(async (send) => ({ send, others: await othersOf(send, channels) })));
  const inHand = new Set(sends.map(({ key }) => key));
  const keys = all.flatMap(({ others }) => others.map(({ key }) => key));

  return mapResult(findTaken(keys), (found) => {
    const taken = new Map(found.map((one) => [one.key, one]));
    const ends = new Map<string, End>();
    for (const { send, others } of all) {
      const first = others.find(({ key, isEarlier }) => (inHand.has(key) ? isEarlier : taken.has(key)));
      // The planner waits while this run has a request in flight, but would not wait for another run's.
      const isElsewhere = first && (taken.get(first.key)?.claimed_by ?? runId) !== runId;
      if (first) ends.set(send.key, handedBack(send, isElsewhere ? now + SECOND : undefined));
    }
    return ends;
  });
}

async function othersOf({ row, destination }: Routed, channels: Channels): Promise<Other[]> {
  return (await readDestinations(row, channels))
    .filter((other) => areAlternatives(other, destination))
    .map((other) => ({ key: other.key, isEarlier: isFallbackFor(destination, other) }));
}
