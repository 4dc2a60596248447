import { type ChannelOptions, createChannels } from "../channels/registry.ts";
import { constant, together } from "../runtime/database.ts";
import type { Run } from "../runtime/run.ts";
import { countDue } from "../store/due.ts";
import type { AttemptContext } from "./attempt.ts";
import { Backlog } from "./backlog.ts";
import { FanOut } from "./fan-out.ts";
import { Gates } from "./gates.ts";
import { Hand } from "./hand.ts";
import { Intake, type Scope } from "./intake.ts";
import type { Prepare } from "./prepare.ts";
import { withdrawn } from "./request.ts";
import type { Tally } from "./tally.ts";
import { Tasks } from "./tasks.ts";
import { type Fence, Writer } from "./writer.ts";

/** Stalls and deadlines announce themselves by no event, so the loop looks this often. */
const LOOK_EVERY_MS = 250;

export interface DeliveryOptions extends ChannelOptions {
  prepare?: Prepare;
}

/**
 * Claim, fan out, decide, write back: until nothing is due or a budget is spent. The steps overlap, so that the next
 * page is claimed while the last is still being sent. A row is decided, in `Hand`, as its last send ends.
 */
export async function drain(
  run: Run,
  fence: Fence,
  options: DeliveryOptions,
  scope: Scope,
  tally: Tally,
): Promise<void> {
  const { clock, budget } = run;
  const context = assemble(run, fence, options, scope, tally);
  const { writer, hand, backlog, gates } = context;
  const tasks = new Tasks();
  const intake = new Intake(context, scope);
  const fanOut = new FanOut(context, tasks);
  const halfTime = clock.now() + budget.remainingMs / 2;

  const mayGoOn = () => budget.remainingMs > 0 && !fanOut.outOfCalls && fence.lasts(0) && !tasks.failure;
  const canClaim = () => intake.mayFindMore && intake.rowsLeft > 0;

  while (mayGoOn()) {
    fanOut.startSends();

    if (!intake.busy) {
      const wantsRows = canClaim() && backlog.isHungry(fanOut.flights);
      if (wantsRows && hand.isFull) backlog.shedStalled(fanOut.flights);
      const quiet = backlog.isEmpty && tasks.idle;

      // A trial may kill the run, so the other rows go first, but not for ever.
      if (intake.hasSuspectToTry && clock.now() >= halfTime) tasks.start(() => intake.tryNextSuspect());
      else if (wantsRows && !hand.isFull) tasks.start(() => intake.claimPage());
      else if (intake.hasSuspectToTry && quiet) tasks.start(() => intake.tryNextSuspect());
      else if (quiet && gates.worksPacedLanes && intake.rowsLeft > 0) tasks.start(() => intake.leaveLanesAndClaim());
      else if (quiet) break;
    }

    fanOut.flushIfDue();
    const wakeAt = Math.min(backlog.nextOpening(), writer.busy ? Infinity : writer.flushDueAt, budget.deadline);
    await tasks.changed(Math.min(wakeAt - clock.now(), LOOK_EVERY_MS));
  }

  // Whatever has not started goes back to D1, and whatever has is waited for.
  for (;;) {
    backlog.deferWhere(() => withdrawn(clock.now(), "out_of_budget"));
    if (tasks.idle) break;
    if (!tasks.failure) fanOut.flushIfDue();
    await tasks.changed(LOOK_EVERY_MS);
  }
  if (intake.releaseSuspects()) tally.truncated = true;

  const cutShort = (intake.mayFindMore || tally.truncated) && !scope.only;
  const last = together(gates.leave(), cutShort ? countDue(clock.now(), 1, run.id) : constant(0));
  const [, stillDue] = writer.hasUnwritten || last.statements.length > 0 ? await writer.run(last) : [undefined, 0];
  tally.leftDue ||= stillDue > 0;
  tally.truncated ||= tally.leftDue;
  if (tasks.failure) throw tasks.failure.error;
}

function assemble(run: Run, fence: Fence, options: DeliveryOptions, scope: Scope, tally: Tally): AttemptContext {
  const gates = new Gates(run, fence, scope.probe);
  const writer = new Writer(run, fence, gates);
  const hand = new Hand(run, createChannels(run, options), writer, tally);
  const backlog = new Backlog(run, (send, deferral) => hand.resolve(send, deferral));
  return { run, fence, gates, writer, hand, backlog, tally, prepare: options.prepare };
}
