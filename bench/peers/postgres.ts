import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LOOPBACK, listen } from "../harness/loopback.ts";

const DEBIAN_VERSIONS = "/usr/lib/postgresql";

function findPrograms(): string {
  if (process.env.PG_BIN) return process.env.PG_BIN;
  const versions = existsSync(DEBIAN_VERSIONS) ? readdirSync(DEBIAN_VERSIONS).map(Number) : [];
  if (versions.length === 0)
    throw new Error("Install Debian's postgresql, or set PG_BIN to the folder that has initdb");
  return join(DEBIAN_VERSIONS, String(Math.max(...versions)), "bin");
}

/** PostgreSQL refuses to run as root. */
function findAccount(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string) => Number(execFileSync("id", [flag, "postgres"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

async function findFreePort(): Promise<string> {
  const listener = await listen(() => undefined);
  listener.close();
  return new URL(listener.url).port;
}

/** Starts a throwaway server with default settings, which lasts until this process exits. Gives its URL. */
export async function startPostgres(): Promise<string> {
  const [programs, account, port] = [findPrograms(), findAccount(), await findFreePort()];
  const folder = mkdtempSync(join(tmpdir(), "duebell-peers-"));
  const run = (program: string, ...args: string[]) =>
    execFileSync(join(programs, program), ["--pgdata=data", ...args], { ...account, cwd: folder, stdio: "pipe" });

  process.once("SIGINT", () => process.exit(130));
  process.once("SIGTERM", () => process.exit(143));
  process.once("exit", () => {
    if (existsSync(join(folder, "data/postmaster.pid"))) run("pg_ctl", "stop", "--mode=immediate");
    rmSync(folder, { recursive: true });
  });

  const password = randomBytes(16).toString("hex");
  writeFileSync(join(folder, "password"), password);
  if (account) chownSync(folder, account.uid, account.gid);
  run("initdb", "--username=bench", "--pwfile=password", "--auth=scram-sha-256", "--no-sync");
  run("pg_ctl", "start", "--log=log", `--options=-h ${LOOPBACK} -p ${port} -k ''`);
  return `postgres://bench:${password}@${LOOPBACK}:${port}/postgres`;
}
