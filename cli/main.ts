#!/usr/bin/env node

import { parseArgs } from "node:util";
import { EXIT } from "./exit.ts";
import { FLAGS } from "./flags.ts";
import { runCli, type Terminal } from "./run.ts";
import { printable } from "./table.ts";

function readArguments() {
  try {
    return parseArgs({ options: FLAGS, allowPositionals: true });
  } catch (error) {
    const [cause = ""] = (error as Error).message.split(/\.\s/);
    console.error(`duebell: ${printable(cause)}. See duebell --help.`);
    process.exit(EXIT.usage);
  }
}

const runLocal: Terminal["runLocal"] = async (name, [folder = ""], flags) => {
  if (name === "migrations") return (await import("./migrations/command.ts")).migrations(folder, flags);
  if (name === "vapid-keys") return (await import("./vapid-keys.ts")).vapidKeys();
  return name === "init" ? (await import("./init/init.ts")).init(flags) : (await import("./dev/dev.ts")).dev(flags);
};

const { positionals, values } = readArguments();
process.exitCode = await runCli(positionals, values, {
  env: process.env,
  fetch,
  out: console.log,
  err: console.error,
  runLocal,
});
