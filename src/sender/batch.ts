// Divides the sends that have been claimed on a lane into requests.

import { groupBy } from "../notification/group-by.ts";
import type { Destination, Route } from "../sends/destinations.ts";
import type { Binding } from "./open-request.ts";
import type { ClaimedSend } from "./sql/claims.ts";

/** This bounds the memory that a request takes. */
const MAX_BATCH_BYTES = 1_500_000;

/** A claimed send, with its destination as its channel has read it. */
export interface Routed extends ClaimedSend {
  destination: Destination;
  route: Route;
  /** On a fallback, the destinations that it stands in for. */
  replaced: Route[];
  binding: Binding | undefined;
}

export type Batch = [Routed, ...Routed[]];

/** `sends` are in the order of their line, and so are the batches. */
export function formBatches(sends: Routed[], batchSize: number): Batch[] {
  const isBound = ({ binding }: Routed) => binding !== undefined && !binding.whyNot;
  const bound = groupBy(sends.filter(isBound), ({ binding }) => binding?.request.key);
  const batches: Batch[] = [];
  let filling: { batch: Batch; bytes: number } | undefined;
  for (const send of sends) {
    const members = isBound(send) ? bound.get(send.binding?.request.key) : undefined;
    if (members) {
      if (members[0] === send) batches.push(inFirstOrder(members));
    } else if (goesAlone(send)) batches.push([send]);
    else if (filling && filling.batch.length < batchSize && filling.bytes + send.bytes <= MAX_BATCH_BYTES) {
      filling.batch.push(send);
      filling.bytes += send.bytes;
    } else {
      filling = { batch: [send], bytes: send.bytes };
      batches.push(filling.batch);
    }
  }
  return batches;
}

/** A send that has failed before goes alone, so that it cannot fail a batch again. */
function goesAlone({ tries, binding, route: { channel, entry } }: Routed): boolean {
  return tries > 0 || binding !== undefined || channel.goesAlone?.(entry) === true;
}

/** With nothing changed, the repeat is then the same body, and the provider answers it as it did the first. */
function inFirstOrder(members: Batch): Batch {
  const order = Object.keys(members[0].binding?.request.members ?? {});
  return members.toSorted((a, b) => order.indexOf(a.key) - order.indexOf(b.key)) as Batch;
}
