// The CLI, less everything that needs Node.

import { Api, type Fetch } from "./api.ts";
import type { Command, Report } from "./command.ts";
import { dead, discard, replay } from "./commands/dead-letters.ts";
import { doctor, status } from "./commands/health.ts";
import { run, tick } from "./commands/runs.ts";
import { preview, send } from "./commands/schedule.ts";
import { show } from "./commands/show.ts";
import { suppress, suppressions, unsuppress } from "./commands/suppressions.ts";
import { waiting } from "./commands/waiting.ts";
import { EXIT, type ExitCode, Failure } from "./exit.ts";
import { FLAGS, type FlagName, type Flags } from "./flags.ts";
import { align, printable, printableJson } from "./table.ts";

export interface Terminal {
  env: Record<string, string | undefined>;
  fetch: Fetch;
  out(text: string): void;
  err(text: string): void;
}

const COMMANDS = new Map(
  Object.entries({
    status,
    doctor,
    waiting,
    dead,
    show,
    replay,
    discard,
    suppressions,
    suppress,
    unsuppress,
    send,
    preview,
    tick,
    run,
  }),
);
const COMMON_FLAGS: FlagName[] = ["url", "token", "json", "help"];

export async function runCli([name, ...args]: string[], flags: Flags, terminal: Terminal): Promise<ExitCode> {
  const { env, fetch, out, err } = terminal;
  try {
    if (name === undefined || name === "help" || flags.help) {
      out(render(help(name === "help" ? args[0] : name)));
      return EXIT.ok;
    }
    const command = findCommand(name);
    checkUsage(name, command, args, flags);
    const api = new Api(flags.url ?? env.DUEBELL_URL, (flags.token ?? env.DUEBELL_TOKEN)?.trim(), fetch);
    const { json, text, code = EXIT.ok } = await command.run(api, args, flags);
    out(flags.json ? printableJson(json) : render(text));
    return code;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    if (flags.json) out(printableJson(error.problem ?? { detail: error.message }));
    err(`duebell: ${printable(error.message)}`);
    return error.code;
  }
}

function findCommand(name: string): Command {
  const command = COMMANDS.get(name);
  if (!command) throw new Failure(EXIT.usage, `there is no command ${name}; use ${[...COMMANDS.keys()].join(", ")}`);
  return command;
}

/** A flag that does nothing is refused: `replay --limit 5` must not replay everything. */
function checkUsage(name: string, { usage, arity, flags: accepted }: Command, args: string[], flags: Flags): void {
  const stray = (Object.keys(flags) as FlagName[]).find((flag) => ![...accepted, ...COMMON_FLAGS].includes(flag));
  if (stray) throw new Failure(EXIT.usage, `${name} does not take --${stray}; see duebell ${name} --help`);
  if (args.length < arity[0] || args.length > arity[1]) {
    throw new Failure(EXIT.usage, `usage: duebell ${name} ${usage}`.trim());
  }
}

function help(name: string | undefined): Report["text"] {
  if (name === undefined) {
    const commands = align([...COMMANDS].map(([each, { usage, summary }]) => [`  ${each} ${usage}`, summary]));
    return [["Usage: duebell <command> [flags]"], commands, describeFlags(COMMON_FLAGS)];
  }
  const { usage, summary, flags } = findCommand(name);
  return [[`Usage: duebell ${name} ${usage}`.trim()], [summary], describeFlags([...flags, ...COMMON_FLAGS])];
}

function describeFlags(names: FlagName[]): string[] {
  return align(
    names.map((name) => {
      const flag = FLAGS[name];
      return [`  --${name}${"value" in flag ? ` <${flag.value}>` : ""}`, flag.help];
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
