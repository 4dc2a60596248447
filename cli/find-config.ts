import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { EXIT, Failure } from "./exit.ts";

/** In the order in which wrangler prefers them. */
const NAMES = ["wrangler.json", "wrangler.jsonc", "wrangler.toml"];

/** The file that `--config` names, or the one in this folder. */
export function findConfig(given: string | undefined): string | undefined {
  if (given !== undefined && !statSync(given, { throwIfNoEntry: false })?.isFile())
    throw new Failure(EXIT.usage, `there is no file ${given}`);
  return given ?? configIn(".");
}

export function configIn(folder: string): string | undefined {
  return NAMES.map((name) => join(folder, name)).find(existsSync);
}
