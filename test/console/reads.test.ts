import { expect, test } from "vitest";
import { createWorld, MINUTE, T0 } from "../support/world.ts";
import { signIn } from "./visitor.ts";

test("with 100,000 rows and as many records, a page reads only what it needs", async () => {
  const world = await createWorld();
  const numbers = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT ?)";
  const DEAD = 1000;
  await world.sql(
    `${numbers} INSERT INTO notifications (id, title, channels, tag, user_id, parent_id, next_fire_at, dead_at, dead_reason)
     SELECT iif(n % 2, 'n5000@', 'n') || n, 'Hello', '[{}]', 'tag', 'ada', iif(n % 2, 'n5000', NULL), iif(n > ${DEAD}, ${T0} - n, NULL),
       iif(n > ${DEAD}, NULL, ${T0}), iif(n > ${DEAD}, NULL, 'invalid') FROM numbers ORDER BY n <> 5000`,
    100_000,
  );
  await world.sql(
    `${numbers} INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, user_id, outcome, attempted_at)
     SELECT iif(n % 2, 'a-series', 'n' || n), ${T0} - n, '', 'delivered', 'ada', 'delivered', ${T0} - n FROM numbers`,
    100_000,
  );
  await world.sql(
    `${numbers} INSERT INTO duebell_activity SELECT ${T0} - n * ${MINUTE}, 1, 1, 0, 0, 0, 1, 1 FROM numbers`,
    43_200,
  );
  expect(await world.sql("SELECT count(*) AS count FROM notifications")).toEqual([{ count: 100_000 }]);

  const visitor = await signIn(world);
  const usage = { read: 0, written: 0 };
  world.onD1 = async (_, proceed) => {
    const results = await proceed();
    for (const { meta } of results) {
      usage.read += meta.rows_read;
      usage.written += meta.rows_written;
    }
    return results;
  };
  const limits = {
    "": 2500,
    "?range=7d": 23_000,
    "/waiting": 100,
    "/search": 550,
    // A tag's first page counts its rows.
    "/search?q=tag": 102_000,
    "/search?q=tag&after=n9": 2000,
    "/search?q=ada": 3500,
    "/search?q=ada&after=n9": 2500,
    [`/search?q=ada&before_at=${T0 - 90_000}`]: 2500,
    "/search?q=nothing": 100,
    "/notification?id=n5000": 700,
    "/notification?id=a-series": 200,
    [`/notification?id=a-series&before=${T0 - 90_000}`]: 400,
    "/dead-letters": 5 * DEAD + 200,
    "/dead-letters/replay?reason=invalid": 5 * DEAD + 200,
    "/dead-letters/replay?id=n8": 50,
  };
  for (const [path, limit] of Object.entries(limits)) {
    usage.read = 0;
    expect((await visitor.open(`/console${path}`)).status, path).toBe(200);
    expect.soft(usage.read, path).toBeLessThanOrEqual(limit);
  }
  expect(usage.written).toBe(0);
});
