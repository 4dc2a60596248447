import { readFileSync } from "node:fs";
import { constants } from "node:os";

/** Turns each way of being stopped into `process.exit`, whose hooks end the child processes. */
export function exitWhenStopped(): void {
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
  // Under the Vite plugin, this process has a channel to Vite's.
  process.on("disconnect", () => process.exit());
  const script = process.env.npm_lifecycle_script ?? "";
  if (script.startsWith("tsx ")) exitWhenOrphaned(process.ppid);
  else if (/^["']?duebell\b/.test(script)) exitWhenOrphaned(process.pid);
}

/**
 * npm and npx start a command through sh. Where sh is dash, a SIGTERM to npm ends sh and goes no further. The only sign
 * of it is that the command has a new parent: since we first looked, or before that, one outside its process group.
 */
function exitWhenOrphaned(commandPid: number): void {
  const command = inspect(commandPid);
  if (!command) return;
  setInterval(() => {
    const adopted = inspect(commandPid)?.parent !== command.parent || inspect(command.parent)?.group !== command.group;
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
