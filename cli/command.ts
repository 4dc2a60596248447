import type { OperationName } from "../src/operations/list.ts";
import type { Api } from "./api.ts";
import type { ExitCode } from "./exit.ts";
import type { Flags } from "./flags.ts";

export interface Usage {
  /** What follows the command's name. */
  usage: string;
  summary: string;
  /** The fewest and the most arguments. */
  arity: [number, number];
  flags: readonly string[];
}

/** A command that asks a deployed Worker. */
export interface Command extends Usage {
  /** The operations that it is the command for. Any other operation gets its plain command. */
  operations?: OperationName[];
  run(api: Api, args: string[], flags: Flags): Promise<Report>;
}

export interface Report {
  json: unknown;
  /** For people: paragraphs, as lines. Empty ones are left out. */
  text: string[][];
  code?: ExitCode;
}
