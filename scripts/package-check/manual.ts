// Checks of the manual as it is installed.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { wrangler } from "./project.ts";

const PACKAGE = "node_modules/duebell";

async function prose(page: string): Promise<string> {
  return (await readFile(page, "utf8")).replace(/```.+?```/gs, "");
}

/** As GitHub and npm make them from the headings. */
async function anchors(page: string): Promise<string[]> {
  const headings = (await prose(page)).match(/(?<=^#+ ).+/gm) ?? [];
  return headings.map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

export async function checkLinks(project: string): Promise<void> {
  const root = join(project, PACKAGE);
  const docs = (await readdir(join(root, "docs"), { recursive: true })).filter((file) => file.endsWith(".md"));
  const broken: string[] = [];
  for (const name of ["README.md", "CONTRIBUTING.md", ...docs.map((file) => join("docs", file))]) {
    const page = join(root, name);
    for (const link of (await prose(page)).match(/(?<=\]\()(?!https:)[^)]+/g) ?? []) {
      const [path, anchor] = link.split("#");
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(target) || (anchor && !(await anchors(target)).includes(anchor))) broken.push(`${name}: ${link}`);
    }
  }
  assert.deepEqual(broken, []);
}

/** Runs the commands that open the two guides, in their local forms. Those that have none need an account. */
export async function checkDeployCommands(project: string): Promise<void> {
  const commands = new Set<string>();
  for (const guide of ["deploying", "upgrading"]) {
    const [, opening = ""] = (await readFile(join(project, PACKAGE, `docs/guides/${guide}.md`), "utf8")).split("```");
    for (const command of opening.match(/(?<=^npx wrangler )(.*--remote.*|deploy.*)$/gm) ?? [])
      commands.add(command.replace("--remote", "--local").replace(/^deploy/, "deploy --dry-run"));
  }
  for (const command of commands) await wrangler(project, ...command.replaceAll('"', "").split(" "));
  assert.equal(commands.size, 2);
}
