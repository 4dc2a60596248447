// Makes the calls that move rows along. One call does whichever of these is needed, in this order:
//
//   1. The due rows that the last call read join their lines (joiner.ts).
//   2. Rows are claimed from the lines (turns.ts), and as probes (prober.ts).
//   3. It looks for work: it reads the next due rows, and finds the lines that there are (lines.ts).
//   4. It reads the lanes of lines that are new to it. Only then can they have a turn.

import type { ClaimedRow } from "../../notification/row.ts";
import { type Call, constant, type Operation, together, write } from "../../runtime/database.ts";
import { expireLeases, type LeaseId } from "../../runtime/lease-statements.ts";
import type { Run } from "../../runtime/run.ts";
import { type Scope, SIZES } from "../../sends/scope.ts";
import type { Tally } from "../../sends/tally.ts";
import { claimFronts, claimProbes } from "../../store/queue/claim-rows.ts";
import { capAtEnd, connectionCap } from "../lanes/connections.ts";
import type { Lane } from "../lanes/lane.ts";
import type { Lanes } from "../lanes/lanes.ts";
import { isHeld } from "../lanes/state.ts";
import { isReady, type Send } from "../send/queue.ts";
import type { Joiner, Newcomer } from "./joiner.ts";
import type { Line, Lines } from "./lines.ts";
import { type PlannedProbe, Prober, whereToLook } from "./prober.ts";
import { type Turns, takeTurns } from "./turns.ts";

/** A run that waits for a lane looks again after this long, and then after twice as long each time. */
const FIRST_WAIT_MS = 250;

/** A claimed row's turn on one of its lanes. */
export interface Turn {
  row: ClaimedRow;
  line: Line;
  isProbe: boolean;
}

export interface DrainState {
  queued: Send[];
  /** What is left of its limit on rows. */
  rowsLeft: number;
  memoryIsFull: boolean;
  /** Nothing is ready or under way. */
  isIdle: boolean;
  /** A call is about to be made in any case, so even a small claim is worth adding. */
  writesAnyway: boolean;
}

/** What one call is to do. */
export interface Step {
  turns: Turns;
  /** The limit on rows is spent, so it claims only rows that count against it already. */
  onlyCounted: boolean;
  /** It reads the due rows, and searches for lines. */
  searches: boolean;
  /** The paced lanes that the run has no more use for. */
  leaves: Lane[];
}

export class Claimer {
  readonly #run: Run;
  readonly #lease: LeaseId;
  readonly #scope: Scope;
  readonly #lanes: Lanes;
  readonly #lines: Lines;
  readonly #joiner: Joiner;
  readonly #prober: Prober;
  readonly #tally: Tally;
  /** By rank and lane, the tenant that was last claimed for. */
  readonly #lastTenants = new Map<string, string>();
  #calls = 0;
  #lookedAt = -Infinity;
  #waitMs = FIRST_WAIT_MS;
  /** The last call found lines or lanes, so the next claim does not wait until it is large. */
  #hasNews = false;
  #hasMadeRowsDue = false;
  #rowsLeft = Infinity;

  constructor(run: Run, lease: LeaseId, scope: Scope, lanes: Lanes, lines: Lines, joiner: Joiner, tally: Tally) {
    this.#run = run;
    this.#lease = lease;
    this.#scope = scope;
    this.#lanes = lanes;
    this.#lines = lines;
    this.#joiner = joiner;
    this.#prober = new Prober(scope, lanes);
    this.#tally = tally;
  }

  /** The run has itself made a row due, such as a digest or an outcome event. It looks again before it ends. */
  noteDue(digests: string[] = []): void {
    this.#scope.only?.push(...digests);
    this.#hasMadeRowsDue = true;
  }

  /** A line waits only because another run has its lane. That run may end without having seen it, so this one stays. */
  get waitsForLane(): boolean {
    const now = this.#run.clock.now();
    const isOnlyBusy = ({ path, provider }: Lane) =>
      provider.worker === "another run" && !path.some((lane) => isHeld(lane.state) || lane.isPaused(now));
    return this.#offered().some(({ lane }) => isOnlyBusy(lane));
  }

