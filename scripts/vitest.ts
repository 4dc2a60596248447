import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";

export interface TestResult {
  fullName: string;
  status: string;
  failureMessages: string[];
  meta: { reached?: Record<string, number> };
}

/** Runs vitest in `root`, and gives the tests that ran. It throws, with vitest's output, if none did. */
export async function runVitest(root: string, args: string[], env: Record<string, string> = {}): Promise<TestResult[]> {
  const folder = await mkdtemp(join(tmpdir(), "duebell-report-"));
  const report = join(folder, "report.json");
  const command = ["node_modules/vitest/vitest.mjs", "run", "--reporter=json", `--outputFile=${report}`, ...args];
  const vitest = spawn(process.execPath, command, { cwd: root, env: { ...process.env, ...env } });
  let output = "";
  for (const stream of [vitest.stdout, vitest.stderr]) stream.on("data", (chunk) => (output += chunk));
  await once(vitest, "close");

  const json = await readFile(report, "utf8").catch(() => '{"testResults":[]}');
  await rm(folder, { recursive: true });
  const files: { message: string; assertionResults: TestResult[] }[] = JSON.parse(json).testResults;
  const ran = files.flatMap((file) => file.assertionResults).filter(({ status }) => /^(passed|failed)$/.test(status));
  if (ran.length > 0) return ran;
  throw new Error(
    [`No test ran for: vitest ${args.join(" ")}`, ...files.map((file) => file.message), output].join("\n"),
  );
}
