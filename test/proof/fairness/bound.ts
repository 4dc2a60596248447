// The promise of fairness, restated without any of the queue's code: how long a row waits depends on the rows ahead of
// it on its own lane, and on nothing that any other lane has to send, but for the wait for a free connection.

const TICK_MS = 45_000;

/** What a lane can send in a tick, with a single connection. */
function sendsPerTick({ kind, latencyMs }, bursts) {
  if (kind === "email") return 5000;
  // A paced lane gives up its connection between two posts.
  const slowestMs = Math.max(...bursts.map((burst) => burst.latencyMs ?? 0));
  return Math.floor(TICK_MS / (kind === "slack" ? 1000 + slowestMs : latencyMs));
}

/** The number of the last tick in which a row may be sent, counting from 0. Infinity if it cannot be sent at all. */
export function deadline(row, burst, rowsOfBurst, { killedTick, bursts }) {
  if (row.rejected || ["hung host", "missing secret"].includes(burst.kind)) return Infinity;
  const deliverable = Math.max(burst.minute, burst.opensAt ?? 0, burst.outage ?? 0);
  const isAhead = (other) => (other.urgent === row.urgent ? other.at < row.at : other.urgent);
  const forRowsAhead = Math.floor(rowsOfBurst.filter(isAhead).length / sendsPerTick(burst, bursts));
  const forProbes = burst.rejected ? 4 : 0;
  const forTakeover = killedTick === null ? 0 : 2;
  return deliverable + forRowsAhead + forProbes + forTakeover;
}
