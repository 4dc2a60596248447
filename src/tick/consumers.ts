import { describeError } from "../runtime/log.ts";
import type { Run } from "../runtime/run.ts";

const MAX_CONSUMERS = 20;
/** Roughly what one invocation sends in a tick to receivers that take half a second. */
const ROWS_PER_RUN = { paid: 500, free: 25 };

/** A queue message means "run drain", and holds no row. It carries the time only so that a future tick can be played. */
export interface Doorbell {
  rung_at: number;
}

function rowsPerRun({ settings }: Run): number {
  return Math.min(settings.tickLimit, ROWS_PER_RUN[settings.plan]);
}

/** How far it is worth counting due rows. */
export function backlogWorthCounting(run: Run): number {
  return run.env.DELIVERY_QUEUE ? rowsPerRun(run) * (MAX_CONSUMERS + 1) : 0;
}

export function consumersFor(dueRows: number, run: Run): number {
  return Math.max(0, Math.ceil(dueRows / rowsPerRun(run)) - 1);
}

/** A doorbell that fails to ring costs only time: the rows stay due. */
export async function ring({ env, clock, log }: Run, consumers: number): Promise<void> {
  if (!env.DELIVERY_QUEUE || consumers === 0) return;
  const body: Doorbell = { rung_at: clock.now() };
  try {
    await env.DELIVERY_QUEUE.sendBatch(Array.from({ length: consumers }, () => ({ body })));
  } catch (error) {
    log.write("doorbell.failed", { reason: describeError(error) });
  }
}

export function rungAt(messages: readonly Message[]): number {
  const times = messages.map(({ body }) => (body as Partial<Doorbell> | null)?.rung_at);
  return Math.max(Date.now(), ...times.filter((time): time is number => Number.isSafeInteger(time)));
}
