// npm run migration: brings the migrations up to date with drizzle/. With --check, it fails if they are not.
//
// drizzle-kit writes the changes to tables. Before those, the newest migration drops every trigger, so that rows can be
// converted without one firing. After them it drops the views, and makes everything again from drizzle/rules. The views
// stay until then because SQLite refuses to rename or drop a column while a user's view or trigger names a missing one.
//
// A file that starts with `BY_HAND` is not counted as the newest. It is the place for what is slow: indexing the records,
// or dropping a column, which also cannot be done while an earlier view reads that column.

import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { RULES } from "../drizzle/rules/index.ts";

/** How many migrations have been released. Those are never edited. */
const RELEASED = 5;
const BREAK = "\n--> statement-breakpoint\n";
const START = "-- Changes to tables and rows. What comes before and after them is generated.\n";
const RULES_START = "-- Generated from drizzle/rules, where each is explained.\n";
const BY_HAND = "-- Written by hand.";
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

function dropEach(wanted: "TRIGGER" | "VIEW", migrations: string[]): string {
  const kinds = new Map<string, string>();
  for (const [, verb, kind = "", name = ""] of migrations
    .join("")
    .matchAll(/^(CREATE|DROP) (TRIGGER|VIEW) `?(\w+)/gm)) {
    kinds.delete(name);
    if (verb === "CREATE") kinds.set(name, kind);
  }
  return [...kinds]
    .reverse()
    .filter(([, kind]) => kind === wanted)
    .map(([name, kind]) => `DROP ${kind} ${name};${BREAK}`)
    .join("");
}

function update(folder: string): void {
  generate(folder);
  const rules = `${RULES_START}${RULES.join(`;${BREAK}`)};\n`;
  const newest = () => filesIn(folder).findLast((file) => !read(folder, file).startsWith(BY_HAND)) ?? "";
  const earlier = () => filesIn(folder).slice(0, filesIn(folder).indexOf(newest()));
  if (earlier().length < RELEASED) {
    if (read(folder, newest()).endsWith(rules)) return;
    generate(folder, "--custom");
  }

  const texts = earlier().map((file) => read(folder, file));
  const after = BREAK + dropEach("VIEW", texts);
  const [changes = ""] = (read(folder, newest()).split(START).at(-1) ?? "").split(after + RULES_START);
  writeFileSync(`${folder}/${newest()}`, dropEach("TRIGGER", texts) + START + changes.trim() + after + rules);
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
