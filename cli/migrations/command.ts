import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join, sep } from "node:path";
import { readTablePrefix } from "../../src/input/prefixes.ts";
import { EXIT, type ExitCode, Failure } from "../exit.ts";
import { type Flags, readFlag } from "../flags.ts";
import { type Files, planMigrations } from "./plan.ts";

/** `duebell migrations <folder>` */
export function migrations(folder: string, flags: Flags): ExitCode {
  if (statSync(folder, { throwIfNoEntry: false })?.isFile())
    throw new Failure(EXIT.usage, `${folder} is a file; give the folder that has your migrations`);
  const prefix = readFlag(flags, "table-prefix", readTablePrefix);
  const files = planMigrations(ownMigrations(), { path: folder, files: readMigrations(folder) }, prefix, Date.now());
  for (const [path, text] of files) write(join(folder, path), text);
  if (files.size === 0) console.log(`${folder} has all of duebell's migrations.`);
  return EXIT.ok;
}

export function write(file: string, text: string): void {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  console.log(`Wrote ${file}.`);
}

export function ownMigrations(): Files {
  const folder = join(dirname(createRequire(import.meta.url).resolve("duebell/package.json")), "migrations");
  return new Map([...readMigrations(folder)].filter(([path]) => path.endsWith(".sql")));
}

export function readMigrations(folder: string): Files {
  const paths = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  const wanted = paths
    .filter((path) => /\.sql$|_journal\.json$/.test(path) && statSync(join(folder, path)).isFile())
    .sort();
  return new Map(wanted.map((path) => [path.replaceAll(sep, "/"), readFileSync(join(folder, path), "utf8")]));
}
