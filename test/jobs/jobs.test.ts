import { describe, expect, test } from "vitest";
import { checkJobs } from "../../src/jobs/check-jobs.ts";
import { serveJobs } from "../../src/jobs/serve-jobs.ts";
import { createWorld, DAY, HOUR, hang, hook, MINUTE, SECOND, T0 } from "../support/world.ts";

const HOURLY = "0 * * * *";
const never = () => new Promise(() => {});

/** A world with one job, `j`, whose runs are listed. */
async function withJob(job, settings = {}) {
  const runs = [];
  const run = (context) => {
    runs.push({ period: context.period, attempt: context.attempt });
    return job.run?.(context, runs.length);
  };
  const definition = { name: "j", schedule: HOURLY, ...job, run };
  const world = await createWorld({ settings, options: { jobs: [definition] } });
  return { world, runs, definition, periods: () => runs.map(({ period }) => period) };
}

const stored = async (world, name = "j") => (await world.sql("SELECT * FROM duebell_jobs WHERE name = ?", name))[0];
const byHand = (world, name = "j") => world.request(`/v1/jobs/${name}/runs`, { method: "POST" });

/** Starts a tick, lets it get as far as it can in a second, and kills it. */
async function crash(world, at) {
  const tick = world.startTick(at);
  await world.time.until(world.time.sleep(SECOND));
  tick.kill();
}

describe("periods", () => {
  test("a job runs once a period, however often ticks come and from whichever trigger", async () => {
    const { world, periods } = await withJob({});
    await world.time.until(Promise.all([world.startTick(T0).done, world.startTick(T0, "*/5 * * * *").done]));
    await world.ticks(2);
    await world.tick(T0 + HOUR, "*/5 * * * *");
    expect(periods()).toEqual([T0, T0 + HOUR]);
    expect(await stored(world)).toMatchObject({ outcome: "ok", due_at: T0 + 2 * HOUR, last_success_at: T0 + HOUR });
  });

  test("missed periods run once, as the latest, and the log says so", async () => {
    const { world, periods } = await withJob({});
    await world.tick();
    await world.tick(T0 + 3 * HOUR + 7 * MINUTE);
    await world.tick();
    expect(periods()).toEqual([T0, T0 + 3 * HOUR]);
    expect(world.events("job.periods_collapsed")).toContainEqual(
      expect.objectContaining({ job: "j", period: "2090-01-02T10:00:00.000Z", until: "2090-01-02T12:00:00.000Z" }),
    );
  });

  test("a tick that starts late goes by its scheduled time", async () => {
    const { world, periods } = await withJob({ schedule: "every 1m", window: "08:00-09:00" });
    world.time.jumpTo(T0 + 90 * SECOND);
    await world.tick(T0);
    expect(periods()).toEqual([T0]);
  });

  test.each([
    ["0 9 * * *", "America/New_York", "2090-01-02T14:00:00Z"],
    ["FREQ=DAILY;BYHOUR=12", "Europe/Berlin", "2090-01-02T11:00:00Z"],
    ["FREQ=WEEKLY;BYDAY=MO", "UTC", "2090-01-09T00:00:00Z"],
    ["FREQ=DAILY;UNTIL=20800101T000000Z", "UTC", null],
  ])("%s in %s, first seen at 09:07, is due at %s", async (schedule, timezone, due) => {
    const { world, runs } = await withJob({ schedule, timezone });
    await world.tick(T0 + 7 * MINUTE);
    expect(runs).toEqual([]);
    expect((await stored(world)).due_at).toBe(due && Date.parse(due));
  });

  test("COUNT counts from the first tick", async () => {
    const { world, periods } = await withJob({ schedule: "FREQ=HOURLY;COUNT=2" });
    for (const hours of [0, 1, 2]) await world.tick(T0 + hours * HOUR);
    expect(periods()).toEqual([T0, T0 + HOUR]);
  });

  test("outside its window a job waits, and is not overdue", async () => {
    const { world, periods } = await withJob({ schedule: "every 30m", window: "09:00-09:30" });
    for (const minutes of [0, 30, 60, 90]) await world.tick(T0 + minutes * MINUTE);
    expect((await stored(world)).due_at).toBe(T0 + DAY);
    await world.tick(T0 + DAY);
    expect(periods()).toEqual([T0, T0 + 30 * MINUTE, T0 + DAY]);
  });

  test("a changed schedule starts at the tick that sees it", async () => {
    const { world, periods, definition } = await withJob({});
    await world.tick();
    definition.schedule = "every 10m";
    for (const minutes of [3, 10, 13]) await world.tick(T0 + minutes * MINUTE);
    expect(periods()).toEqual([T0, T0 + 3 * MINUTE, T0 + 13 * MINUTE]);
  });

  test.each([
    [{ schedule: "daily at nine" }, 'jobs["j"].schedule'],
    [{ schedule: "0 0 30 2 *" }, "never occurs"],
    [{ timezone: "EST" }, 'jobs["j"].timezone'],
    [{ window: "9-5" }, 'jobs["j"].window'],
    [{ name: "a b" }, "letters, digits"],
    [{ name: "other" }, "two jobs"],
    [{ service: "JOBS" }, "either"],
  ])("%o is refused", (fault, message) => {
    const job = { name: "j", schedule: HOURLY, run() {} };
    const jobs = [
      { ...job, name: "other" },
      { ...job, ...fault },
    ];
    expect(() => checkJobs(jobs)).toThrow(message);
  });
});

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

