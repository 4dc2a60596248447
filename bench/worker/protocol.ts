// What passes between the benchmark, on Node, and its Worker.

export const CONNECTIONS = 6;
export const D1_LATENCY_MS = 20;
export const D1_CALL_LIMIT = 1000;
export const SUBREQUEST_LIMIT = 10_000;

export type Order =
  | { run: "tick"; scheduledTime: number }
  | { run: "consumer" }
  | { run: "login-code"; to: string }
  | { run: "operation"; name: string; args: unknown[] }
  | { run: "console"; path: string }
  | { run: "bare-loops"; url: string; requests: number }
  | { run: "list-queue-reports" };

export interface LogLine {
  event: string;
  [field: string]: unknown;
}

/** What one invocation used, counted outside the code under test. */
export interface Report {
  durationMs: number;
  fetches: number;
  d1Calls: number;
  rowsRead: number;
  rowsWritten: number;
  /** The time that D1 says it spent on SQL. */
  sqlMs: number;
  /** Of the call that took the longest, during which D1 answers nobody else. */
  longestSqlMs: number;
  logs: LogLine[];
}
