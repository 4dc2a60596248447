import { constant, mapResult, type Operation, together } from "../runtime/database.ts";
import type { Run } from "../runtime/run.ts";
import { DAY, startOfMinute } from "../schedule/time.ts";
import {
  pruneActions,
  pruneActivity,
  pruneCopies,
  pruneDeadLetters,
  pruneDeliveries,
  pruneJobState,
  pruneLanes,
  pruneOpenRequests,
  prunePlaces,
  pruneTicks,
  type Stretch,
  type Walked,
} from "../store/jobs/prune.ts";
import type { JobContext, JobResult, LocalJob } from "./job.ts";

const WEEK = 7 * DAY;
const STEP_ROWS = 1000;
/** On the Free plan it runs seldom: its calls are taken from sends, and the write quota allows few records anyway. */
const SCHEDULE = { paid: "every 5m", free: "47 * * * *" };
const MAX_STEPS = { paid: 50, free: 2 };
/**
 * A walk first reads only this many rows, which keeps an idle tick cheap. It takes full steps while it finds stale
 * ones.
 */
const GLANCE_ROWS = 3;

interface Places {
  lanes: string;
  requests: string;
}

/** The built-in job that deletes what is no longer needed. Dead letters stay, unless a setting says for how long. */
export function pruneJob(run: Run): LocalJob {
  return { name: "duebell.prune", schedule: SCHEDULE[run.settings.plan], run: (context) => prune(run, context) };
}

async function prune(run: Run, { state, budget, count, signal }: JobContext): Promise<JobResult> {
  const from = (await state.get<Places>("places")) ?? { lanes: "", requests: "" };
  const walks = { lanes: new Walk(from.lanes), requests: new Walk(from.requests) };
  // One call stays over, for saving the places.
  const mayGoOn = () => budget.remainingMs > 0 && budget.remainingCalls > 1 && !signal.aborted;

  let more = true;
  for (let steps = 0; more && steps < MAX_STEPS[run.settings.plan] && mayGoOn(); steps++) {
    const deleted = await step(run, walks.lanes, walks.requests);
    count(deleted);
    more = walks.lanes.goesOn || walks.requests.goesOn || Object.values(deleted).includes(STEP_ROWS);
  }

  const to = { lanes: walks.lanes.after, requests: walks.requests.after };
  if (to.lanes !== from.lanes || to.requests !== from.requests) await state.set("places", to);
  return { more };
}

async function step({ db, clock, settings, scheduledTime }: Run, laneWalk: Walk, requestWalk: Walk) {
  const now = clock.now();
  const keptMs = settings.deadLetterRetentionMs;
  const [dead_letters, deliveries, actions, places, sent, ticks, activity, job_state, open_requests, lanes] =
    await db.run(
      together(
        keptMs === undefined ? constant(0) : pruneDeadLetters(now - keptMs, STEP_ROWS),
        pruneDeliveries(now - settings.retentionMs, STEP_ROWS),
        pruneActions(now - settings.retentionMs, STEP_ROWS),
        prunePlaces(now, STEP_ROWS),
        pruneCopies(now - settings.keepSentMs, STEP_ROWS),
        pruneTicks(Math.min(now - WEEK, startOfMinute(scheduledTime)), STEP_ROWS),
        pruneActivity(now - WEEK, STEP_ROWS),
        pruneJobState(now, STEP_ROWS),
        requestWalk.step((stretch) => pruneOpenRequests(now - WEEK, stretch)),
        laneWalk.step((stretch) => pruneLanes(now - settings.retentionMs, stretch)),
      ),
    );
  return { dead_letters, deliveries, actions, places, sent, ticks, activity, job_state, open_requests, lanes };
}

/** A pass over a table that has no index to find its stale rows by. The next run goes on where this one stops. */
class Walk {
  after: string;
  goesOn = true;
  #rows = GLANCE_ROWS;

  constructor(after: string) {
    this.after = after;
  }

  step(prune: (stretch: Stretch) => Operation<Walked>): Operation<number> {
    if (!this.goesOn) return constant(0);
    return mapResult(prune({ after: this.after, rows: this.#rows }), ({ deleted, after }) => {
      this.after = after;
      this.goesOn = deleted > 0 && after !== "";
      this.#rows = STEP_ROWS;
      return deleted;
    });
  }
}
