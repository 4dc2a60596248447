import { existsSync, readFileSync, statSync } from "node:fs";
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

/** Astro's generator writes a cloudflare.config.ts, although its dev server takes the bindings from wrangler's file. */
export function usesTypedConfig(folder: string): boolean {
  const file = join(folder, "cloudflare.config.ts");
  return existsSync(file) && (!configIn(folder) || /\bd1\s*\(/.test(readFileSync(file, "utf8")));
}
