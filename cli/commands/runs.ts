import type { Command } from "../command.ts";
import { EXIT } from "../exit.ts";
import { align } from "../table.ts";

const FIGURES = ["claimed", "delivered", "failed", "deferred", "dead_lettered", "truncated", "duration_ms"] as const;

interface JobRun {
  outcome: string;
  period: string;
  detail: string | null;
  counters: Record<string, number>;
}

export const tick: Command = {
  usage: "",
  summary: "Run a tick now",
  arity: [0, 0],
  flags: [],
  async run(api) {
    const json = await api.ask<Record<(typeof FIGURES)[number], number | boolean>>("POST", "/v1/ticks");
    return { json, text: [align(FIGURES.map((name) => [name, json[name]]))] };
  },
};

export const run: Command = {
  usage: "<job>",
  summary: "Run a job now",
  arity: [1, 1],
  flags: [],
  async run(api, [name = ""]) {
    const json = await api.ask<JobRun>("POST", `/v1/jobs/${encodeURIComponent(name)}/runs`);
    const { outcome, period, detail, counters } = json;
    return {
      json,
      code: outcome === "ok" ? EXIT.ok : outcome === "degraded" ? EXIT.degraded : EXIT.failed,
      text: [align(Object.entries({ outcome, period, detail })), align(Object.entries(counters))],
    };
  },
};
