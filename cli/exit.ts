export const EXIT = {
  ok: 0,
  /** The Worker refused the request, or what it reports is bad. */
  failed: 1,
  usage: 2,
  /** The Worker could not be reached, or did not accept the token. */
  unreachable: 3,
  degraded: 4,
  /** Another run has the lease. */
  busy: 5,
} as const;

export type ExitCode = (typeof EXIT)[keyof typeof EXIT];

/** Ends a command with a message. `problem` is the Worker's own answer, or what `init` has to show. */
export class Failure extends Error {
  readonly code: ExitCode;
  readonly problem: unknown;

  constructor(code: ExitCode, message: string, problem?: unknown) {
    super(message);
    this.code = code;
    this.problem = problem;
  }
}
