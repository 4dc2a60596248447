import { describe, expect, test } from "vitest";
import { bury, cost } from "../operations/dead-rows.ts";
import { createWorld, hook, status, T0 } from "../support/world.ts";
import { listen } from "./helpers.ts";

describe("metrics", () => {
  test("count what happened, in Prometheus' format", async () => {
    const world = await createWorld({ options: { jobs: [{ name: "sync", schedule: "* * * * *", run() {} }] } });
    listen(world, ({ url }) => (url.endsWith("gone") ? status(410) : undefined));
    await world.insert({ next_fire_at: T0 - 1500 }, { channels: [hook("gone")] });
    await world.tick();

    const response = await world.request("/metrics");
    const lines = (await response.text()).trimEnd().split("\n");
    expect(response.headers.get("content-type")).toContain("text/plain; version=0.0.4");
    for (const line of lines)
      expect(line).toMatch(/^(# (HELP|TYPE) duebell_\w+ .+|duebell_\w+(\{\w+="[^"]+"\})? [\d.]+)$/);
    expect(lines).toEqual(
      expect.arrayContaining([
        'duebell_health{status="ok"} 1',
        'duebell_health{status="stalled"} 0',
        'duebell_sends_total{outcome="delivered"} 1',
        'duebell_sends_total{outcome="failed"} 1',
        "duebell_dead_letters 1",
        "duebell_lateness_seconds_total 1.5",
        'duebell_job_healthy{name="sync"} 1',
      ]),
    );
  });

  test("they and health write nothing, and read no more as the tables grow", async () => {
    const world = await createWorld();
    await world.ticks(20);
    const costs = [];
    for (const count of [1500, 6000]) {
      await bury(world, count, { prefix: `d${count}-` });
      await world.insertMany(count, () => ({}));
      const lanes = JSON.stringify(Array.from({ length: count }, (_, index) => `webhook:h${count}-${index}`));
      await world.sql(
        "INSERT INTO held_destinations (lane, held_since, not_before) SELECT value, 1, 0 FROM json_each(?)",
        lanes,
      );
      for (const path of ["/metrics", "/health"]) costs.push(await cost(world, () => world.request(path)));
    }
    const reads = costs.map(({ read }) => read);
    expect(reads.slice(2)).toEqual(reads.slice(0, 2));
    expect(Math.max(...reads)).toBeLessThan(3200);
    expect(costs.map(({ written }) => written)).toEqual([0, 0, 0, 0]);
    expect((await costs[3].result.json()).counts).toEqual({ due: 1000, waiting: 0, dead_letters: 1000, holds: 1000 });
  });
});
