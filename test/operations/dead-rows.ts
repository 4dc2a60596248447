import { hook, T0 } from "../support/world.ts";

/** Inserts dead letters as the queue leaves them, far faster than failing that many sends would. */
export function bury(world, count, { prefix = "d", code = "timeout", deadAt = T0 - 1000, tag = null } = {}) {
  return world.sql(
    `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
     INSERT INTO notifications (id, title, channels, tag, next_fire_at, occurrence_at, dead_at, dead_reason, error_code, error_count)
     SELECT ?2 || i, 'Hello', ?3, ?4, NULL, ?5, ?5 - i / 7, 'exhausted', ?6, 4 FROM n`,
    count,
    prefix,
    JSON.stringify([hook()]),
    tag,
    deadAt,
    code,
  );
}

/** What `work` costs in D1. */
export async function cost(world, work) {
  const usage = { calls: 0, read: 0, written: 0 };
  const before = world.onD1;
  world.onD1 = async (_, proceed) => {
    const results = await proceed();
    usage.calls += 1;
    for (const { meta } of [results].flat()) {
      usage.read += meta.rows_read;
      usage.written += meta.rows_written;
    }
    return results;
  };
  const result = await work();
  world.onD1 = before;
  return { ...usage, result };
}
