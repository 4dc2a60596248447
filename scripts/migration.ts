// npm run migration: brings the migrations up to date with drizzle/. With --check, it fails if they are not.
//
// drizzle-kit writes the changes to tables. Around those, the newest migration drops every trigger and
// view, and makes them all again from drizzle/rules. So tables can change freely, and rows can be converted without
// any trigger firing.

import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { RULES } from "../drizzle/rules/index.ts";

/** How many migrations have been released. Those are never edited. */
const RELEASED = 5;
const BREAK = "\n--> statement-breakpoint\n";
const START = "-- Changes to tables and rows. What comes before and after them is generated.\n";
const RULES_START = "-- Generated from drizzle/rules, where each is explained.\n";
/** drizzle-kit takes only a relative path. */
const COPY = ".wrangler/migration-check";

const filesIn = (folder: string) => readdirSync(folder).filter((file) => file.endsWith(".sql"));
const read = (folder: string, file: string) => readFileSync(`${folder}/${file}`, "utf8");

function generate(folder: string, ...flags: string[]): void {
  const command = ["drizzle-kit", "generate", "--dialect", "sqlite", "--schema", "./drizzle/schema.ts"];
  // It needs the terminal to ask about a rename, and exits with 0 even when it fails.
  const output: string | null = execFileSync("npx", [...command, "--out", folder, "--name", "duebell", ...flags], {
    encoding: "utf8",
    stdio: folder === COPY ? ["ignore", "pipe", "inherit"] : "inherit",
  });
  if (output && !/No schema changes|Your SQL migration file/.test(output)) throw new Error(output);
}

function dropRulesOf(migrations: string[]): string {
  const kinds = new Map<string, string>();
  for (const [, verb, kind = "", name = ""] of migrations
    .join("")
    .matchAll(/^(CREATE|DROP) (TRIGGER|VIEW) `?(\w+)/gm)) {
    kinds.delete(name);
    if (verb === "CREATE") kinds.set(name, kind);
  }
  return [...kinds]
    .reverse()
    .map(([name, kind]) => `DROP ${kind} ${name};${BREAK}`)
    .join("");
}

function update(folder: string): void {
  generate(folder);
  const rules = `${RULES_START}${RULES.join(`;${BREAK}`)};\n`;
  const newest = () => filesIn(folder).at(-1) ?? "";
  if (read(folder, newest()).endsWith(rules)) return;
  if (filesIn(folder).length === RELEASED) generate(folder, "--custom");

  const earlier = filesIn(folder).slice(0, -1);
  const [changes = ""] = (read(folder, newest()).split(START).at(-1) ?? "").split(BREAK + RULES_START);
  const drops = dropRulesOf(earlier.map((file) => read(folder, file)));
  writeFileSync(`${folder}/${newest()}`, drops + START + changes.trim() + BREAK + rules);
}

if (process.argv.includes("--check")) {
  rmSync(COPY, { recursive: true, force: true });
  cpSync("migrations", COPY, { recursive: true });
  update(COPY);
  const textOf = (folder: string) => filesIn(folder).map((file) => read(folder, file));
  const matches = textOf(COPY).join() === textOf("migrations").join();
  rmSync(COPY, { recursive: true });
  console.log(matches ? "The migrations match drizzle/." : "drizzle/ has changed. Run: npm run migration");
  process.exitCode = matches ? 0 : 1;
} else {
  update("migrations");
}
