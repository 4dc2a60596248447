#!/usr/bin/env node

import { parseArgs } from "node:util";
import { EXIT } from "./exit.ts";
import { FLAGS } from "./flags.ts";
import { runCli } from "./run.ts";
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

const { positionals, values } = readArguments();
process.exitCode = await runCli(positionals, values, { env: process.env, fetch, out: console.log, err: console.error });
