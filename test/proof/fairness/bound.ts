// The promise of fairness, restated without any of the queue's code: how long a row waits depends on the rows ahead of
// it on its own lane, and on nothing that any other lane has to send.

const TICK_MS = 45_000;

/** What a lane can send in a tick, with a single connection. */
function sendsPerTick({ kind, latencyMs }) {
  if (kind === "email") return 5000;
  return Math.floor(TICK_MS / (kind === "slack" ? 1000 : latencyMs));
}

/** The number of the last tick in which a row may be sent, counting from 0. Infinity if it cannot be sent at all. */
export function deadline(row, burst, rowsOfBurst, { killedTick }) {
  if (row.rejected || ["hung host", "missing secret"].includes(burst.kind)) return Infinity;
  const deliverable = Math.max(burst.minute, burst.opensAt ?? 0, burst.outage ?? 0);
  const isAhead = (other) => (other.urgent === row.urgent ? other.at < row.at : other.urgent);
  const forRowsAhead = Math.floor(rowsOfBurst.filter(isAhead).length / sendsPerTick(burst));
  const forProbes = burst.rejected ? 4 : 0;
  const forTakeover = killedTick === null ? 0 : 2;
  return deliverable + forRowsAhead + forProbes + forTakeover;
}
