import { splitIntoDigests } from "../../sends/digest.ts";
import type { DueItem, FreeItem, NewDigest } from "./sql.ts";

/** A group that has an item due, and the most characters that its destinations can take in a message. */
export interface DueGroup extends DueItem {
  textLimit: number;
}

export interface DigestPlan {
  digests: NewDigest[];
  /** The groups that may have items beyond the page. */
  unfinished: DueGroup[];
}

/** Divides a page of free items, which come in the order of their groups, into digests. */
export function planDigests(groups: DueGroup[], page: FreeItem[], hasMore: boolean, nextId: () => string): DigestPlan {
  const lastGroup = hasMore ? page.at(-1)?.digest_group : undefined;
  const byGroup = new Map<string, FreeItem[]>(groups.map(({ digest_group }) => [digest_group, []]));
  for (const item of page) byGroup.get(item.digest_group)?.push(item);

  const digests = groups.flatMap(({ textLimit, ...due }) => {
    const parts = splitIntoDigests(
      (byGroup.get(due.digest_group) ?? []).toSorted((a, b) => a.at - b.at),
      textLimit,
    );
    // The next page may have more items for the last digest.
    if (due.digest_group === lastGroup) parts.pop();
    return parts.map((items): NewDigest => ({ ...due, id: nextId(), items: items.map(({ id, at }) => [id, at]) }));
  });
  return {
    digests,
    unfinished: groups.filter(({ digest_group }) => lastGroup !== undefined && digest_group >= lastGroup),
  };
}
