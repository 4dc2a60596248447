import { withTimeout } from "../runtime/clock.ts";
import { describeFetchError } from "../runtime/log.ts";
import type { Run } from "../runtime/run.ts";
import { SECOND } from "../schedule/time.ts";

const PING_TIMEOUT_MS = 5 * SECOND;
const PATHS = { start: "/start", success: "", fail: "/fail" };

/**
 * Pings `HEARTBEAT_URL` by the Healthchecks convention: now, without waiting, and again through the function that it
 * returns. A ping that fails is logged, and no more.
 */
export function startHeartbeat(run: Run): (outcome: "success" | "fail") => Promise<void> {
  const url = run.settings.heartbeatUrl;
  if (!url) return async () => undefined;
  // Set aside for good: the closing ping goes out even when the budget is spent.
  run.budget.reserve(2);
  const started = ping(run, url, "start");
  return async (outcome) => {
    // A start that arrived after its outcome would look like a tick that never ended.
    await started;
    await ping(run, url, outcome);
  };
}

async function ping({ log }: Run, base: string, signal: keyof typeof PATHS): Promise<void> {
  const url = new URL(base);
  url.pathname = url.pathname.replace(/\/$/, "") + PATHS[signal];
  try {
    const response = await withTimeout(PING_TIMEOUT_MS, (abort) => fetch(url, { redirect: "manual", signal: abort }));
    await response.body?.cancel();
    if (!response.ok) log.write("heartbeat.failed", { signal, reason: `HTTP ${response.status}` });
  } catch (error) {
    log.write("heartbeat.failed", { signal, reason: describeFetchError(error) });
  }
}
