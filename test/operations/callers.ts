import { runCli } from "../../cli/run.ts";
import { PLACEMENT } from "../support/database.ts";

export async function call(world, path, json) {
  const response = await world.request(path, { method: json ? "POST" : "GET", json });
  return { http: response.status, ...(await response.json()) };
}

/** Runs the CLI against the world's Worker. */
export async function cli(world, args, flags = {}, env = {}) {
  const [out, err] = [[], []];
  const code = await runCli(args, flags, {
    env: { DUEBELL_URL: `https://bell.example.com${PLACEMENT.basePath}/`, DUEBELL_TOKEN: world.env.API_TOKEN, ...env },
    fetch: (url, { signal: _, ...init }) =>
      world.time.until(world.start((env, context) => world.worker.fetch(new Request(url, init), env, context)).done),
    out: (text) => out.push(text),
    err: (text) => err.push(text),
  });
  return { code, out: out.join("\n"), err: err.join("\n") };
}
