import { addressOfEntry, type KnownChannels } from "../notification/address.ts";
import { mapResult, type Operation } from "../runtime/database.ts";
import { readEarlierDeliveries } from "../store/notifications/read.ts";
import { hasAddress } from "./check-channels.ts";
import type { NewRow } from "./to-values.ts";

/** The ids of those rows that every destination has had already, and that a tick will therefore drop unsent. */
export function findRepeats(rows: NewRow["values"][], known: KnownChannels): Operation<Set<string>> {
  return mapResult(readEarlierDeliveries(rows.map(({ id }) => id)), (markers) => {
    const isRepeat = ({ id, channels = "[]" }: NewRow["values"]) => {
      const own = markers.filter((marker) => marker.id === id);
      const hasHadIt = (entry: { fallback?: unknown }) => {
        const { type } = addressOfEntry(entry, known);
        return entry.fallback || own.some((one) => one.channel === type && hasAddress(entry, one.destination, known));
      };
      return own.length > 0 && JSON.parse(channels).every(hasHadIt);
    };
    return new Set(rows.filter(isRepeat).map(({ id }) => id));
  });
}
