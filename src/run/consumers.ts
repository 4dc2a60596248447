// Asking Queues for more invocations. A message means "run a drain", and holds no row.

import { constant, mapResult, type Operation, together } from "../runtime/database.ts";
import { Lease } from "../runtime/lease.ts";
import { MESSAGES_PER_SEND_BATCH } from "../runtime/limits.ts";
import { describeError } from "../runtime/log.ts";
import type { Run } from "../runtime/run.ts";
import { SECOND } from "../schedule/time.ts";
import { type ChannelOptions, createChannels } from "../sends/channels.ts";
import { CONSUMER_LEASE, countConsumers, fewerConsumersThan } from "../store/consumers.ts";
import { countDue } from "../store/due.ts";
import { countInLines, listOpenProviders } from "../store/lanes.ts";

/**
 * Queues start with one consumer, and add more only when a batch has ended. So a consumer stops after this long and
 * asks for a successor. Much shorter, and starting and stopping would take a large part of its time.
 */
export const CONSUMER_DRAIN_MS = 7 * SECOND;
/** Roughly what one invocation sends in a minute to receivers that take half a second. */
const ROWS_PER_RUN = { paid: 500, free: 25 };

export interface Backlog {
  dueRows: number;
  /** Those that are not held, and that sends are in line for. */
  providers: { lane: string; channel: string }[];
  consumers: number;
}

/** Reads nothing if there is no queue. */
export function readBacklog(run: Run): Operation<Backlog | undefined> {
  if (!run.env.DELIVERY_QUEUE) return constant(undefined);
  const reads = together(
    countDue(run.clock.now(), worthCounting(run)),
    listOpenProviders(worthCounting(run)),
    countConsumers(),
  );
  return mapResult(reads, ([dueRows, providers, consumers]) => ({ dueRows, providers, consumers }));
}

/** Asks for a consumer for each run's worth of rows beyond the tick's own, less those that are running. */
export async function askForHelpWithBacklog(
  run: Run,
  backlog: Backlog | undefined,
  options: ChannelOptions,
): Promise<void> {
  if (!backlog) return;
  const channels = createChannels(run, options);
  // One run at a time works a paced lane, so more consumers would not shorten its line.
  const unpaced = backlog.providers.filter(
    ({ lane, channel }) => channels.has(channel) && !channels.get(channel)?.describeLane(lane).spacingMs,
  );
  const rows =
    backlog.dueRows +
    (await run.db.run(
      countInLines(
        unpaced.map(({ lane }) => lane),
        worthCounting(run),
      ),
    ));
  const wanted = Math.min(Math.ceil(rows / rowsPerRun(run)) - 1, run.settings.maxConsumers);
  await askForConsumers(run, wanted - backlog.consumers);
}

/** A message that cannot be sent costs only time: the rows stay where they are. */
export async function askForConsumers({ env, clock, log, errors }: Run, consumers: number): Promise<void> {
  // The time is there only so that a future tick can be played.
  const message = { body: { duebell: "drain", asked_at: clock.now() } };
  try {
    for (let left = consumers; left > 0; left -= MESSAGES_PER_SEND_BATCH) {
      await env.DELIVERY_QUEUE?.sendBatch(Array(Math.min(left, MESSAGES_PER_SEND_BATCH)).fill(message));
    }
  } catch (error) {
    await errors.tell(error, "tick");
    log.write("doorbell.failed", { reason: describeError(error) });
  }
}

export function isAskForConsumer({ body }: Message): boolean {
  return (body as { duebell?: unknown } | null)?.duebell === "drain";
}

export function askedAt(messages: readonly Message[]): number {
  const times = messages.map(({ body }) => (body as { asked_at?: unknown } | null)?.asked_at);
  return Math.max(Date.now(), ...times.filter((time): time is number => Number.isSafeInteger(time)));
}

/** Each consumer asks for its successor and each tick for more, so the cap is kept here, where they start. */
export function consumerLease(run: Run) {
  const lease = new Lease(run, `${CONSUMER_LEASE}${run.id}`);
  return { lease, acquiring: lease.acquire(fewerConsumersThan(run.settings.maxConsumers)) };
}

function rowsPerRun({ settings }: Run): number {
  return Math.min(settings.tickLimit, ROWS_PER_RUN[settings.plan]);
}

function worthCounting(run: Run): number {
  return rowsPerRun(run) * (run.settings.maxConsumers + 1);
}
