// Turns the shares of lists and lines, and the probes, into one claim, and says of each row what it was claimed for.

import type { ClaimedRow } from "../../notification/row.ts";
import { mapResult, type Operation, together } from "../../runtime/database.ts";
import type { LeaseId } from "../../runtime/lease-statements.ts";
import { claimDue, claimFronts, claimProbes } from "../../store/queue/claim-rows.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Line } from "../lines/lines.ts";
import type { DueList, DueLists } from "./due-lists.ts";
import type { PlannedProbe } from "./prober.ts";
import type { Share, Source } from "./share-out.ts";

const PAGE_BYTES = 2_000_000;

export type RowSource = Source & ({ list: DueList } | { line: Line });

export interface Claimed {
  row: ClaimedRow;
  /** The lanes that had room for it. */
  roomOn: Lane[];
  /** The probes that it was claimed for. */
  probes: PlannedProbe[];
}

export interface ClaimResult {
  claimed: Claimed[];
  /** Some listed rows were no longer there to be claimed. */
  missedSome: boolean;
}

export interface ClaimPlan {
  shares: Share<RowSource>[];
  probes: PlannedProbe[];
  lease: LeaseId;
  /** Counts a run's claims, from 1. */
  number: number;
}

/** Takes the rows that it asks for off their `lists`. */
export function claimShares(
  { shares, probes, lease, number }: ClaimPlan,
  lists: DueLists,
  now: number,
): Operation<ClaimResult> {
  const byId = new Map<string, Lane[]>();
  const byLine = new Map<string, Share<RowSource>>();
  let bytes = 0;
  for (const share of shares) {
    const { source, rows, lanes } = share;
    for (const { provider } of lanes) provider.claimed += Math.min(rows, source.rows);
    if ("line" in source) {
      source.line.lastClaim = number;
      byLine.set(source.line.name, share);
    } else if (bytes < PAGE_BYTES) {
      source.list.lastClaim = number;
      let count = 0;
      while (count < rows && bytes < PAGE_BYTES) bytes += source.list.rows[count++]?.bytes ?? 0;
      for (const { id } of lists.take(source.list, count)) byId.set(id, lanes);
    }
  }

  const claimant = (part: string) => ({ lease, token: `${lease.runId}.${number}${part}`, maxBytes: PAGE_BYTES });
  const claims = together(
    claimDue([...byId.keys()], now, claimant("")),
    claimFronts(
      [...byLine].map(([line, { rows }]) => ({ line, rows })),
      claimant(".line"),
    ),
    claimProbes(
      probes.map(({ request }) => request),
      claimant(".probe"),
    ),
  );
  return mapResult(claims, ([due, fronts, probing]) => ({
    claimed: [
      ...due.map((row) => ({ row, roomOn: byId.get(row.id) ?? [], probes: [] })),
      ...fronts.map((row) => ({ row, roomOn: byLine.get(row.waiting_on ?? "")?.lanes ?? [], probes: [] })),
      ...probing.map((row) => ({
        row,
        roomOn: [],
        probes: probes.filter(({ request }) => request.line === row.waiting_on),
      })),
    ],
    missedSome: due.length < byId.size,
  }));
}
