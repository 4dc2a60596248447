// Runs `duebell dev` as a child of Vite's process, for an app that has a Worker of duebell's own.

import { fork } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { printEvent } from "./output.ts";

/** Vite makes its plugins anew when it restarts, and the child outlives that. */
let isRunning = false;

/**
 * Starts the child unless it is running. It ends when this process does, since its channel then closes. A flag with no
 * value is left out.
 */
export function startDev(flags: [name: string, value: string | number | undefined][]): void {
  if (isRunning) return;
  isRunning = true;
  const require = createRequire(import.meta.url);
  const manifest = require.resolve("duebell/package.json");
  const args = flags.flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  // Vite reads the terminal's keys, so the child gets no input.
  const child = fork(join(dirname(manifest), require(manifest).bin.duebell), ["dev", ...args], {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
    execArgv: [],
  });
  child.once("exit", (code) => {
    isRunning = false;
    if (code !== null && code < 128)
      printEvent("bad", "duebell", "its Worker has stopped, so no ticks will run until you restart the dev server");
  });
  child.unref();
  child.channel?.unref();
}
