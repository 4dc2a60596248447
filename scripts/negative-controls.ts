// npm run test:controls: takes each guard out of a copy of the source, and demands that a test notices.

import { cp, mkdtemp, readFile, realpath, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { runVitest } from "./vitest.ts";

interface Control {
  guard: string;
  /** In this file, the one match of the pattern is replaced. */
  mutation: [file: string, pattern: RegExp, replacement: string];
  /** A file in test/proof, and part of the name of a test in it. */
  test: [file: string, name: string];
}

const CONTROLS: Control[] = [
  {
    guard: "tick claim",
    mutation: ["src/store/ticks.ts", /ON CONFLICT DO NOTHING/, "ON CONFLICT DO UPDATE SET run_id = excluded.run_id"],
    test: ["rival-runs", "the same tick twice does its work once"],
  },
  {
    guard: "lease fence, on writes",
    mutation: ["src/runtime/lease-statements.ts", /(?<=sql`)EXISTS \(SELECT 1 FROM duebell_leases .*\)`/, "true`"],
    test: ["rival-runs", "that froze before it claims"],
  },
  {
    guard: "lease fence, on sends",
    mutation: ["src/runtime/lease.ts", /return Math.max.* < this.#expiresAt/, "return this.#expiresAt > 0"],
    test: ["rival-runs", "that froze between its search and its post"],
  },
  {
    guard: "claim, on other claims",
    mutation: ["src/store/sends.ts", /claimed_by IN \$\{LIVE_RUNS\}/, "false"],
    test: ["rival-runs", "two ticks and two consumers at once"],
  },
  {
    guard: "claim, on the planner's write",
    mutation: ["src/planner/sql/write.ts", /stops.length > 0 \? stops : undefined/, "undefined"],
    test: ["planner", "does not end a send that has been claimed"],
  },
  {
    guard: "revision",
    mutation: ["src/planner/sql/write.ts", /AND own.revision = item.value ->> '\$.as_read.revision'/, ""],
    test: ["planner", "an owner's write"],
  },
  {
    guard: "time of creation",
    mutation: ["src/planner/sql/write.ts", /AND own.created_at = item.value ->> '\$.as_read.created_at'/, ""],
    test: ["planner", "an owner's write"],
  },
  {
    guard: "check as a request leaves",
    mutation: ["src/sender/request.ts", /wanted === sends.length/, "true"],
    test: ["planner", "between the claim and the request"],
  },
  {
    guard: "marker",
    mutation: ["src/store/records.ts", /ON CONFLICT/, "AND item.value ->> 'outcome' <> 'delivered' ON CONFLICT"],
    test: ["planner", "is inserted again"],
  },
  {
    guard: "key of a changed e-mail",
    mutation: ["src/sender/open-request.ts", /if \(before.errors > 0\)/, "if (before)"],
    test: ["unknown-outcomes", "is not sent again although the row was edited"],
  },
  {
    guard: "batch key",
    mutation: ["src/sender/sql/open-requests.ts", /key GLOB 'batch_\*'/, "false"],
    test: ["simulation", "no history loses"],
  },
  {
    guard: "history check",
    mutation: ["src/channels/slack/history.ts", /if \(match\) return .*/, ""],
    test: ["sweep", "three rows on three channels a tick that is killed after"],
  },
  {
    guard: "crash isolation",
    mutation: ["src/sender/claimer.ts", /crashes >= CRASHES_OF_SUSPECT/, "false"],
    test: ["rival-runs", "kills every invocation in its send"],
  },
];

const ROOT = fileURLToPath(new URL("..", import.meta.url));
const NOT_COPIED = ["node_modules", ".git", ".wrangler", ".dev.vars", "dist"];

function runTests(copy: string, controls: Control[]) {
  const files = new Set(controls.map(({ test: [file] }) => `test/proof/${file}.test.ts`));
  return runVitest(copy, [...files, "-t", controls.map(({ test: [, name] }) => name).join("|")]);
}

async function mutate(copy: string, { guard, mutation: [file, pattern, replacement] }: Control) {
  const path = join(copy, file);
  const original = await readFile(path, "utf8");
  const matches = original.match(new RegExp(pattern, "g"))?.length ?? 0;
  if (matches !== 1)
    throw new Error(`The mutation for "${guard}" is stale: ${pattern} has ${matches} matches in ${file}`);
  return { path, original, mutated: original.replace(pattern, replacement) };
}

/** Only a failed assertion counts: a mutation that merely crashes the code shows nothing about the guard. */
async function isCaught(copy: string, control: Control): Promise<boolean> {
  const { path, original, mutated } = await mutate(copy, control);
  await writeFile(path, mutated);
  const results = await runTests(copy, [control]);
  await writeFile(path, original);

  const failure = results.find(({ failureMessages }) => failureMessages[0]?.startsWith("AssertionError"));
  console.log(`${failure ? "caught    " : "NOT CAUGHT"}  ${control.guard}`);
  const { fullName, failureMessages = [] } = failure ?? results[0] ?? {};
  const reason = failureMessages[0]?.split(/\n(?:\s+at |\{)/)[0]?.split("\n") ?? ["it passed"];
  for (const line of [fullName, ...reason.slice(0, 2)]) console.log(`            ${line}`);
  return failure !== undefined;
}

const copy = await realpath(await mkdtemp(join(tmpdir(), "duebell-controls-")));
try {
  await cp(ROOT, copy, { recursive: true, filter: (path) => !NOT_COPIED.includes(basename(path)) });
  await symlink(join(ROOT, "node_modules"), join(copy, "node_modules"), "junction");
  for (const control of CONTROLS) await mutate(copy, control);

  const broken = (await runTests(copy, CONTROLS)).find(({ status }) => status !== "passed");
  if (broken) throw new Error(`"${broken.fullName}" fails with every guard in place`);
  console.log(`The tests pass with every guard in place. Removing ${CONTROLS.length} guards, one at a time:\n`);
  for (const control of CONTROLS) if (!(await isCaught(copy, control))) process.exitCode = 1;
} finally {
  await rm(copy, { recursive: true });
}
