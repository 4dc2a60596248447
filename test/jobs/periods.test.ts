import { describe, expect, test } from "vitest";
import { checkJobs } from "../../src/jobs/check-jobs.ts";
import { DAY, HOUR, MINUTE, SECOND, T0 } from "../support/world.ts";
import { byHand, HOURLY, stored, withJob } from "./with-job.ts";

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
