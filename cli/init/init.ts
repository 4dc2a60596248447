// `duebell init`: reads the project, plans the set-up, shows the change, and makes it once the user agrees.

import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { EXIT, type ExitCode, Failure } from "../exit.ts";
import type { Flags } from "../flags.ts";
import { ownMigrations, write } from "../migrations/command.ts";
import { isDuebellMigration } from "../migrations/plan.ts";
import { planSetUp } from "./plan.ts";
import { findPackageMigrations, readApp } from "./read-app.ts";

const BYTE_ORDER_MARK = "\ufeff";

/** Prints the prompt, and resolves with the line that the user types. */
type Prompt = (prompt: string) => Promise<string>;

export async function init(flags: Flags): Promise<ExitCode> {
  const input = createInterface({ input: process.stdin, terminal: false });
  const answers = input[Symbol.asyncIterator]();
  try {
    return await setUp(flags, async (prompt) => {
      process.stdout.write(prompt);
      const { value = "" } = await answers.next();
      if (!process.stdin.isTTY) console.log(value);
      return value.trim();
    });
  } catch (error) {
    if (error instanceof Failure && error.problem) console.log(error.problem);
    throw error;
  } finally {
    input.close();
  }
}

async function confirm(prompt: Prompt, question: string): Promise<boolean> {
  return /^y(es)?$/i.test(await prompt(`${question} [y/N] `));
}

async function choose(prompt: Prompt, question: string, options: string[]): Promise<number | undefined> {
  const list = options.map((option, index) => `  ${index + 1}. ${option}\n`).join("");
  const index = Number(await prompt(`${question}\n${list}Its number: `)) - 1;
  return index in options ? index : undefined;
}

async function setUp(flags: Flags, prompt: Prompt): Promise<ExitCode> {
  const { folder, app } = readApp(flags);
  const {
    files,
    notes,
    devEnvironment,
    devCommand = devEnvironment ? `npx duebell dev --env ${devEnvironment}` : "npx duebell dev",
  } = await planSetUp(app, flags, {
    ask: async (question, otherwise) => (flags.yes ? otherwise : confirm(prompt, question)),
    choose: async (question, options) => (flags.yes ? undefined : choose(prompt, question, options)),
    isAttended: process.stdin.isTTY,
    ownMigrations: ownMigrations(),
    packageMigrations: findPackageMigrations(folder),
    now: Date.now(),
  });
  const changes = [...files].map(([path, text]) => changeOf(join(folder, path), text));

  for (const { file, before, after } of changes) {
    const patch = () =>
      createTwoFilesPatch(file, file, before, after, undefined, undefined, { headerOptions: FILE_HEADERS_ONLY });
    console.log(isDuebellMigration(file) ? `+++ ${file}` : patch());
  }
  console.log(`\n${notes.map((note) => `- ${note}\n`).join("")}`);
  if (changes.length === 0)
    console.log(`${join(folder, app.configFile)} has all that duebell needs, and was left as it is.`);
  else if (!flags.yes && !(await confirm(prompt, "Make this change?"))) {
    console.log("Nothing was changed. With --yes, init does not ask.");
    return EXIT.failed;
  }
  for (const { file, after } of changes) write(file, after);
  console.log(`\nRun it, with a local inbox in place of the providers:\n\n  ${devCommand}`);
  return EXIT.ok;
}

function changeOf(file: string, text: string) {
  const bytes = existsSync(file) ? readFileSync(file) : Buffer.of();
  if (!isUtf8(bytes)) throw new Failure(EXIT.failed, `${file} is not in UTF-8, so nothing was changed`);
  const before = bytes.toString();
  return { file, before, after: before.startsWith(BYTE_ORDER_MARK) ? BYTE_ORDER_MARK + text : text };
}
