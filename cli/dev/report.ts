import { setTimeout as sleep } from "node:timers/promises";
import type { Query } from "./local-worker.ts";
import { clock, messageOf, printEvent } from "./output.ts";

interface Attempt {
  notification_id: string;
  channel: string;
  destination: string;
  outcome: string;
  error_code: string | null;
}

interface Backoff {
  id: string;
  next_fire_at: number;
}

interface DeadLetter {
  notification_id: string;
  reason: string;
  last_error: string | null;
}

const POLL_MS = 1000;
/** Records are dated by their tick's clock and written a little later, so "since the last poll" would miss some. */
const RECENTLY = "(unixepoch() - 300) * 1000";

// Each query selects enough columns to tell one event from the next, beyond those that are printed.
const ATTEMPTS = `SELECT notification_id, channel, destination, outcome, error_code, delivery_key, attempted_at
  FROM delivery_log WHERE attempted_at > ${RECENTLY} AND channel <> 'duebell.outcomes'
    AND outcome NOT IN ('deferred', 'cancelled') ORDER BY attempted_at`;
const BACKOFFS = `SELECT id, error_count, next_fire_at
  FROM notifications WHERE error_count > 0 AND next_fire_at > unixepoch() * 1000`;
const DEAD_LETTERS = `SELECT id, notification_id, reason, last_error, dead_at
  FROM dead_letters WHERE dead_at > ${RECENTLY} ORDER BY dead_at`;

/**
 * From now on, prints each attempt, backoff and dead letter. It reads the database rather than the inbox, so it also
 * sees real providers, and ticks that were started from the console or the API.
 */
export async function reportProgress(query: Query): Promise<void> {
  const feeds = [
    await follow(query, ATTEMPTS, printAttempt),
    await follow(query, BACKOFFS, printBackoff),
    await follow(query, DEAD_LETTERS, printDeadLetter),
  ];
  void pollForever(feeds);
}

/** Returns a function that prints the rows that the query did not give the time before. */
async function follow<Row>(query: Query, sql: string, print: (row: Row) => void): Promise<() => Promise<void>> {
  const read = async () => new Map((await query<Row>(sql)).map((row) => [JSON.stringify(row), row]));
  let known = await read();
  return async () => {
    const current = await read();
    for (const [key, row] of current) if (!known.has(key)) print(row);
    known = current;
  };
}

async function pollForever(feeds: (() => Promise<void>)[]): Promise<never> {
  let failures = 0;
  for (;;) {
    await sleep(POLL_MS, undefined, { ref: false });
    try {
      for (const printNews of feeds) await printNews();
      failures = 0;
    } catch (error) {
      // A poll or two fails whenever the Worker reloads. Only a lasting failure is worth a line, and only one.
      if (++failures === 5) printEvent("bad", "error", `cannot read the database: ${messageOf(error)}`);
    }
  }
}

function printAttempt({ notification_id, channel, destination, outcome, error_code }: Attempt): void {
  const send = `${notification_id} by ${channel} to ${destination}`;
  if (outcome === "delivered" || outcome === "confirmed") printEvent("good", outcome, send);
  else printEvent("warning", outcome, error_code ? `${send}: ${error_code}` : send);
}

function printBackoff({ id, next_fire_at }: Backoff): void {
  printEvent("warning", "backoff", `${id} is tried again at ${clock(next_fire_at)}`);
}

function printDeadLetter({ notification_id, reason, last_error }: DeadLetter): void {
  printEvent("bad", "dead letter", `${notification_id} (${reason})${last_error ? `: ${last_error}` : ""}`);
}
