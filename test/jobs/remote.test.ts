import { describe, expect, test } from "vitest";
import { serveJobs } from "../../src/jobs/serve-jobs.ts";
import { PLACEMENT } from "../support/database.ts";
import { createWorld, DAY, hook, MINUTE, T0 } from "../support/world.ts";
import { byHand, HOURLY, never, stored } from "./with-job.ts";

describe("in another Worker", () => {
  const remote = () => createWorld({ options: { jobs: [{ name: "j", schedule: HOURLY, service: "JOBS" }] } });

  test("the handler gets a full context, and its outcome is recorded here", async () => {
    const world = await remote();
    const other = serveJobs(
      {
        async j({ once, client, period, count }) {
          await once("k", () => client.schedule({ title: "Hi", channels: [hook()], next_fire_at: period + DAY }));
          count({ queued: 1 });
          return "degraded";
        },
      },
      PLACEMENT,
    );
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
