import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { freePort } from "../../cli/dev/free-port.ts";
import { LOOPBACK } from "../../cli/inbox/server.ts";

const PATIENCE_MS = 120_000;
const WRANGLER = "node_modules/wrangler/bin/wrangler.js";

export async function run(directory: string, command: string, ...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)(command, args, { cwd: directory })).stdout;
  } catch (error) {
    const { message, stdout } = error as Error & { stdout?: string };
    throw new Error(`${message}${stdout ?? ""}`);
  }
}

export function wrangler(project: string, ...args: string[]): Promise<string> {
  return run(project, process.execPath, WRANGLER, ...args);
}

/** A user's project, outside the checkout, with these packages installed. */
export async function createProject(project: string, packages: string[]): Promise<void> {
  await mkdir(project);
  await writeFile(join(project, "package.json"), JSON.stringify({ name: "shop", private: true, type: "module" }));
  await run(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...packages);
}

/** Replaces what `duebell init` made with an app that has tables of its own and uses every entry point. */
export async function becomeShop(project: string): Promise<void> {
  for (const made of ["wrangler.jsonc", ".wrangler"]) await rm(join(project, made), { recursive: true });
  await cp(new URL("project", import.meta.url), project, { recursive: true });
}

/** Runs `work` against `wrangler dev`, started with these arguments. */
export async function withWorker(project: string, args: string[], work: (url: string) => Promise<void>) {
  const [port, inspectorPort] = [await freePort(0), await freePort(0)];
  const address = ["--ip", LOOPBACK, "--port", String(port), "--inspector-port", String(inspectorPort)];
  await withServer(project, [WRANGLER, "dev", ...args, ...address], "Ready on", () =>
    work(`http://${LOOPBACK}:${port}`),
  );
}

/** Runs `work` once a Node program has printed `ready`, and gives it what has been printed until then. */
export async function withServer(
  project: string,
  args: string[],
  ready: string,
  work: (output: string) => Promise<void>,
) {
  const child = spawn(process.execPath, args, { cwd: project });
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  try {
    await until(`${args[0]} to start`, () => output.includes(ready) || child.exitCode !== null);
    if (child.exitCode !== null) throw new Error(`${args[0]} did not start`);
    await work(output);
  } catch (error) {
    console.error(output);
    throw error;
  } finally {
    child.kill();
    await exited;
  }
}

export async function until(awaited: string, condition: () => boolean | Promise<boolean>): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${awaited}`);
    await sleep(100);
  }
}