describe("once and state", () => {
  test.each([
    ["at-least-once", 2],
    ["at-most-once", 1],
  ])("an effect that is %s and crashes is performed %i times", async (guarantee, times) => {
    const effects = [];
    const { world } = await withJob({
      async run({ once }, nth) {
        await once("before", () => effects.push("before"), { guarantee });
        await once("during", () => effects.push("during") && nth === 1 && never(), { guarantee });
      },
    });
    await crash(world, T0);
    await world.tick(T0 + 2 * MINUTE);
    expect(effects).toEqual(["before", ...Array(times).fill("during")]);
    expect(await stored(world)).toMatchObject({ outcome: "ok" });
  });

  test("a key belongs to its period, unless its scope is the job", async () => {
    const effects = [];
    const { world } = await withJob({
      async run({ once }) {
        await Promise.all([1, 2].map(() => once("k", () => effects.push("period"))));
        await once("k", () => effects.push("job"), { scope: "job" });
      },
    });
    await world.tick();
    await world.tick(T0 + HOUR);
    expect(effects).toEqual(["period", "job", "period"]);
  });

  test("state lasts from run to run, until it expires or is deleted", async () => {
    const seen = [];
    const { world } = await withJob({
      async run({ state }, nth) {
        if (nth === 1) {
          await state.set("kept", { text: "'; --" });
          await state.set("brief", 1, { keepMs: MINUTE });
          await state.set("gone", 1);
          await state.delete("gone");
        } else for (const key of ["kept", "brief", "gone"]) seen.push(await state.get(key));
      },
    });
    await world.tick();
    await world.tick(T0 + HOUR);
    expect(seen).toEqual([{ text: "'; --" }, undefined, undefined]);
  });

  test("on the Free plan a long job is spread over ticks, repeats nothing, and leaves room to deliver", async () => {
    const { world } = await withJob(
      {
        async run({ once, fetch }) {
          for (let user = 0; user < 30; user++) await once(`u${user}`, () => fetch(`https://api.example.com/${user}`));
        },
      },
      { PLAN: "free" },
    );
    await world.insertMany(60, () => ({}));
    const first = await world.tick();
    expect(first.delivered).toBeGreaterThanOrEqual(20);
    expect(first.d1_queries + world.fetches.length).toBeLessThanOrEqual(50);
    await world.ticks(7);
    const urls = world.fetches.map(({ url }) => url).filter((url) => url.includes("api."));
    expect(urls).toEqual(Array.from({ length: 30 }, (_, user) => `https://api.example.com/${user}`));
    expect(world.events("job.failed")).toEqual([]);
    expect(await stored(world)).toMatchObject({ outcome: "ok", due_at: T0 + HOUR });
  });

  test.each(["at-least-once", "at-most-once"])(
    "%s effects begun together, past the budget, each happen once",
    async (guarantee) => {
      const urls = Array.from({ length: 60 }, (_, user) => `https://api.example.com/${user}`);
      const run = ({ once, fetch }) => Promise.all(urls.map((url) => once(url, () => fetch(url), { guarantee })));
      const { world } = await withJob({ run }, { PLAN: "free" });
      await world.ticks(5);
      expect(world.fetches.map(({ url }) => url)).toEqual(urls);
      expect(world.events("job.failed")).toEqual([]);
    },
  );

  test("a job that spends the budget and remembers nothing has failed", async () => {
    const spend = async ({ fetch }) => {
      for (;;) await fetch("https://api.example.com/");
    };
    const { world } = await withJob({ run: spend }, { PLAN: "free" });
    const { d1_queries } = await world.tick();
    expect(d1_queries + world.fetches.length).toBeLessThanOrEqual(50);
    expect(await stored(world)).toMatchObject({ outcome: "failed", detail: expect.stringContaining("no calls left") });
  });
});

