import type { Command } from "../command.ts";
import { EXIT, Failure } from "../exit.ts";
import { align, capped, shorten, table, toSeconds } from "../table.ts";

interface Health {
  status: string;
  reasons?: { code: string; message: string }[];
  last_tick_at?: string | null;
  oldest_due_ms?: number;
  counts?: { due: number; waiting?: number; dead_letters: number; holds: number };
  holds?: { lane: string; error_code: string | null; held_since: string }[];
  jobs?: Record<"name" | "outcome" | "last_success_at" | "due_at" | "detail", string | null>[];
}

const PAUSED_SHOWN = 25;

export const status: Command = {
  usage: "",
  summary: "Health, and the reasons for it",
  arity: [0, 0],
  flags: [],
  async run(api) {
    const health = await api.ask<Health>("GET", "/health");
    const { status, reasons, holds = [], jobs = [] } = health;
    if (api.hasToken && !reasons) {
      throw new Failure(EXIT.unreachable, `the status is ${status}, but the Worker did not accept the token`);
    }
    // Health has no counts if it was asked without the token, or could not read the database.
    const paused = health.counts && (await api.call("pausedTenants", { limit: PAUSED_SHOWN }));
    return {
      json: health,
      code: status === "ok" ? EXIT.ok : status === "degraded" ? EXIT.degraded : EXIT.failed,
      text: [
        [status, ...align((reasons ?? []).map(({ code, message }) => [`  ${code}`, message]))],
        reasons ? figures(health) : ["Give DUEBELL_TOKEN or --token for the details."],
        table(
          ["HELD LANE", "ERROR", "SINCE"],
          holds.map(({ lane, error_code, held_since }) => [lane, error_code, toSeconds(held_since)]),
        ),
        table(
          ["PAUSED TENANT", "SINCE"],
          (paused?.tenants ?? []).map(({ tenant, paused_at }) => [tenant, toSeconds(paused_at)]),
        ),
        paused?.next_cursor ? ["More tenants are paused; see duebell paused-tenants."] : [],
        table(
          ["JOB", "OUTCOME", "LAST SUCCESS", "NEXT", "DETAIL"],
          jobs.map((job) => [
            job.name,
            job.outcome,
            toSeconds(job.last_success_at),
            toSeconds(job.due_at),
            shorten(job.detail),
          ]),
        ),
      ],
    };
  },
};

function figures({ counts, last_tick_at, oldest_due_ms = 0 }: Health): string[] {
  if (!counts) return [];
  const { due, waiting = 0 } = counts;
  const oldest = due + waiting > 0 ? [["Oldest", `${Math.round(oldest_due_ms / 1000)} s late`]] : [];
  return align([
    ["Last tick", toSeconds(last_tick_at) ?? "none lately"],
    ["Due", capped(due)],
    ["Waiting", capped(waiting) + (waiting > 0 ? ": see duebell waiting" : "")],
    ...oldest,
    ["Dead letters", capped(counts.dead_letters)],
  ]);
}

export const doctor: Command = {
  usage: "",
  summary: "Check the migrations, the settings, the credentials and the cron",
  arity: [0, 0],
  flags: [],
  async run(api) {
    const json = await api.ask<{ checks: Record<"name" | "result" | "detail", string>[] }>("GET", "/v1/diagnosis");
    return {
      json,
      code: json.checks.some(({ result }) => result === "failed") ? EXIT.failed : EXIT.ok,
      text: [
        align(json.checks.map(({ name, result, detail }) => [result === "failed" ? "FAILED" : result, name, detail])),
      ],
    };
  },
};
