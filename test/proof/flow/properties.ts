// When a row should go, restated without any of the queue's code.

import { SECOND } from "../../support/world.ts";

/** A run looks for new rows every two seconds, claims two seconds ahead, and needs a few calls to D1 for each. */
const NOTICE_MS = 6 * SECOND;
/** A row that another run has claimed goes within this long. */
const CLAIMED_MS = 4 * SECOND;
/** From when each kind of run starts, or is scheduled, until it starts no more sends. */
const WORKS_FOR_MS = { tick: 45 * SECOND, consumer: 0, request: 14 * SECOND };

const readyAt = ({ insertedAt, opensAt }) => Math.max(insertedAt, opensAt);
const seconds = (ms) => `${Math.round(ms / 100) / 10} s`;

/** The spans in which some run should be sending this row. */
function spansFor(row, { runs, settings }) {
  return runs.flatMap(({ kind, ids, startedAt, scheduledAt = startedAt, endedAt }) => {
    if (kind === "request") {
      return ids.includes(row.id) && row.opensAt <= startedAt ? [[startedAt, startedAt + WORKS_FOR_MS.request]] : [];
    }
    if (kind === "tick" && settings.POLL_INTERVAL_MS) return [[startedAt, endedAt]];
    // A tick that has ended cannot send a new row, but it may not end before one that was due at its start.
    const worksUntil = scheduledAt + WORKS_FOR_MS[kind];
    return [[startedAt, readyAt(row) <= startedAt ? worksUntil : Math.min(worksUntil, endedAt)]];
  });
}

/** No row waits while its lane is idle and a run is at work or polling. `TICK_LIMIT` is a reason to wait. */
export function idleLanes(played) {
  const { rows, requests, settings } = played;
  return (settings.TICK_LIMIT ? [] : rows.filter(({ isSuppressed }) => !isSuppressed)).flatMap((row) => {
    const busy = requests.filter(({ lane }) => lane === row.lane);
    const waits = spansFor(row, played).map(([start, end]) => {
      const [from, to] = [Math.max(start, readyAt(row)), Math.min(end, row.sentAt ?? Infinity, row.closesAt)];
      const within = busy.filter((request) => request.to > from && request.from < to);
      const gapEnds = [...within.map((request) => request.from), to];
      return Math.max(...gapEnds.map((gapEnd, index) => gapEnd - (within[index - 1]?.to ?? from)));
    });
    const longest = Math.max(...waits);
    return longest > NOTICE_MS ? `${row.id} waited for ${seconds(longest)} on an idle lane` : [];
  });
}

/** Whether `row` was in line, or should have been, when `other` was claimed. */
function wasInLineFor(row, { sentAt, sentBy }, played) {
  const isSeenFirst = sentBy.kind === "tick" && readyAt(row) <= sentBy.startedAt && !played.settings.POLL_INTERVAL_MS;
  // A request first sends what it was given, which may be while a run is still putting the rows before it in line.
  return (
    isSeenFirst ||
    spansFor(row, played).some(([start, end]) => Math.max(start, readyAt(row)) + NOTICE_MS <= Math.min(end, sentAt))
  );
}

/**
 * Whether `a` is before `b` in their tenant's line. The older row is, unless a request asked for the newer one before any
 * run must have seen the older. Either may then be first.
 */
function orderOfTurns(played) {
  const requestFor = (row) =>
    played.runs.find(({ ids, startedAt }) => ids?.includes(row.id) && row.opensAt <= startedAt);
  const requests = new Map(played.rows.map((row) => [row, requestFor(row)]));
  const passes = (newer, older) => {
    const request = requests.get(newer);
    return request !== undefined && !wasInLineFor(older, { sentAt: request.startedAt, sentBy: request }, played);
  };
  const isOlder = (a, b) => a.tenant === b.tenant && a.rank === b.rank && a.dueAt < b.dueAt;
  return {
    isSurelyBefore: (a, b) => isOlder(a, b) && !passes(b, a),
    mayBeBefore: (a, b) => isOlder(a, b) || (isOlder(b, a) && passes(a, b)),
  };
}

/** No row goes before one that is ahead of it: by priority, by age within a tenant, and by turns between tenants. */
export function wrongOrder(played) {
  const sent = played.rows.filter(({ sentAt }) => sentAt);
  const { isSurelyBefore, mayBeBefore } = orderOfTurns(played);
  return sent.flatMap((row) => {
    const passed = sent.filter(
      (other) => other.lane === row.lane && other.sentAt + CLAIMED_MS < row.sentAt && wasInLineFor(row, other, played),
    );
    const behind = passed.find((other) => other.rank > row.rank || isSurelyBefore(row, other));
    if (behind) return `${behind.id} went ${seconds(row.sentAt - behind.sentAt)} before ${row.id}`;

    // Once a row is first in its tenant's line, each other tenant has one turn before it.
    const firstSince = Math.max(
      ...sent.flatMap((one) => (one.lane === row.lane && mayBeBefore(one, row) ? one.sentAt : [])),
    );
    const meanwhile = passed.filter(({ rank, sentAt }) => rank === row.rank && sentAt > firstSince + CLAIMED_MS);
    const twice = meanwhile.find((a) => meanwhile.some((b) => mayBeBefore(a, b)) && a.tenant !== row.tenant);
    return twice ? `the tenant of ${twice.id} had two turns before ${row.id} had one` : [];
  });
}

/** Each row is sent once and within its window, unless it is suppressed or its window has closed. No fallback is used. */
export function wrongSends({ rows }) {
  return rows.flatMap(({ id, sends = 0, sentAt, isSuppressed, opensAt, closesAt }) => {
    const [least, most] = isSuppressed ? [0, 0] : [Number(closesAt === Infinity), 1];
    if (sends < least || sends > most) return `${id} was sent ${sends} times`;
    // A tick that starts late keeps the window that it was scheduled in, for that long.
    return sentAt < opensAt || sentAt > closesAt + 8 * SECOND ? `${id} was sent outside its window` : [];
  });
}
