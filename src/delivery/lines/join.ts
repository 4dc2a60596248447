// Which lines a due row joins. It is read without its content, and goes by the same rules as a claimed row.

import { RULES_LANE } from "../../../drizzle/lanes.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import { inLine, NO_TURN_YET } from "../../notification/destination-status.ts";
import type { Place } from "../../notification/line.ts";
import { isTime } from "../../notification/stored-values.ts";
import type { Destination } from "../../sends/destinations.ts";
import type { DueRow } from "../../store/due.ts";
import type { Joining } from "../../store/queue/lines.ts";
import { NEW_LANE } from "../lanes/state.ts";
import { callFallbacks } from "../rules/fallback.ts";
import { hasReachedAnybody, type Occurrence } from "../rules/occurrence.ts";
import { type Circumstances, owedBy, plan } from "../rules/plan.ts";
import { conclude, type Moment } from "../rules/transition.ts";
import { limitDeferral, waitOf } from "../rules/wait-limit.ts";

const RULES_LINE = JSON.stringify([{ lane: RULES_LANE, to: "" } satisfies Place]);

export interface JoinCircumstances extends Circumstances, Moment {
  maxWaitMs: number;
}

/**
 * A row that only has to be sent joins the line of each of its lanes. An item goes in a digest. Anything else may need a
 * record or an event, and so a claim: it joins the rules' line, and its write-back then puts it where it belongs. That is a
 * row that has expired or is outside its window, a new series, one that some destination has accepted already, and a row
 * in line whose expiry, fallback or `MAX_WAIT` has come.
 */
export function chooseLines(
  row: DueRow,
  destinations: Destination[],
  circumstances: JoinCircumstances,
): (Joining & { expiresAt: number }) | "digest" {
  const { id, revision, updated_at } = row;
  const { now, maxWaitMs } = circumstances;
  const isPlain = row.lines === null && !row.needs_its_rule && isTime(row.occurrence_at) && destinations.length > 0;
  const planned = isPlain ? plan(row, destinations, circumstances) : undefined;
  if (planned?.action === "gather") return "digest";

  const occurrence = planned?.action === "send" ? planned.occurrence : undefined;
  const state = occurrence && stateInLine(occurrence, circumstances);
  const { lines, next_fire_at, waiting_since, standings } = state?.lines
    ? state
    : { ...row, lines: RULES_LINE, next_fire_at: now + maxWaitMs };
  const expiresAt = occurrence?.expiresAt ?? Infinity;
  return { id, revision, updated_at, lines, next_fire_at, waiting_since, standings, expiresAt };
}

function stateInLine(occurrence: Occurrence, circumstances: JoinCircumstances) {
  const { statuses, destinations } = occurrence;
  const { now, maxWaitMs } = circumstances;
  if (
    occurrence.reached.size > 0 ||
    hasReachedAnybody(occurrence) ||
    destinations.some(({ route }) => route instanceof InvalidInput)
  )
    return undefined;
  const waiting = limitDeferral(inLine(NO_TURN_YET), waitOf(occurrence, NEW_LANE, maxWaitMs), now);
  for (const { id } of owedBy(occurrence)) statuses.set(id, waiting);
  return callFallbacks(occurrence, now).called.length > 0 ? undefined : conclude(occurrence, circumstances).state;
}
