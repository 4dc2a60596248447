// The command line. This file finds the command, checks its flags and prints its report. Each operation has a
// plain command (plain.ts), unless commands/ has one for it with flags or words of its own. Both kinds ask a deployed
// Worker over HTTP, and use nothing of Node, so that tests can run them in workerd. The others work on the local
// project, and main.ts supplies them.

import { ENTRIES } from "../src/operations/list.ts";
import { VERSION } from "../src/version.ts";
import { Api, type Fetch } from "./api.ts";
import type { Command, Report, Usage } from "./command.ts";
import { dead, discard, replay } from "./commands/dead-letters.ts";
import { doctor, status } from "./commands/health.ts";
import { cancel, edit, pause, resend, resume, sendNow } from "./commands/mend.ts";
import { run, tick } from "./commands/runs.ts";
import { preview, send } from "./commands/schedule.ts";
import { show } from "./commands/show.ts";
import { suppress, suppressions, unsuppress } from "./commands/suppressions.ts";
import { resumeTenant } from "./commands/tenants.ts";
import { exportUser } from "./commands/users.ts";
import { waiting } from "./commands/waiting.ts";
import { EXIT, type ExitCode, Failure } from "./exit.ts";
import { FLAGS, type Flags, toFlagName } from "./flags.ts";
import { plainCommand } from "./plain.ts";
import { align, printable, printableJson } from "./table.ts";

export interface Terminal {
  env: Record<string, string | undefined>;
  fetch: Fetch;
  out(text: string): void;
  err(text: string): void;
  runLocal(name: keyof typeof LOCAL_COMMANDS, args: string[], flags: Flags): Promise<ExitCode>;
}

/** These work on the project in this folder, and ask no deployed Worker. */
const LOCAL_COMMANDS = {
  init: {
    usage: "",
    summary: "Add duebell to this project",
    arity: [0, 0],
    flags: ["yes", "share", "own-worker", "table-prefix", "base-path", "env", "config"],
  },
  migrations: {
    usage: "<folder>",
    summary: "Write those of duebell's migrations that a folder lacks",
    arity: [1, 1],
    flags: ["table-prefix"],
  },
  dev: {
    usage: "",
    summary: "Run this project's Worker, with ticks and a local inbox in place of the providers",
    arity: [0, 0],
    flags: ["port", "inbox-port", "config", "env", "persist-to", "real"],
  },
  "vapid-keys": { usage: "", summary: "Print a new pair of keys for Web Push", arity: [0, 0], flags: [] },
} satisfies Record<string, Usage>;

const WRITTEN_OUT: Record<string, Command> = {
  status,
  doctor,
  waiting,
  dead,
  show,
  replay,
  discard,
  edit,
  cancel,
  pause,
  resume,
  "send-now": sendNow,
  resend,
  suppressions,
  suppress,
  unsuppress,
  send,
  preview,
  tick,
  run,
  "resume-tenant": resumeTenant,
  "export-user": exportUser,
};

const PLAIN = ENTRIES.filter(
  ([name]) => !Object.values(WRITTEN_OUT).some(({ operations }) => operations?.includes(name)),
);

export const COMMANDS = new Map<string, Command | Usage>([
  ...Object.entries({ ...LOCAL_COMMANDS, ...WRITTEN_OUT }),
  ...PLAIN.map(([name]) => [toFlagName(name), plainCommand(name)] as const),
]);
const COMMON_FLAGS: string[] = ["url", "token", "json", "help"];

export async function runCli([name, ...args]: string[], flags: Flags, terminal: Terminal): Promise<ExitCode> {
  const { env, fetch, out, err } = terminal;
  try {
    if (name === undefined && flags.version) {
      out(VERSION);
      return EXIT.ok;
    }
    if (name === undefined || name === "help" || flags.help) {
      out(render(help(name === "help" ? args[0] : name)));
      return EXIT.ok;
    }
    const command = findCommand(name);
    checkUsage(name, command, args, flags);
    if (!("run" in command)) return await terminal.runLocal(name as keyof typeof LOCAL_COMMANDS, args, flags);
    const api = new Api(flags.url ?? env.DUEBELL_URL, (flags.token ?? env.DUEBELL_TOKEN)?.trim(), fetch);
    const { json, text, code = EXIT.ok } = await command.run(api, args, flags);
    out(flags.json ? printableJson(json) : render(text));
    return code;
  } catch (thrown) {
    const error = isFileError(thrown) ? new Failure(EXIT.failed, thrown.message) : thrown;
    if (!(error instanceof Failure)) throw error;
    if (flags.json) out(printableJson(error.problem ?? { detail: error.message }));
    err(`duebell: ${printable(error.message)}`);
    return error.code;
  }
}

/** Node's message says what went wrong with which file. */
function isFileError(error: unknown): error is Error {
  return error instanceof Error && "syscall" in error && "path" in error;
}

function flagsOf(command: Usage): string[] {
  return "run" in command ? [...command.flags, ...COMMON_FLAGS] : [...command.flags, "help"];
}

function findCommand(name: string): Command | Usage {
  const command = COMMANDS.get(name);
  if (!command) throw new Failure(EXIT.usage, `there is no command ${name}; use ${[...COMMANDS.keys()].join(", ")}`);
  return command;
}

/** A flag that does nothing is refused: `replay --limit 5` must not replay everything. */
function checkUsage(name: string, command: Usage, args: string[], flags: Flags): void {
  const { usage, arity } = command;
  const stray = Object.keys(flags).find((flag) => !flagsOf(command).includes(flag));
  if (stray) throw new Failure(EXIT.usage, `${name} does not take --${stray}; see duebell ${name} --help`);
  if (args.length < arity[0] || args.length > arity[1]) {
    throw new Failure(EXIT.usage, `usage: duebell ${name} ${usage}`.trim());
  }
}

function help(name: string | undefined): Report["text"] {
  if (name === undefined) {
    const commands = align([...COMMANDS].map(([each, { usage, summary }]) => [`  ${each} ${usage}`, summary]));
    return [["Usage: duebell <command> [flags]"], commands, describeFlags([...COMMON_FLAGS, "version"])];
  }
  const command = findCommand(name);
  const { usage, summary } = command;
  return [[`Usage: duebell ${name} ${usage}`.trim()], [summary], describeFlags(flagsOf(command))];
}

function describeFlags(names: string[]): string[] {
  return align(
    names.map((name) => {
      const flag = FLAGS[name];
      return [`  --${name}${flag && "value" in flag ? ` <${flag.value}>` : ""}`, flag?.help];
    }),
  );
}

/** Every line passes through here, so no command has to remember which of its text came from a user. */
function render(paragraphs: Report["text"]): string {
  return paragraphs
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.map(printable).join("\n"))
    .join("\n\n");
}
