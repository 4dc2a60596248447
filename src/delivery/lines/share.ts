export interface Claim {
  /** How much it has had already. */
  had: number;
  wants: number;
}

/**
 * Shares out `total` so that, with what they have had, all are as nearly level as can be. Nobody gets more than it
 * wants, and what cannot be shared evenly goes to the first.
 */
export function share(total: number, claims: Claim[]): number[] {
  const partAt = (level: number, { had, wants }: Claim) => Math.max(0, Math.min(wants, level - had));
  const neededFor = (level: number) => claims.reduce((sum, claim) => sum + partAt(level, claim), 0);
  let [level, tooHigh] = [0, Math.max(0, total) + claims.reduce((most, { had }) => Math.max(most, had), 0) + 1];
  while (tooHigh - level > 1) {
    const middle = Math.floor((level + tooHigh) / 2);
    if (neededFor(middle) <= total) level = middle;
    else tooHigh = middle;
  }
  let left = total - neededFor(level);
  return claims.map((claim) => {
    const part = partAt(level, claim);
    return partAt(level + 1, claim) > part && left-- > 0 ? part + 1 : part;
  });
}

/** `Map.groupBy`, which a test queue under Node 20 would lack. */
export function groupBy<Item, Key>(items: Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
