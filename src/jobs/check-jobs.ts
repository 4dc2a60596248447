import { InvalidInput } from "../input/invalid-input.ts";
import { quote } from "../input/text.ts";
import { EARLIEST_TIME, startOfMinute } from "../schedule/time.ts";
import type { Job } from "./job.ts";
import { readTimetable } from "./runner/timetable.ts";

const NAME = /^[a-z0-9][\w.:-]{0,63}$/i;

/** Called as the Worker starts, so that a mistake fails the deploy and not a tick. @throws InvalidInput */
export function checkJobs(jobs: readonly Job<never>[] = []): void {
  const names = new Set<string>();
  for (const job of jobs) {
    try {
      if (names.has(job.name)) throw new InvalidInput("name", "two jobs have this name; give each its own");
      checkJob(job);
      names.add(job.name);
    } catch (error) {
      const { field, problem } = InvalidInput.from(error, "schedule");
      throw new InvalidInput(`jobs[${quote(String(job.name))}].${field.replace("recurrence", "schedule")}`, problem);
    }
  }
}

function checkJob(job: Job<never>): void {
  if (typeof job.name !== "string" || !NAME.test(job.name)) {
    throw new InvalidInput("name", "use up to 64 letters, digits, dots, colons, dashes and underscores");
  }
  if (job.name.startsWith("duebell.")) throw new InvalidInput("name", "duebell.* is kept for built-in jobs");
  if ("service" in job ? "run" in job || !job.service : typeof job.run !== "function") {
    throw new InvalidInput("run", "give either a function as run, or a service binding's name as service");
  }
  if (typeof job.schedule !== "string") throw new InvalidInput("schedule", "is required, as in 0 9 * * mon-fri");
  // Tried from long ago, so that a rule whose UNTIL has since passed does not stop the Worker from starting.
  if (!readTimetable(job, []).anchorAt(startOfMinute(EARLIEST_TIME))) {
    throw new InvalidInput("schedule", "the rule never occurs; check that its parts can all hold at once");
  }
}
