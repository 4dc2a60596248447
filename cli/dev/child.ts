// Runs `duebell dev` as a child of Vite's process, for an app that has a Worker of duebell's own.

import { fork } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { printEvent } from "./output.ts";

/** The child ends when this process does, since its channel then closes. A flag with no value is left out. */
export function startDev(flags: [name: string, value: string | number | undefined][]): void {
  const require = createRequire(import.meta.url);
  const manifest = require.resolve("duebell/package.json");
  const args = flags.flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  // Vite reads the terminal's keys, so the child gets no input.
  const child = fork(join(dirname(manifest), require(manifest).bin.duebell), ["dev", ...args], {
    stdio: ["ignore", "inherit", "inherit", "ipc"],
    execArgv: [],
  });
  child.once("exit", (code) => {
    if (code !== null && code < 128) printEvent("bad", "duebell", "its Worker has stopped, so no ticks will run");
  });
  child.unref();
  child.channel?.unref();
}