  /** Undefined if there is nothing to ask for now. */
  nextStep({ queued, rowsLeft, memoryIsFull, isIdle, writesAnyway }: DrainState): Step | undefined {
    const { clock, settings } = this.#run;
    const now = clock.now();
    this.#rowsLeft = rowsLeft;
    const turns = this.#takeTurns(memoryIsFull ? [] : this.#offered(), queued, now);
    const claims = turns.fronts.size + turns.probes.length > 0 && (turns.isWorthACall || writesAnyway || this.#hasNews);
    this.#hasNews = false;

    const everyMs = Math.min(SIZES[settings.plan].horizonMs, settings.pollIntervalMs ?? Infinity);
    const isOutOfWork = isIdle && !claims;
    const searches =
      now - this.#lookedAt >= (this.waitsForLane ? Math.min(this.#waitMs, everyMs) : everyMs) ||
      this.#lines.hasUnsearchedLane ||
      (isOutOfWork && (this.#hasMadeRowsDue || (this.#lines.mayBeIncomplete && this.#lines.all.length === 0)));

    const inUse = new Set(
      [...queued.map(({ line }) => line), ...turns.fronts.keys(), ...turns.probes.map(({ line }) => line)].map(
        ({ lane }) => lane.provider,
      ),
    );
    const leaves = this.#lanes.all.filter(
      (lane) => lane.worker === "this run" && lane.inFlight.length === 0 && !inUse.has(lane),
    );
    const hasJoinsOrReads = this.#joiner.hasNewcomers || this.#joiner.isCatchingUp || this.#unreadLanes().length > 0;
    const isNeeded = claims || searches || hasJoinsOrReads || (writesAnyway && leaves.length > 0);
    return isNeeded ? { turns, onlyCounted: rowsLeft <= 0, searches, leaves } : undefined;
  }

  /** Makes a step's one call through `call`. It does not claim again for a turn that is `served`. */
  async take(step: Step, served: Turn[], call: Call): Promise<Turn[]> {
    const { searches, leaves, onlyCounted } = step;
    const [lanes, lines, joiner] = [this.#lanes, this.#lines, this.#joiner];
    const now = this.#run.clock.now();
    const fronts = [...step.turns.fronts];
    const probes = step.turns.probes as PlannedProbe[];
    const asked = [...fronts.map(([line]) => line), ...probes.map(({ line }) => line)];
    const lanesAsked = new Set(asked.map(({ lane }) => lane));
    const passOver = served.flatMap(({ row, line }) =>
      lanesAsked.has(line.lane) ? { lane: line.lane.name, id: row.id } : [],
    );
    const token = `${this.#lease.runId}.${++this.#calls}`;
    const claimant = { lease: this.#lease, token, passOver };
    const takesOnlyCounted = ({ lane }: Line) => onlyCounted && lane.countsAgainstTickLimit;
    // What other runs and operators have done to a closed lane is read again with each look.
    const toRead = [
      ...this.#unreadLanes(),
      ...(searches ? lines.all.map(({ lane }) => lane).filter((lane) => !lane.isOpen(now)) : []),
    ];
    const { version } = lines;
    if (searches) this.#hasMadeRowsDue = false;

    const [, newcomers, , fromFronts, fromProbes, sortDueRows] = await call(
      together(
        write(expireLeases(now)),
        joiner.join(now),
        together(lanes.leave(leaves), lanes.take([...lanesAsked])),
        claimFronts(
          fronts.map(([line, rows]) => ({ ...requestFor(line), rows, onlyCounted: takesOnlyCounted(line) })),
          claimant,
        ),
        claimProbes(
          probes.map((probe) => ({ ...requestFor(probe.line), ...whereToLook(probe) })),
          claimant,
        ),
        searches || joiner.isCatchingUp ? joiner.read(now) : constant(undefined),
        searches ? lines.search(now, lines.all.length === 0) : write(),
        this.#calls === 1 && this.#scope.tick ? lanes.readHeld() : write(),
        lanes.read(toRead),
      ),
    );

    for (const [index, [line]] of fronts.entries()) {
      if (line.lane.provider.worker === "another run") continue;
      const hasMore = fromFronts.more.has(index);
      if (takesOnlyCounted(line)) line.hasCountedRows &&= hasMore || line.joinedVersion > version;
      else lines.hadTurn(line, hasMore ? undefined : version);
    }
    for (const [{ name }, { rank, tenant }] of step.turns.lastTurns) this.#lastTenants.set(rank + name, tenant);
    for (const [index, probe] of probes.entries()) {
      const found = fromProbes.turns.some(({ request }) => request === index) || fromProbes.more.has(index);
      if (probe.line.lane.provider.worker !== "another run") this.#prober.claimed(probe, found, now);
    }
    this.#noteNewcomers(newcomers, now);
    this.#tally.probes += fromProbes.turns.length;
    this.#hasNews = newcomers.length + toRead.length > 0 || searches;
    if (searches) {
      this.#lookedAt = this.#run.clock.now();
      this.#waitMs = this.waitsForLane ? 2 * this.#waitMs : FIRST_WAIT_MS;
    }
    await sortDueRows?.();

    const turns = [
      ...fromFronts.turns.map(({ request, row }) => ({ row, line: asked[request] as Line, isProbe: false })),
      ...fromProbes.turns.map(({ request, row }) => ({ row, line: probes[request]?.line as Line, isProbe: true })),
    ];
    for (const { line } of turns) line.lane.provider.taken += 1;
    return turns;
  }

  /** Call it once every row is settled. Gives the last write, which hands the lanes over. */
  finish(): Operation {
    const now = this.#run.clock.now();
    const { all, mayBeIncomplete } = this.#lines;
    const knowsAllLines = !mayBeIncomplete && !this.#joiner.isBehind;
    const awaited = new Set(all.flatMap(({ lane }) => lane.path));
    this.#prober.finish(awaited, knowsAllLines, now);
    this.#tally.truncated ||= !knowsAllLines || this.#hasMadeRowsDue || all.some(({ lane }) => lane.isOpen(now));
    this.#lanes.rememberTurns(awaited);
    return this.#lanes.leave(this.#lanes.all.filter(({ worker }) => worker === "this run"));
  }

  /** The lines that the run's limits let it take from. */
  #offered(): Line[] {
    return this.#lines.all.filter(({ lane, hasCountedRows }) =>
      lane.countsAgainstTickLimit ? this.#rowsLeft > 0 || hasCountedRows : lane.taken < (lane.spec.mostPerRun ?? 0),
    );
  }

  #takeTurns(offered: Line[], queued: Send[], now: number): Turns {
    const { budget, settings } = this.#run;
    const lanes = this.#lanes;
    // No row is claimed while one that is as urgent has yet to reach its line, or is in one whose lane is unread.
    const leastRank = (some: Line[]) => some.reduce((least, { rank }) => Math.min(least, rank), Infinity);
    const unknownFrom = Math.min(
      this.#joiner.catchesUpFrom,
      leastRank(offered.filter(({ lane }) => !lanes.isRead(lane))),
    );
    // For the first half of the run, the rules' line goes before every lane of its priority or a lower one.
    const rulesGoFirst = budget.remainingMs > budget.durationMs / 2;
    const rulesFrom = leastRank(offered.filter(({ lane }) => lane === lanes.rules && rulesGoFirst));
    // Near the end, a lane that this run could not start a request on is left to other runs.
    const mayStart = (lane: Lane) => connectionCap(lane.provider, now) >= capAtEnd(budget, settings.channelTimeoutMs);
    const lines = offered.filter(
      ({ lane, rank }) => rank < unknownFrom && (lane === lanes.rules || (rank < rulesFrom && mayStart(lane))),
    );

    // The lines of queued sends count too, since a lane in doubt may have no other row to probe with.
    const withRows = [...new Set([...lines, ...queued.map(({ line }) => line)])];
    const beingProbed = new Set(queued.flatMap(({ isProbe, line }) => (isProbe ? line.lane.path : [])));
    return takeTurns({
      lines: lines.filter(({ lane }) => lane.isOpen(now)),
      probes: this.#rowsLeft > 0 ? this.#prober.choose(withRows, beingProbed, now) : [],
      ready: queued.filter(isReady).map(({ line, occurrence }) => ({ line, bytes: occurrence.row.bytes })),
      rows: this.#rowsLeft,
      calls: budget.spareCalls - 1,
      remainingMs: budget.remainingMs,
      aheadMs: SIZES[settings.plan].horizonMs,
      lastTenant: (lane, rank) => this.#lastTenants.get(rank + lane.name) ?? lane.lastTenant(rank),
      now,
    });
  }

  #unreadLanes(): Lane[] {
    return this.#lines.all.map(({ lane }) => lane).filter((lane) => !this.#lanes.isRead(lane));
  }

  #noteNewcomers(newcomers: Newcomer[], now: number): void {
    for (const { lanes, expiresAt, isNotification } of newcomers) {
      this.#tally.joined += 1;
      this.#tally.deferred += Number(isNotification && lanes.some((lane) => !lane.isOpen(now)));
      for (const lane of lanes) this.#lanes.noteExpiry(lane, expiresAt);
    }
  }
}

function requestFor({ rank, lane: { name, provider }, tenant }: Line) {
  return { rank, lane: name, tenant, paced: provider.spec.spacingMs ? provider.name : undefined };
}
