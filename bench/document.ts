import { readFile, writeFile } from "node:fs/promises";
import { availableParallelism, cpus } from "node:os";

const DOCUMENT = new URL("../docs/performance.md", import.meta.url);

export function describeMachine(): string {
  const hardware = `${availableParallelism()} cores (${cpus()[0]?.model.trim()})`;
  return `Measured on ${hardware}, ${process.platform} ${process.arch}, Node ${process.versions.node}.`;
}

/** Replaces what docs/performance.md has between `<!-- name -->` and `<!-- /name -->`. */
export async function writeBlock(name: string, markdown: string): Promise<void> {
  const text = await readFile(DOCUMENT, "utf8");
  const block = new RegExp(`(?<=<!-- ${name} -->\n).*?(?=<!-- /${name} -->)`, "s");
  if (!block.test(text)) throw new Error(`docs/performance.md has no <!-- ${name} --> block`);
  await writeFile(
    DOCUMENT,
    text.replace(block, () => `\n${markdown}\n\n`),
  );
}
