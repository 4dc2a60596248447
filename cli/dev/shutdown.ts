import { readFileSync } from "node:fs";
import { constants } from "node:os";

/** Turns each way of being stopped into `process.exit`, whose hooks end the child processes. */
export function exitWhenStopped(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
  if (process.env.npm_lifecycle_script?.startsWith("tsx ")) exitWhenOrphaned();
}

/**
 * The chain is npm, sh, tsx, this process. Where sh is dash, a SIGTERM to npm ends sh and goes no further. The only
 * sign of it is that tsx has been adopted: since we first looked, or before that, by a stranger to its process group.
 */
function exitWhenOrphaned(): void {
  const tsx = inspect(process.ppid);
  if (!tsx) return;
  setInterval(() => {
    const adopted = inspect(process.ppid)?.parent !== tsx.parent || inspect(tsx.parent)?.group !== tsx.group;
    if (adopted) process.exit(128 + constants.signals.SIGTERM);
  }, 250).unref();
}

/** Undefined if the process is gone, or the system has no `/proc`. */
function inspect(pid: number): { parent: number; group: number } | undefined {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    const [_state, parent, group] = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    return { parent: Number(parent), group: Number(group) };
  } catch {
    return undefined;
  }
}
