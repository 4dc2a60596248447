import { InvalidInput } from "../input/invalid-input.ts";

/** The input is valid, but the notification is not in a state to take it. Nothing was written. */
export class Conflict extends Error {
  override readonly name = "Conflict";
}

export function changedMeanwhile(): Conflict {
  return new Conflict("the notification has changed since it was read");
}

/** A change to many rows failed part of the way through, for the reason in `cause`. The same call again does the rest. */
export class Interrupted extends Error {
  override readonly name = "Interrupted";
  /** How many rows it had changed. */
  readonly changed: number;

  constructor(changed: number, cause: unknown) {
    super(`the call stopped after changing ${changed} rows; make the same call again for the rest`, { cause });
    this.changed = changed;
  }
}

/** The triggers see what validation cannot, such as a change that takes a stored row past its size. */
export function rethrowRefusal(error: unknown): never {
  const [, field = "notification", problem] = /notifications(?:\.(\w+))?: (.+?): SQLITE_/.exec(String(error)) ?? [];
  throw problem ? new InvalidInput(field, problem) : error;
}
