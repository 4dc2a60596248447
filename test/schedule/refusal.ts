import { InvalidInput } from "../../src/input/invalid-input.ts";

/** The result, or the refusal. Any other error is a bug and fails the test. */
export function attempt<Result>(run: () => Result): Result | InvalidInput {
  try {
    return run();
  } catch (error) {
    if (error instanceof InvalidInput) return error;
    throw error;
  }
}

export function refusalOf(run: () => unknown): string {
  const outcome = attempt(run);
  if (outcome instanceof InvalidInput) return outcome.message;
  throw new Error(`Expected a refusal, got ${JSON.stringify(outcome)}`);
}
