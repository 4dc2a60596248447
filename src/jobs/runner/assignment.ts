import type { Lease } from "../../runtime/lease.ts";

/** One run of one job, under its lease. */
export interface Assignment {
  job: string;
  period: number;
  attempt: number;
  lease: Pick<Lease, "name" | "runId" | "signal" | "lasts" | "lose">;
}
