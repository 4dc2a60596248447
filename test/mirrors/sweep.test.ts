import { describe, expect, test } from "vitest";
import { sweep } from "../../src/mirrors/index.ts";
import { createWorld, hang, SECOND } from "../support/world.ts";
import { range } from "./helpers.ts";

describe("sweep", () => {
  const IDS = [..."abcdef"];

  async function withSweep(options, settings = {}) {
    const polled = [];
    async function run(context) {
      const poll = (id, signal) => polled.push(id) && options.poll?.(id, { ...context, signal });
      await sweep(context, { ids: IDS, ...options, poll });
    }
    const world = await createWorld({ settings, options: { jobs: [{ name: "m", schedule: "every 1m", run }] } });
    const counters = () => world.events("job.completed").find(({ job }) => job === "m").counters;
    return { world, counters, polled: () => polled.join("") };
  }

  test.each([
    ["fails", () => Promise.reject(new Error("no"))],
    ["hangs", hang],
  ])("an item that always %s starves nobody", async (_, fault) => {
    const { world, polled, counters } = await withSweep({ maxCalls: 2, poll: (id, call) => id === "a" && fault(call) });
    await world.ticks(4);
    expect(polled()).toBe("abcdefab");
    expect(counters()).toMatchObject({
      sweep_polled: 1,
      sweep_polls_failed: 1,
      sweep_remaining: 4,
      sweep_truncated: 1,
    });
  });

  test("a page stamps its items only if it succeeds", async () => {
    const page = (cursor) => (cursor ? Promise.reject(new Error("no")) : { ids: ["a", "b", "stranger"], next: "2" });
    const { world, polled, counters } = await withSweep({ page });
    await world.tick();
    expect(polled()).toBe("cdef");
    expect(counters()).toMatchObject({ sweep_pages: 1, sweep_pages_failed: 1, sweep_paged: 2, sweep_truncated: 0 });
  });

  test("a new item goes before the oldest, and endless pages leave room for both", async () => {
    const ids = [...IDS];
    const { world, polled } = await withSweep({ ids, maxCalls: 8, page: () => ({ ids: [], next: "on" }) });
    await world.tick();
    ids.push("z");
    await world.tick();
    expect(polled()).toBe("abcdefza");
  });

  test("nothing starts after the deadline", async () => {
    const { world, polled } = await withSweep({ deadlineMs: 2500, poll: () => world.time.sleep(SECOND) });
    await world.tick();
    expect(polled()).toBe("abc");
  });

  test("its stamps are stored even when it spends the whole budget", async () => {
    const ids = range(70).map((id) => `${id},`);
    const poll = (id, { fetch }) => fetch(`https://api.example.com/${id}`);
    const { world, polled } = await withSweep({ ids, poll }, { PLAN: "free" });
    await world.ticks(7);
    expect(polled().startsWith(ids.join(""))).toBe(true);
    expect(world.events("job.failed")).toEqual([]);
  });
});
