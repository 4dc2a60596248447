// How bad input is reported. Whatever reads a user's value throws `InvalidInput`. The client rejects with it, the API
// turns it into a 400, and a tick makes it an `invalid` dead letter.

/**
 * A value that a user gave and we cannot use. The message names the field, the cause and, where there is one, the cure.
 */
export class InvalidInput extends Error {
  override readonly name = "InvalidInput";
  /** Where the value is, such as `channels[0].to`. */
  readonly field: string;
  /** The message, without the field. */
  readonly problem: string;

  constructor(field: string, problem: string) {
    super(`${field}: ${problem}`);
    this.field = field;
    this.problem = problem;
  }

  /** For code that reads one user's value, where whatever goes wrong must be that value's problem alone. */
  static from(error: unknown, field: string): InvalidInput {
    return error instanceof InvalidInput ? error : new InvalidInput(field, String(error).slice(0, 300));
  }
}
