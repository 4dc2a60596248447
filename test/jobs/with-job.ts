import { createWorld, SECOND } from "../support/world.ts";

export const HOURLY = "0 * * * *";
export const never = () => new Promise(() => {});

/** A world with one job, `j`, whose runs are listed. */
export async function withJob(job, settings = {}) {
  const runs = [];
  const run = (context) => {
    runs.push({ period: context.period, attempt: context.attempt });
    return job.run?.(context, runs.length);
  };
  const definition = { name: "j", schedule: HOURLY, ...job, run };
  const world = await createWorld({ settings, options: { jobs: [definition] } });
  return { world, runs, definition, periods: () => runs.map(({ period }) => period) };
}

export const stored = async (world, name = "j") =>
  (await world.sql("SELECT * FROM duebell_jobs WHERE name = ?", name))[0];
export const byHand = (world, name = "j") => world.request(`/v1/jobs/${name}/runs`, { method: "POST" });

/** Starts a tick, lets it get as far as it can in a second, and kills it. */
export async function crash(world, at) {
  const tick = world.startTick(at);
  await world.time.until(world.time.sleep(SECOND));
  tick.kill();
}
