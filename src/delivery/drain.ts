import { constant, together } from "../runtime/database.ts";
import type { Run } from "../runtime/run.ts";
import { countDue } from "../store/queue/due.ts";
import { Intake } from "./claim/claimer.ts";
import { assemble, type DeliveryOptions, type DrainContext, type Scope } from "./context.ts";
import { FanOut } from "./fan-out.ts";
import type { Tally } from "./record/tally.ts";
import type { Fence } from "./record/writer.ts";
import { Tasks } from "./tasks.ts";

/** A stalled lane announces itself by no event, so the loop looks this often. */
const LOOK_EVERY_MS = 250;

/**
 * Claim, fan out, decide, write back: until nothing is due or a budget is spent. The steps overlap, so that the next
 * page is claimed while the last is still being sent. A row is decided, in `Hand`, as its last send ends.
 */
export async function drain(run: Run, fence: Fence, options: DeliveryOptions, scope: Scope, tally: Tally) {
  const context = assemble(run, fence, options, scope, tally);
  const tasks = new Tasks();
  const intake = new Intake(context, tasks);
  const fanOut = new FanOut(context, tasks);

  while (run.budget.remainingMs > 0 && !fanOut.outOfCalls && fence.lasts(0) && !tasks.failure) {
    intake.claimIfNeeded(fanOut.flights);
    fanOut.startSends();
    if (tasks.idle && context.backlog.isEmpty) break;
    fanOut.writeBackIfDue();
    await tasks.changed(Math.min(fanOut.nextChanceInMs, LOOK_EVERY_MS));
  }

  // Whatever has not started goes back to D1, and whatever has is waited for.
  for (fanOut.handBack(); !tasks.idle; fanOut.handBack()) {
    if (!tasks.failure) fanOut.writeBackIfDue();
    await tasks.changed(LOOK_EVERY_MS);
  }
  intake.handBack();

  await writeTheRest(context, intake.mayFindMore);
  if (tasks.failure) throw tasks.failure.error;
}

/** The last call also asks whether a drain that was cut short has in fact left anything due. */
async function writeTheRest({ run, scope, tally, gates, writer }: DrainContext, mayFindMore: boolean): Promise<void> {
  const cutShort = (mayFindMore || tally.truncated) && !scope.only;
  const last = together(gates.leave(), cutShort ? countDue(run.clock.now(), 1, run.id) : constant(0));
  if (!writer.hasUnwritten && last.statements.length === 0) return;
  const [, stillDue] = await writer.run(last);
  tally.leftDue ||= stillDue > 0;
  tally.truncated ||= tally.leftDue;
}
