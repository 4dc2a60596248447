import type { Context } from "hono";
import { InvalidInput } from "../input/invalid-input.ts";

/** The query's parameters. One that is repeated is refused, since taking either value would be a guess. */
export function readQuery(c: Context): Record<string, string> {
  const parameters = new Map<string, string>();
  for (const [name, value] of new URL(c.req.url).searchParams) {
    if (parameters.has(name)) throw new InvalidInput(name.slice(0, 100), "is given twice; give it once");
    parameters.set(name, value);
  }
  return Object.fromEntries(parameters);
}
