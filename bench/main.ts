import { parseArgs } from "node:util";
import { describeMachine, writeBlock } from "./document.ts";
import { isMiss, type Scenario, toMarkdown } from "./figure.ts";
import { consumers } from "./scenarios/consumers.ts";
import { cost } from "./scenarios/cost.ts";
import { cpu } from "./scenarios/cpu.ts";
import { customers } from "./scenarios/customers.ts";
import { digests } from "./scenarios/digests.ts";
import { emails } from "./scenarios/emails.ts";
import { endpoints } from "./scenarios/endpoints.ts";
import { freePlan } from "./scenarios/free-plan.ts";
import { hungHosts } from "./scenarios/hung-hosts.ts";
import { idle } from "./scenarios/idle.ts";
import { loginCodes } from "./scenarios/login-codes.ts";
import { memory } from "./scenarios/memory.ts";
import { operations } from "./scenarios/operations.ts";
import { polling } from "./scenarios/polling.ts";
import { push } from "./scenarios/push.ts";
import { series } from "./scenarios/series.ts";
import { starvation } from "./scenarios/starvation.ts";
import { tenants } from "./scenarios/tenants.ts";
import { upcoming } from "./scenarios/upcoming.ts";
import { waiting } from "./scenarios/waiting.ts";
import { webhooks } from "./scenarios/webhooks.ts";

const SCENARIOS = new Map<string, Scenario>([
  ["webhooks", webhooks],
  ["push", push],
  ["emails", emails],
  ["tenants", tenants],
  ["endpoints", endpoints],
  ["series", series],
  ["customers", customers],
  ["consumers", consumers],
  ["starvation", starvation],
  ["waiting", waiting],
  ["hung-hosts", hungHosts],
  ["idle", idle],
  ["memory", memory],
  ["cpu", cpu],
  ["operations", operations],
  ["upcoming", upcoming],
  ["cost", cost],
  ["digests", digests],
  ["login-codes", loginCodes],
  ["polling", polling],
  ["free-plan", freePlan],
]);

const USAGE = `Usage: npm run bench -- [--write] [scenario...]

Runs the scenarios named, or all of them, and exits with 1 if any misses its target.
  --write   also put the results in docs/performance.md

Scenarios: ${[...SCENARIOS.keys()].join(", ")}`;

function readArguments() {
  try {
    const options = { write: { type: "boolean" }, help: { type: "boolean", short: "h" } } as const;
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    const unknown = positionals.find((name) => !SCENARIOS.has(name));
    if (unknown !== undefined) throw new Error(`There is no scenario named ${JSON.stringify(unknown)}.`);
    const chosen = [...SCENARIOS].filter(([name]) => positionals.length === 0 || positionals.includes(name));
    return { ...values, chosen };
  } catch (error) {
    console.error(`${(error as Error).message}\n\n${USAGE}`);
    process.exit(2);
  }
}

/** Answers whether the scenario ran and met every target. */
async function play(name: string, scenario: Scenario, write = false): Promise<boolean> {
  console.log(`\n## ${name}\n`);
  const startedAt = performance.now();
  try {
    const figures = await scenario();
    console.log(`${toMarkdown(figures)}\n\n(${Math.round((performance.now() - startedAt) / 1000)} s)`);
    if (write) await writeBlock(name, toMarkdown(figures));
    for (const { label, target } of figures.filter(isMiss))
      console.log(`Missed: ${label}, which must be ${target?.text}`);
    return !figures.some(isMiss);
  } catch (error) {
    console.error(error);
    return false;
  }
}

const { help, write, chosen } = readArguments();
if (help) console.log(USAGE);
else {
  console.log(describeMachine());
  if (write) await writeBlock("machine", describeMachine());
  const missed: string[] = [];
  for (const [name, scenario] of chosen) if (!(await play(name, scenario, write))) missed.push(name);
  console.log(missed.length === 0 ? "\nEvery target was met." : `\nMissed or failed: ${missed.join(", ")}`);
  process.exitCode = missed.length === 0 ? 0 : 1;
}
