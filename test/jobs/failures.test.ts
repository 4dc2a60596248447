import { describe, expect, test } from "vitest";
import { createWorld, HOUR, hang, hook, MINUTE, SECOND, T0 } from "../support/world.ts";
import { crash, HOURLY, never, stored, withJob } from "./with-job.ts";

describe("failures", () => {
  test("a failed run is retried after each step, and then given up until the next period", async () => {
    const { world, runs } = await withJob({ backoff: "1m,2m", run: () => Promise.reject(new Error("no")) });
    await world.ticks(8);
    expect(runs).toEqual([1, 2, 3].map((attempt) => ({ period: T0, attempt })));
    expect(world.events("job.failed").map((line) => line.retry_at)).toEqual([
      "2090-01-02T09:01:00.000Z",
      "2090-01-02T09:03:00.000Z",
      null,
    ]);
    expect(await stored(world)).toMatchObject({
      outcome: "failed",
      detail: "no",
      due_at: T0 + HOUR,
      last_completed_at: T0 + 3 * MINUTE,
      last_success_at: null,
    });
  });

  test("a changed schedule does not wait for a retry", async () => {
    const { world, periods, definition } = await withJob({ backoff: "30m", run: () => "failed" });
    await world.tick();
    definition.schedule = "every 10m";
    await world.tick();
    expect(periods()).toEqual([T0, T0 + MINUTE]);
  });

  test("degraded is recorded, and not retried", async () => {
    const { world, runs } = await withJob({ run: () => ({ outcome: "degraded", detail: "half" }) });
    await world.ticks(3);
    expect(runs).toHaveLength(1);
    expect(await stored(world)).toMatchObject({ outcome: "degraded", detail: "half", last_success_at: null });
  });

  test("more goes on with the same period, and spends no attempt", async () => {
    const { world, runs } = await withJob({ run: (_, nth) => ({ more: nth < 6 }) });
    await world.ticks(8);
    expect(runs).toEqual(Array(6).fill({ period: T0, attempt: 1 }));
  });

  test("a crashed run is resumed once its lease has run out, a bounded number of times", async () => {
    const { world, runs } = await withJob({ backoff: "1m", run: never });
    await crash(world, T0);
    expect(await stored(world)).toMatchObject({ last_started_at: T0, last_completed_at: null });
    await world.tick(T0 + MINUTE);
    await crash(world, T0 + 2 * MINUTE);
    await world.tick(T0 + 4 * MINUTE);
    expect(runs).toEqual([1, 2].map((attempt) => ({ period: T0, attempt })));
    expect(await stored(world)).toMatchObject({ outcome: "failed", due_at: T0 + HOUR });
  });

  test("a run that was taken over can write nothing", async () => {
    let late;
    const { world } = await withJob({
      async run({ state, holdsLease, fetch, signal }, nth) {
        if (nth > 1) return state.set("by", "second");
        await world.time.sleep(2 * SECOND);
        const tries = await Promise.allSettled([state.set("by", "first"), fetch(hook().url)]);
        late = [...tries.map(({ status }) => status), await holdsLease(), signal.aborted];
      },
    });
    const first = world.startTick();
    await world.time.until(world.time.sleep(SECOND));
    first.freeze();
    await world.tick(T0 + 2 * MINUTE);
    first.thaw();
    await world.time.until(first.done);
    await world.time.until(world.time.sleep(SECOND));
    expect(late).toEqual(["rejected", "rejected", false, true]);
    expect(await world.sql("SELECT value FROM duebell_job_state")).toEqual([{ value: '"second"' }]);
    expect(await stored(world)).toMatchObject({ outcome: "ok" });
  });

  test("jobs that throw or hang stop neither the others nor delivery, and the tick ends in time", async () => {
    const ran = [];
    const jobs = [
      { name: "hangs", schedule: HOURLY, run: never },
      { name: "throws", schedule: HOURLY, run: () => JSON.parse("{") },
      { name: "fine", schedule: HOURLY, run: () => void ran.push("fine") },
    ];
    const world = await createWorld({ options: { jobs } });
    await world.insert({});
    expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 1 });
    expect(world.time.now).toBeLessThanOrEqual(T0 + MINUTE);
    expect(ran).toEqual(["fine"]);
    expect(world.events("job.failed").map(({ job }) => job)).toEqual(["throws", "hangs"]);
  });

  test("a job that outlasts the minute does not keep the next tick from delivering", async () => {
    const { world, runs } = await withJob({ run: never }, { TICK_BUDGET_MS: 200_000 });
    await world.insert({ next_fire_at: T0 + 2 * MINUTE });
    const first = world.startTick();
    await world.time.until(world.time.sleep(2 * MINUTE));
    expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 1 });
    await world.time.until(first.done);
    expect(runs).toHaveLength(1);
  });

  test("a job that found no free lane is still owed, and goes first", async () => {
    const periods = [];
    const hung = ["a", "b", "c"].map((name) => ({ name, schedule: HOURLY, run: never }));
    const last = { name: "last", schedule: HOURLY, run: ({ period }) => void periods.push(period) };
    const world = await createWorld({ options: { jobs: [...hung, last] } });
    await world.tick();
    expect(periods).toEqual([]);
    await world.tick();
    expect(periods).toEqual([T0]);
  });

  test("a request that is never answered does not hold up the job's next", async () => {
    const { world } = await withJob({
      run: ({ fetch }) => Promise.allSettled([fetch(hook("hung").url), fetch(hook("next").url)]),
    });
    world.onFetch = (request) => (request.url.endsWith("hung") ? hang(request) : new Response());
    await world.tick();
    expect(world.fetches.map(({ at }) => at - T0)).toEqual([0, 10 * SECOND]);
  });
});
