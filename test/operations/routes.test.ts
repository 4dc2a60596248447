import { describe, expect, test } from "vitest";
import { createWorld, hang, T0 } from "../support/world.ts";
import { call, cli } from "./callers.ts";

describe("runs by hand", () => {
  test("a tick sends what is due, or names the run that is in its way", async () => {
    const world = await createWorld();
    await world.insert({});
    expect(await call(world, "/v1/ticks", {})).toMatchObject({ http: 200, cron: null, delivered: 1 });

    await world.insert({});
    world.onFetch = hang;
    const running = world.startTick();
    await world.time.until(world.time.sleep(1000));
    const [{ run_id }] = await world.sql("SELECT run_id FROM duebell_leases WHERE name = 'tick'");
    expect(await call(world, "/v1/ticks", {})).toMatchObject({
      http: 409,
      holder: { run_id, acquired_at: new Date(T0).toISOString() },
    });
    expect(await cli(world, ["tick"])).toMatchObject({ code: 5, err: expect.stringContaining(run_id) });
    await world.time.until(running.done);

    world.env.PLAN = "gold";
    expect(await call(world, "/v1/ticks", {})).toMatchObject({ http: 500, detail: expect.stringContaining("PLAN") });
    world.env.SCHEDULER_ENABLED = "false";
    expect(await call(world, "/v1/ticks", {})).toMatchObject({ http: 409, reason: "disabled" });
  });

  test("a job runs whatever its schedule says, one run at a time", async () => {
    let run = ({ count }) => count({ pages: 3 });
    const world = await createWorld({
      options: { jobs: [{ name: "sync", schedule: "0 0 1 1 *", run: (context) => run(context) }] },
    });
    expect(await call(world, "/v1/jobs/sync/runs", {})).toMatchObject({
      http: 200,
      outcome: "ok",
      counters: { pages: 3 },
    });
    expect(await call(world, "/v1/jobs/nope/runs", {})).toMatchObject({ http: 404 });
    expect(await world.sql("SELECT operation, selected, changed FROM duebell_actions")).toEqual([
      { operation: "runJob", selected: '{"name":"sync"}', changed: 1 },
    ]);

    run = () => world.time.sleep(5000).then(() => ({ outcome: "failed", detail: "no luck" }));
    const first = cli(world, ["run", "sync"]);
    await world.time.until(world.time.sleep(1000));
    expect(await call(world, "/v1/jobs/sync/runs", {})).toMatchObject({
      http: 409,
      holder: { run_id: expect.any(String) },
    });
    expect(await first).toMatchObject({ code: 1, out: expect.stringContaining("no luck") });
  });
});
