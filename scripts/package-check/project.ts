import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, writeFile } from "node:fs/promises";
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
  await cp(new URL("project", import.meta.url), project, { recursive: true });
  await writeFile(join(project, "package.json"), JSON.stringify({ name: "shop", private: true, type: "module" }));
  await run(project, "npm", "install", "--no-audit", "--no-fund", "--prefer-offline", ...packages);
}

/** Runs `work` against `wrangler dev`, started with these arguments. */
export async function withWorker(project: string, args: string[], work: (url: string) => Promise<void>) {
  const [port, inspectorPort] = [await freePort(0), await freePort(0)];
  const address = ["--ip", LOOPBACK, "--port", String(port), "--inspector-port", String(inspectorPort)];
  const child = spawn(process.execPath, [WRANGLER, "dev", ...args, ...address], { cwd: project });
  const exited = once(child, "exit");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => {
      output += chunk;
    });
  }
  try {
    await until("wrangler dev to start", () => output.includes("Ready on") || child.exitCode !== null);
    if (child.exitCode !== null) throw new Error("wrangler dev did not start");
    await work(`http://${LOOPBACK}:${port}`);
  } catch (error) {
    console.error(output);
    throw error;
  } finally {
    child.kill();
    await exited;
  }
}

export async function until(awaited: string, condition: () => boolean): Promise<void> {
  const deadline = Date.now() + PATIENCE_MS;
  while (!condition()) {
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${awaited}`);
    await sleep(100);
  }
}
