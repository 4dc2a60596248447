// `duebell init`: finds what the project's wrangler configuration lacks, shows the change, and makes it once the user
// agrees.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { createInterface } from "node:readline";
import { createTwoFilesPatch, FILE_HEADERS_ONLY } from "diff";
import { messageOf } from "../dev/output.ts";
import { EXIT, type ExitCode, Failure } from "../exit.ts";
import { configIn, findConfig } from "../find-config.ts";
import type { Flags } from "../flags.ts";
import {
  type Addition,
  applyAdditions,
  type Choices,
  type DatabaseConfig,
  findAdditions,
  findShared,
  findWarnings,
  ownDatabase,
  type WranglerConfig,
} from "./additions.ts";
import { editSafely, formatOf } from "./config-file.ts";
import { hasWorkerLines, linesToAdd, NEW_WORKER, NEXT_COMMAND } from "./next-steps.ts";

const NEW_CONFIG = "wrangler.jsonc";
const NEW_MAIN = "src/index.ts";
/** The date that duebell is tested with. */
const COMPATIBILITY_DATE = "2026-04-26";

interface Change {
  file: string;
  before: string;
  after: string;
}

type Ask = (question: string) => Promise<boolean>;

export async function init(flags: Flags): Promise<ExitCode> {
  const input = createInterface({ input: process.stdin, terminal: false });
  const answers = input[Symbol.asyncIterator]();
  try {
    return await setUp(flags, async (question) => {
      process.stdout.write(`${question} [y/N] `);
      const { value = "" } = await answers.next();
      if (!process.stdin.isTTY) console.log(value);
      return /^\s*y(es)?\s*$/i.test(value);
    });
  } finally {
    input.close();
  }
}

async function setUp(flags: Flags, ask: Ask): Promise<ExitCode> {
  const found = findConfig(flags.config);
  if (!found) refuseSubfolder();
  const file = found ?? NEW_CONFIG;
  const format = formatOf(file);
  const before = found ? new TextDecoder().decode(readFileSync(file)) : "";
  const choices = { migrationsDir: findMigrations(dirname(file)) };
  const text = found ? before : format.print(newConfig());
  const config = readConfig(file, text, choices);

  const additions = findAdditions(config, { ...choices, shared: await chooseDatabase(config, flags, ask) });
  const after = editSafely(text, format, additions);
  if (after === undefined) throw pasteByHand(file, "cannot be edited safely", config, additions);

  const changes: Change[] = after === before ? [] : [{ file, before, after }];
  const main = config.main && join(dirname(file), config.main);
  if (!found && main && !existsSync(main)) changes.push({ file: main, before: "", after: NEW_WORKER });
  if (changes.length === 0) console.log(`${file} has all that duebell needs, and was left as it is.`);
  else if (!(await makeChanges(changes, flags.yes ? undefined : ask))) return EXIT.failed;

  for (const warning of findWarnings(config)) console.log(`\nNote: ${warning}`);
  const source = main && existsSync(main) ? readFileSync(main, "utf8") : "";
  if (!hasWorkerLines(source)) console.log(`\n${linesToAdd(applyAdditions(config, additions))}`);
  console.log(`\n${NEXT_COMMAND}`);
  return EXIT.ok;
}

/** A folder with no package.json of its own is part of the project above it, if there is one. */
function refuseSubfolder(): void {
  const project = foldersUpFrom(".").find((folder) => existsSync(join(folder, "package.json")) || configIn(folder));
  if (project && project !== resolve() && configIn(project)) {
    throw new Failure(EXIT.usage, `this folder is part of the project in ${project}; run init there`);
  }
}

function foldersUpFrom(start: string): string[] {
  const folder = resolve(start);
  return folder === dirname(folder) ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

function newConfig() {
  const name =
    basename(resolve())
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join("-") ?? "worker";
  return { name, main: NEW_MAIN, compatibility_date: COMPATIBILITY_DATE, observability: { enabled: true } };
}

function readConfig(file: string, text: string, choices: Choices): WranglerConfig {
  let config: WranglerConfig;
  try {
    config = formatOf(file).parse(text);
    // This trips over a value of the wrong kind, such as text where a list belongs.
    findAdditions(config, choices);
  } catch (error) {
    const [cause] = messageOf(error).split("\n");
    throw pasteByHand(file, `cannot be read (${cause})`, {}, findAdditions({}, choices));
  }
  if (config.pages_build_output_dir) {
    throw new Failure(EXIT.failed, `${file} is for Pages, which has no cron; run init in the folder of a Worker`);
  }
  return config;
}

/** Prints the keys that have to change, as they should be, and gives the failure to end with. */
function pasteByHand(file: string, problem: string, config: WranglerConfig, additions: Addition[]): Failure {
  const changed = Object.entries(applyAdditions(config, additions)).filter(([key]) =>
    additions.some(({ path }) => path[0] === key),
  );
  console.log(
    `Merge this into ${file}:\n\n${formatOf(file).print(Object.fromEntries(changed))}\n${linesToAdd(config)}\n`,
  );
  return new Failure(EXIT.failed, `${file} ${problem}, so it was left as it is`);
}

/** The user's database that duebell is to share, if any. It must have an id, which is what makes two bindings one. */
async function chooseDatabase(
  config: WranglerConfig,
  { share, yes }: Flags,
  ask: Ask,
): Promise<DatabaseConfig | undefined> {
  if (share !== undefined) return findShared(config, share);
  if (ownDatabase(config)) return undefined;
  for (const database of config.d1_databases?.filter(({ database_id }) => database_id) ?? []) {
    const benefit = "your rows and their notifications can then commit together";
    if (yes)
      console.log(
        `duebell gets a database of its own. With --share ${database.binding} it would use that one: ${benefit}.\n`,
      );
    else if (await ask(`Keep duebell's tables in ${database.binding}? (${benefit})`)) return database;
  }
  return undefined;
}

async function makeChanges(changes: Change[], ask: Ask | undefined): Promise<boolean> {
  for (const { file, before, after } of changes) {
    console.log(
      createTwoFilesPatch(file, file, before, after, undefined, undefined, { headerOptions: FILE_HEADERS_ONLY }),
    );
  }
  if (ask && !(await ask("Make this change?"))) {
    console.log("Nothing was changed. With --yes, init does not ask.");
    return false;
  }
  for (const { file, after } of changes) {
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, after);
    console.log(`Wrote ${file}.`);
  }
  return true;
}

/**
 * In a workspace, the package may be installed in a folder above. Links are not followed, since their targets change.
 */
function findMigrations(start: string): string {
  const inPackage = "node_modules/duebell/migrations";
  const folder = foldersUpFrom(start).find((one) => existsSync(join(one, inPackage)));
  return folder ? relative(start, join(folder, inPackage)).split(sep).join("/") : inPackage;
}
