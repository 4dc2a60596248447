import { InvalidInput } from "../input/invalid-input.ts";
import type { JobContext } from "../jobs/job.ts";
import { byteLength } from "../notification/json.ts";
import { withTimeout } from "../runtime/clock.ts";
import type { Env } from "../runtime/env.ts";
import { readSettings } from "../runtime/settings.ts";

/** For `sweep`. */
export interface SweepOptions {
  /** Every item that should be kept fresh. */
  ids: readonly string[];
  /**
   * Reads and stores one page of the upstream. Gives the items it covered, and the next page's cursor if there is one.
   */
  page?(cursor: string | undefined, signal: AbortSignal): SweptPage | Promise<SweptPage>;
  /** Reads and stores one item that no page covered. */
  poll(id: string, signal: AbortSignal): unknown;
  /** 10 by default. */
  maxPages?: number;
  /** Pages and polls together; 100 by default. */
  maxCalls?: number;
  /** Nothing starts after this long. By default, the time that the job has left. */
  deadlineMs?: number;
  /** Tells one job's sweeps apart, in its state and its counters. `sweep` by default. */
  name?: string;
}

interface SweptPage {
  /** The items that it covered. */
  ids: readonly string[];
  /** The cursor of the next page, if there is one. */
  next?: string | null;
}

/** What a sweep got done. */
export interface SweepResult {
  /** Pages that were read. */
  pages: number;
  /** Pages whose reading threw. */
  pages_failed: number;
  /** Items that pages covered. */
  paged: number;
  /** Items that were read one by one. */
  polled: number;
  /** Items whose reading threw. */
  polls_failed: number;
  /** Items that were not tried. They come first next time. */
  remaining: number;
  /** A limit stopped it before it had finished. */
  truncated: boolean;
}

/** What one value of a job's state can hold, less a margin. */
const MAX_IDS_BYTES = 990_000;

/** Reads as much of an upstream as the budget allows: pages first, then single items, longest unread first. */
export async function sweep(context: JobContext<object>, options: SweepOptions): Promise<SweepResult> {
  const { name = "sweep", page, poll, maxPages = 10 } = options;
  const untried = new Set(checkIds(options.ids));
  // A stamp is a place in this set, which keeps its order: the item that was stamped longest ago is first.
  const stamps = new Set((await context.state.get<string[]>(`sweep:${name}`))?.filter((id) => untried.has(id)));
  const stamp = (id: string) => {
    if (!untried.delete(id)) return;
    stamps.delete(id);
    stamps.add(id);
  };
  const counts = { pages: 0, pages_failed: 0, paged: 0, polled: 0, polls_failed: 0 };
  const release = context.budget.reserve(1);
  const { allows, call } = limits(context, options);

  // Pages get half of each limit, so that the tail moves however long the upstream is.
  let cursor: string | undefined;
  while (page && untried.size > 0 && counts.pages < maxPages && allows(1 / 2)) {
    const read = await call((signal) => page(cursor, signal));
    const before = untried.size;
    for (const id of read?.value.ids ?? []) stamp(id);
    counts.paged += before - untried.size;
    counts[read ? "pages" : "pages_failed"] += 1;
    cursor = read?.value.next ?? undefined;
    if (!cursor) break;
  }

  const neverPolled = [...untried].filter((id) => !stamps.has(id));
  for (const id of [...neverPolled, ...[...stamps].filter((id) => untried.has(id))]) {
    if (!allows(1)) break;
    // A failure is stamped too, or the item would stay first in line and starve the rest.
    stamp(id);
    counts[(await call((signal) => poll(id, signal))) ? "polled" : "polls_failed"] += 1;
  }

  release();
  await context.state.set(`sweep:${name}`, [...stamps]);
  const result = { ...counts, remaining: untried.size, truncated: untried.size > 0 };
  context.count(Object.fromEntries(Object.entries(result).map(([key, value]) => [`${name}_${key}`, Number(value)])));
  return result;
}

function limits(
  { budget, now, env, signal }: JobContext<object>,
  { maxCalls = 100, deadlineMs = Infinity }: SweepOptions,
) {
  const { channelTimeoutMs } = readSettings(env as Env);
  const startedAt = now();
  const ms = Math.min(deadlineMs, budget.remainingMs);
  const budgetAtStart = budget.remainingCalls;
  let calls = 0;
  return {
    /** Whether less than this share of each limit is used. */
    allows: (share: number) =>
      !signal.aborted &&
      calls < maxCalls * share &&
      now() - startedAt < ms * share &&
      budget.remainingCalls > budgetAtStart * (1 - share),

    /** Undefined if the work fails. It is cut off while there is still time to store the stamps. */
    async call<Value>(work: (signal: AbortSignal) => Value | Promise<Value>): Promise<{ value: Value } | undefined> {
      calls += 1;
      const timeoutMs = Math.min(channelTimeoutMs, budget.remainingMs + channelTimeoutMs / 4);
      return withTimeout(timeoutMs, work).then(
        (value) => ({ value }),
        () => undefined,
      );
    },
  };
}

function checkIds(ids: readonly string[]): readonly string[] {
  if (!Array.isArray(ids) || !ids.every((id) => typeof id === "string")) {
    throw new InvalidInput("ids", "must be an array of strings");
  }
  if (byteLength(JSON.stringify(ids)) > MAX_IDS_BYTES) {
    throw new InvalidInput("ids", "come to about 1 MB or more; split them among sweeps with different names");
  }
  return ids;
}
