import type { SQL } from "drizzle-orm";
import { MINUTE, SECOND, startOfMinute } from "../schedule/time.ts";
import { mapResult, type Operation } from "./database.ts";
import { acquireLease, type Holder, type LeaseId, releaseLease, renewLease } from "./lease-statements.ts";
import type { Run } from "./run.ts";

const TERM_MS = 65 * SECOND;
const HEARTBEAT_MS = 15 * SECOND;
const LAST_WRITE_MS = 4 * SECOND;

/**
 * A lease lasts past the next tick, which then leaves a live run alone. It ends by the tick after that, which takes
 * over a dead one. The lease of a run that has a fixed life ends just after that life.
 */
function endOfTerm({ clock, budget }: Run): number {
  const now = clock.now();
  return Math.min(now + TERM_MS, startOfMinute(now) + 2 * MINUTE, budget.endsAt + LAST_WRITE_MS);
}

export class LeaseLost extends Error {
  override readonly name = "LeaseLost";
  override readonly message = "this run no longer holds the lease";
}

/** The right to do one named piece of work, kept alive by a heartbeat. Once lost it is never regained. */
export class Lease implements LeaseId {
  readonly name: string;
  readonly runId: string;
  readonly #run: Run;
  readonly #lost = new AbortController();
  #expiresAt = 0;
  #heartbeat: ReturnType<typeof setTimeout> | null = null;

  /** Rows are claimed for as long as any lease carries their run's id, so other work passes an id of its own. */
  constructor(run: Run, name: string, runId = run.id) {
    this.#run = run;
    this.name = name;
    this.runId = runId;
  }

  /** Gives whoever has the lease afterwards. If that is us, the heartbeat runs until `release`. */
  acquire(condition?: SQL): Operation<Holder | undefined> {
    const now = this.#run.clock.now();
    return mapResult(acquireLease(this, now, endOfTerm(this.#run), condition), (holder) => {
      if (holder?.run_id === this.runId) this.#keepUntil(holder.expires_at);
      return holder;
    });
  }

  /** Aborts once the lease is lost or released. */
  get signal(): AbortSignal {
    return this.#lost.signal;
  }

  /** Whether, as far as we know, it will still be ours after `ms`, or for the rest of the run's life. */
  lasts(ms: number): boolean {
    const { clock, budget } = this.#run;
    return Math.max(clock.now(), Math.min(clock.now() + ms, budget.endsAt)) < this.#expiresAt;
  }

  lose(): void {
    this.#expiresAt = 0;
    clearTimeout(this.#heartbeat);
    this.#lost.abort(new LeaseLost());
  }

  /** Stops the heartbeat now. Run the operation last in the batch that holds the work's final writes. */
  release(): Operation {
    this.lose();
    return releaseLease(this);
  }

  #keepUntil(expiresAt: number): void {
    this.#expiresAt = expiresAt;
    this.#heartbeat = setTimeout(() => void this.#renew(), HEARTBEAT_MS);
  }

  async #renew(): Promise<void> {
    const { db } = this.#run;
    const expiresAt = endOfTerm(this.#run);
    // If the call fails, the lease still stands until its time, and the next renewal tries again.
    const renewed = await db.run(renewLease(this, expiresAt)).catch(() => undefined);
    if (renewed === false || !this.lasts(0)) this.lose();
    else this.#keepUntil(renewed ? expiresAt : this.#expiresAt);
  }
}
