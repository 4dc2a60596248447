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

/**
 * Shares out `total` among groups, and then each group's part among its members. `hadBy` says what a group has had, if
 * that is more than its members have.
 */
export function shareInGroups<Member>(
  total: number,
  groups: Member[][],
  claimOf: (member: Member) => Claim,
  hadBy: (group: Member[]) => number = () => 0,
): [Member, number][] {
  const claims = groups.map((group) => group.map(claimOf));
  const ofGroups = groups.map((group, index) => {
    const { had, wants } = sumOf(claims[index] ?? []);
    return { had: Math.max(had, hadBy(group)), wants };
  });
  return share(total, ofGroups).flatMap((part, index) =>
    share(part, claims[index] ?? []).map((each, place): [Member, number] => [groups[index]?.[place] as Member, each]),
  );
}

export function sumOf(claims: Claim[]): Claim {
  return claims.reduce((sum, { had, wants }) => ({ had: sum.had + had, wants: sum.wants + wants }), {
    had: 0,
    wants: 0,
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
