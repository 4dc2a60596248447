import { Logger, makeWorkerUtils, run } from "graphile-worker";
import { PgBoss } from "pg-boss";
import { CONNECTIONS } from "../worker/protocol.ts";

const QUEUE = "webhooks";

type Stop = () => Promise<void>;
type StartWorkers = (send: (id: string) => Promise<void>) => Promise<Stop>;

/** Enqueues a job for each id. Only what happens from `StartWorkers` on is timed. */
export type Peer = (connectionString: string, ids: string[]) => Promise<StartWorkers>;

/** With its default of one job a poll it would mostly sleep, so it fetches batches and polls again at once. */
export const pgBoss: Peer = async (connectionString, ids) => {
  const boss = await new PgBoss(connectionString).start();
  await boss.createQueue(QUEUE);
  await boss.insert(
    QUEUE,
    ids.map((id) => ({ data: { id } })),
  );
  return async (send) => {
    const options = { localConcurrency: CONNECTIONS, batchSize: 50, burstWhenBatchFull: true };
    await boss.work<{ id: string }>(QUEUE, options, async (jobs) => {
      for (const { data } of jobs) await send(data.id);
    });
    return () => boss.stop();
  };
};

export const graphileWorker: Peer = async (connectionString, ids) => {
  const options = { connectionString, logger: new Logger(() => () => undefined) };
  const utils = await makeWorkerUtils(options);
  await utils.migrate();
  await utils.addJobs(ids.map((id) => ({ identifier: QUEUE, payload: { id } })));
  await utils.release();
  return async (send) => {
    const runner = await run({
      ...options,
      concurrency: CONNECTIONS,
      noHandleSignals: true,
      taskList: { [QUEUE]: (payload) => send((payload as { id: string }).id) },
    });
    return () => runner.stop();
  };
};
