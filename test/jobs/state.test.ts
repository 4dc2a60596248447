import { describe, expect, test } from "vitest";
import { HOUR, MINUTE, T0 } from "../support/world.ts";
import { crash, never, stored, withJob } from "./with-job.ts";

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
