import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { run } from "../package-check/project.ts";

/** Texts by their paths in the project. */
export type Files = Record<string, string>;

export async function writeFiles(project: string, files: Files): Promise<void> {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(project, path)), { recursive: true });
    await writeFile(join(project, path), text);
  }
}

/** Runs a command of one of the project's packages. No argument may have a space. */
export function npx(project: string, command: string): Promise<string> {
  return run(project, "npx", "--no-install", ...command.split(" "));
}

/** Runs the newest release of a generator. `flags` may have no argument with a space. */
export function generate(project: string, generator: string, before: string[], flags: string): Promise<string> {
  return run(dirname(project), "npx", "--yes", `${generator}@latest`, ...before, project, ...flags.split(" "));
}

export function install(project: string, ...packages: string[]): Promise<string> {
  return run(project, "npm", "install", "--no-audit", "--no-fund", ...packages);
}
