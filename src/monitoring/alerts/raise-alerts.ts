// Alerts. Each tick compares the queue's health with what it has already reported, and inserts a notification for
// whatever has begun or cleared. An alert is an ordinary row, so it is retried and recorded like any other.
// conditions.ts and dead-letters.ts keep a long or recurring problem from sending many.

import type { Job } from "../../jobs/job.ts";
import { cureFor } from "../../notification/cures.ts";
import { ALERTS } from "../../notification/own-rows.ts";
import { together } from "../../runtime/database.ts";
import type { LeaseId } from "../../runtime/lease-statements.ts";
import type { Run } from "../../runtime/run.ts";
import { startOfMinute, toIso } from "../../schedule/time.ts";
import type { ChannelOptions } from "../../sends/channels.ts";
import {
  causesBetween,
  holdsAwaited,
  latestDeadAt,
  readAlertState,
  saveAlerts,
} from "../../store/monitoring/alerts.ts";
import { MAX_HOLDS, readVitals, type Vitals } from "../../store/monitoring/vitals.ts";
import { assess } from "../health/assess.ts";
import { type Alert, bodyOf } from "./alert.ts";
import { readAlertChannels } from "./alert-channels.ts";
import { type Condition, type ConditionsState, isOpen, trackConditions } from "./conditions.ts";
import { type DeadLettersState, MAX_SUMMARY_ROWS, summaryIsDue, trackDeadLetters } from "./dead-letters.ts";

interface State {
  deadLetters: DeadLettersState;
  conditions: ConditionsState;
}

/** Queues an alert for whatever has begun or cleared since the last tick. */
export async function raiseAlerts(run: Run, lease: LeaseId, jobs: Job[], options: ChannelOptions): Promise<void> {
  if (run.settings.alertChannels.length === 0) return;
  const { lanes, problems } = readAlertChannels(run, options);
  for (const { message } of problems) run.log.write("alerts.failed", { reason: message });
  await compareAndSave(run, lease, jobs, lanes);
}

async function compareAndSave(run: Run, lease: LeaseId, jobs: Job[], alertLanes: string[]): Promise<void> {
  const { db, clock, settings } = run;
  const minute = startOfMinute(clock.startedAt);
  const names = jobs.map(({ name }) => name);
  const [stored, vitals, latest, awaited] = await db.run(
    together(readAlertState<State>(), readVitals(names, clock.startedAt), latestDeadAt(), holdsAwaited()),
  );
  const deadAt = latest ?? 0;
  // Dead letters from before alerts were turned on are not news.
  const before = stored ?? { deadLetters: { toldUpTo: deadAt, toldAt: 0, spellAfter: null }, conditions: [] };

  const causes = summaryIsDue(before.deadLetters, deadAt, minute)
    ? await db.run(causesBetween(before.deadLetters.toldUpTo, deadAt, MAX_SUMMARY_ROWS))
    : undefined;
  const deadLetters = trackDeadLetters(before.deadLetters, deadAt, causes, minute);

  const ownLanes = alertLanes.filter((lane) => !awaited.includes(lane));
  const present = [...heldLanes(vitals, ownLanes, before.conditions), ...otherConditions(vitals, clock.startedAt)];
  const conditions = trackConditions(before.conditions, present, minute);

  const state: State = { deadLetters: deadLetters.state, conditions: conditions.state };
  if (JSON.stringify(state) === JSON.stringify(stored)) return;
  const rows = [...deadLetters.alerts, ...conditions.alerts].map((alert) => toRow(alert, minute));
  await db.run(saveAlerts(state, rows, settings.alertChannels, lease, clock.startedAt));
}

/** A hold on one of `ownLanes` concerns nothing but alerts, and telling of it would only make more of them. */
function heldLanes({ holds }: Vitals, ownLanes: string[], before: ConditionsState): Condition[] {
  const open = before.filter((entry) => entry.topic === "holds" && isOpen(entry));
  const listed = holds.flatMap(({ lane, error_code }): Condition[] => {
    const subject = `The lane ${lane}`;
    if (ownLanes.includes(lane) && !open.some((entry) => entry.subject === subject)) return [];
    return [{ topic: "holds", subject, line: `${subject} is held: ${error_code}. ${cureFor(error_code)}` }];
  });
  // With more holds than are listed, one that is missing may not have cleared.
  const unlisted = holds.length < MAX_HOLDS ? [] : open.map(({ topic, subject }) => ({ topic, subject, line: "" }));
  return [...listed, ...unlisted];
}

function otherConditions(vitals: Vitals, now: number): Condition[] {
  const findings = assess(vitals, now);
  const backlog = findings.filter(({ code }) => ["work_stuck", "backlog_old", "backlog_truncated"].includes(code));
  const line = backlog.map(({ message }) => message).join(" ");
  const jobs = findings
    .filter(({ code }) => code === "job_failing" || code === "job_overdue")
    .map(({ subject, message }): Condition => ({ topic: "jobs", subject: `The job ${subject}`, line: message }));
  const failures = findings
    .filter(({ code }) => code === "sends_failing")
    .map(({ message }): Condition => ({ topic: "failures", subject: "Sending", line: message }));
  const late: Condition[] = line ? [{ topic: "backlog", subject: "The queue", line }] : [];
  return [...late, ...failures, ...jobs];
}

function toRow(alert: Alert, minute: number) {
  const { topic, change, title } = alert;
  return {
    id: `${ALERTS}:${topic}:${change}:${toIso(minute)}`,
    title: `duebell${change === "cleared" ? " (cleared)" : ""}: ${title}`,
    body: bodyOf(alert),
    data: { topic, change },
  };
}