describe("by hand", () => {
  test("a second run is refused with the holder, and a later one repeats no effect", async () => {
    let effects = 0;
    const { world, periods } = await withJob({
      run: ({ once }) => once("k", () => world.time.sleep(SECOND).then(() => effects++)),
    });
    const answers = await Promise.all([byHand(world), byHand(world)]);
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
    expect((await answers.find(({ status }) => status === 409).json()).holder.run_id).toBeTruthy();
    await world.tick();
    await byHand(world);
    expect(periods()).toEqual([T0, T0]);
    expect(effects).toBe(1);
  });

  test("it leaves the schedule alone", async () => {
    const { world, periods } = await withJob({ schedule: "30 9 * * *" });
    await byHand(world);
    await world.tick(T0 + 30 * MINUTE);
    expect(periods()).toEqual([T0, T0 + 30 * MINUTE]);
  });
});

describe("in another Worker", () => {
  const remote = () => createWorld({ options: { jobs: [{ name: "j", schedule: HOURLY, service: "JOBS" }] } });

  test("the handler gets a full context, and its outcome is recorded here", async () => {
    const world = await remote();
    const other = serveJobs({
      async j({ once, client, period, count }) {
        await once("k", () => client.schedule({ title: "Hi", channels: [hook()], next_fire_at: period + DAY }));
        count({ queued: 1 });
        return "degraded";
      },
    });
    const requests = [];
    world.env.JOBS = {
      fetch(url, init) {
        requests.push(() => other.fetch(new Request(url, { method: "POST", body: init.body }), world.env));
        return requests.at(-1)();
      },
    };
    await Promise.all([world.tick(), byHand(world)]);
    expect(await world.rows()).toMatchObject([{ next_fire_at: T0 + DAY }]);
    expect(world.events("job.completed")).toContainEqual(
      expect.objectContaining({ job: "j", outcome: "degraded", counters: { queued: 1 } }),
    );
    // Once the lease is released, the same request runs nothing.
    expect((await requests[0]()).status).toBe(409);
  });

  test.each([
    ["no binding", undefined, "no such service binding"],
    ["an answer with no outcome", { fetch: async () => Response.json({ ok: true }) }, "HTTP 200 with no outcome"],
    ["no answer", { fetch: never }, "no answer within"],
  ])("%s is a failed dispatch, which is retried", async (_, binding, reason) => {
    const world = await remote();
    world.env.JOBS = binding;
    await world.tick();
    expect(await stored(world)).toMatchObject({
      outcome: "failed",
      detail: expect.stringContaining(reason),
      due_at: T0 + MINUTE,
    });
  });
});
