// What a job remembers between runs: its own state, and the keys of the effects that it has performed.

import { InvalidInput } from "../../input/invalid-input.ts";
import { byteLength } from "../../notification/json.ts";
import type { Operation } from "../../runtime/database.ts";
import { LeaseLost } from "../../runtime/lease.ts";
import { type Run, randomId } from "../../runtime/run.ts";
import {
  claimEntry,
  deleteEntry,
  type Entry,
  markEntry,
  readEntry,
  readKeys,
  writeEntry,
} from "../../store/jobs/job-state.ts";
import type { JobBudget, JobState, OnceOptions } from "../job.ts";
import type { Assignment } from "./assignment.ts";
import { effectQueue } from "./effect-queue.ts";

const MAX_KEY_LENGTH = 500;
const MAX_VALUE_BYTES = 1_000_000;

export class Memory implements JobState {
  /** Something was written, so another run would not start from the same place. */
  progressed = false;
  readonly #run: Run;
  readonly #assignment: Assignment;
  readonly #budget: JobBudget;
  readonly #check: () => void;
  readonly #inTurn: ReturnType<typeof effectQueue>;
  /** Read a scope at a time, so that a resumed run passes over what is done without a call for each key. */
  readonly #performed = new Map<string, Promise<Set<string>>>();

  /** `check` throws once the run may start nothing more. */
  constructor(run: Run, assignment: Assignment, budget: JobBudget, check: () => void) {
    this.#run = run;
    this.#assignment = assignment;
    this.#budget = budget;
    this.#check = check;
    this.#inTurn = effectQueue(budget);
  }

  async get<Value>(key: string): Promise<Value | undefined> {
    this.#check();
    const { db, clock } = this.#run;
    const json = await db.run(readEntry(this.#assignment.job, scoped("state", key), clock.now()));
    return json === undefined ? undefined : JSON.parse(json);
  }

  async set(key: string, value: unknown, { keepMs }: { keepMs?: number } = {}): Promise<void> {
    await this.#write(writeEntry(this.#entry(scoped("state", key), value, keepMs), this.#assignment.lease));
  }

  async delete(key: string): Promise<void> {
    await this.#write(deleteEntry(this.#assignment.job, scoped("state", key), this.#assignment.lease));
  }

  async once(key: string, effect: () => unknown, options: OnceOptions = {}): Promise<boolean> {
    const { guarantee = "at-least-once", scope = "period", keepMs = this.#run.settings.retentionMs } = options;
    checkChoice("guarantee", guarantee, ["at-least-once", "at-most-once"]);
    checkChoice("scope", scope, ["period", "job"]);
    const prefix = scope === "job" ? "once" : `once@${this.#assignment.period}`;
    const entry = this.#entry(scoped(prefix, key), randomId(), keepMs);

    const performed = await this.#performedIn(prefix);
    if (performed.has(entry.key)) return false;
    performed.add(entry.key);
    try {
      return await this.#inTurn(async () => {
        this.#check();
        return guarantee === "at-most-once" ? this.#claimBefore(entry, effect) : this.#markAfter(entry, effect);
      });
    } catch (error) {
      performed.delete(entry.key);
      throw error;
    }
  }

  async #claimBefore(entry: Entry, effect: () => unknown): Promise<boolean> {
    const { db, clock } = this.#run;
    // Make sure of a call for the effect first. Otherwise the key would be used up, and the effect never performed.
    const release = this.#budget.reserve(1);
    const { held, won } = await db.run(claimEntry(entry, this.#assignment.lease, clock.now())).finally(release);
    this.#noteWrite(held);
    if (won) await effect();
    return won;
  }

  async #markAfter(entry: Entry, effect: () => unknown): Promise<boolean> {
    const release = this.#budget.reserve(1);
    try {
      await effect();
    } finally {
      release();
    }
    await this.#run.db.run(markEntry(entry));
    this.progressed = true;
    return true;
  }

  #performedIn(scope: string): Promise<Set<string>> {
    const { db, clock } = this.#run;
    const keys =
      this.#performed.get(scope) ??
      db.run(readKeys(this.#assignment.job, scope, clock.now())).then((found) => new Set(found));
    this.#performed.set(scope, keys);
    return keys;
  }

  async #write(operation: Operation<boolean>): Promise<void> {
    this.#check();
    this.#noteWrite(await this.#run.db.run(operation));
  }

  #noteWrite(leaseHeld: boolean): void {
    if (!leaseHeld) {
      this.#assignment.lease.lose();
      throw new LeaseLost();
    }
    this.progressed = true;
  }

  #entry(key: string, given: unknown, keepMs: number | undefined): Entry {
    const value: string | undefined = JSON.stringify(given);
    if (value === undefined || byteLength(value) > MAX_VALUE_BYTES) {
      throw new InvalidInput("value", "must be JSON of at most 1 MB");
    }
    if (keepMs !== undefined && !(keepMs > 0)) throw new InvalidInput("keepMs", "must be a number above 0");
    const expiresAt = this.#run.clock.now() + Math.ceil(keepMs ?? Infinity);
    return { job: this.#assignment.job, key, value, expiresAt: Number.isSafeInteger(expiresAt) ? expiresAt : null };
  }
}

function scoped(scope: string, key: string): string {
  if (typeof key !== "string" || key.length > MAX_KEY_LENGTH) {
    throw new InvalidInput("key", `must be a string of at most ${MAX_KEY_LENGTH} characters`);
  }
  return `${scope}:${key}`;
}

function checkChoice(field: string, value: string, choices: string[]): void {
  if (!choices.includes(value)) throw new InvalidInput(field, `must be ${choices.join(" or ")}`);
}
