// Plays the coming ticks for one row, with the engine's own classes and rules. Only the ends are replaced: the clock
// jumps from tick to tick, nothing is written or logged, no hook is called, and every request is accepted. A lane that
// is failing stays so.

import { RULES_LANE } from "../../drizzle/lanes.ts";
import { type Deferred, delivered } from "../channels/outcome.ts";
import { ClaimedRows } from "../delivery/claimed-rows.ts";
import type { Lane } from "../delivery/lanes/lane.ts";
import { Lanes } from "../delivery/lanes/lanes.ts";
import { learn } from "../delivery/lanes/learn.ts";
import { type Line, Lines } from "../delivery/lines/lines.ts";
import { Report } from "../delivery/record/report.ts";
import type { Settled } from "../delivery/record/writer.ts";
import { aboutRow } from "../delivery/rules/occurrence.ts";
import { Screen } from "../delivery/screen.ts";
import { address, leaveOutSuppressed, type Wanted } from "../delivery/send/address.ts";
import { resultOfMissingCredential } from "../delivery/send/answer.ts";
import { Dispatcher } from "../delivery/send/dispatcher.ts";
import { type Send, SendQueue, secretsOf } from "../delivery/send/queue.ts";
import type { End } from "../delivery/send/result.ts";
import type { DeliveryOptions } from "../delivery/send/sender.ts";
import { linesOf } from "../notification/line.ts";
import { OUTCOMES } from "../notification/own-rows.ts";
import type { ClaimedRow } from "../notification/row.ts";
import { Log } from "../runtime/log.ts";
import type { Run } from "../runtime/run.ts";
import { type Channels, createChannels } from "../sends/channels.ts";
import { contentOf } from "../sends/content.ts";
import { type Destination, lanesOf } from "../sends/destinations.ts";
import { Tally } from "../sends/tally.ts";
import type { DeliveryRecord } from "../store/records.ts";
import type { SuppressionRow } from "../store/suppressions.ts";

/** What one tick would do with a row. */
export interface Step extends Pick<Settled, "transition" | "outcome"> {
  /** What it would record without a request: skips, and failures that come before one. */
  records: DeliveryRecord[];
  /** The destinations that it would send to, by their ids, each with the note for its record. */
  sent: Map<string, string | undefined>;
  /** Those that a missing secret or a bad setting would put off. */
  putOff: Map<string, Deferred>;
  /** The row is an item, and goes in a digest. */
  isGathered: boolean;
}

class SilentLog extends Log {
  override write(): void {}
}

export class DryRun {
  readonly channels: Channels;
  readonly lanes: Lanes;
  readonly #run: Run;
  readonly #options: DeliveryOptions;
  readonly #lines: Lines;
  readonly #rows: ClaimedRows;
  readonly #queue = new SendQueue();
  readonly #dispatcher: Dispatcher;
  #step = newStep();

  constructor(real: Run, options: DeliveryOptions) {
    const run = { ...real, log: new SilentLog() };
    const writer = {
      record: (record: DeliveryRecord) => void this.#step.records.push(record),
      settle: ({ transition, outcome }: Settled, onWritten: (isApplied: boolean) => void) => {
        Object.assign(this.#step, { transition, outcome });
        queueMicrotask(() => onWritten(true));
      },
    };
    const report = new Report(run, writer, new Tally());
    this.#run = run;
    this.#options = options;
    this.channels = createChannels(run, { ...options, resolveSecret: undefined });
    this.lanes = new Lanes(run, this.channels, { name: "dry run", runId: "" });
    this.lanes.onNews = () => undefined;
    this.#lines = new Lines(this.lanes, Infinity, false);
    this.#rows = new ClaimedRows({
      ...{ run, writer, report, lanes: this.lanes, lines: this.#lines },
      // With somewhere for events to go, a settlement says whether the occurrence has ended.
      eventChannels: [{ type: OUTCOMES, to: "hook" }],
      onDue: (item) => {
        if (item) this.#step.isGathered = true;
      },
    });
    this.#dispatcher = new Dispatcher(run, this.#queue, this.#rows, report);
  }

  /** The row has a turn on each of its lanes that is open. */
  async tick(at: number, row: ClaimedRow, destinations: Destination[], suppressions: SuppressionRow[]): Promise<Step> {
    Object.assign(this.#run, { scheduledTime: at, clock: { startedAt: at, now: () => at } });
    this.#step = newStep();
    const open = lanesOf(destinations).filter((name) => this.lanes.get(name).isOpen(at));
    const turns = linesOf(row, JSON.stringify([RULES_LANE, ...open].map((lane) => ({ lane })))).map((key) => ({
      row,
      line: this.#lines.join(key) as Line,
      isProbe: false,
    }));
    const screen = new Screen(this.#rows);
    if (screen.pass(this.#rows.take(turns), at).length > 0 || screen.hasIsolatedRow) this.#rows.open(row, destinations);
    this.#dispatcher.admit(turns);

    const { wanted, result } = leaveOutSuppressed(
      this.#queue.sends,
      this.#queue.remove(() => true).map(() => suppressions),
      at,
    );
    for (const end of result.ends) this.#dispatcher.end(end);
    for (const one of wanted) this.#dispatcher.end(await this.#send(one));
    return this.#step;
  }

  async #send(wanted: Wanted): Promise<End> {
    const { send, note } = wanted;
    const obstacle = (await this.#checkCredential(send)) ?? (await this.#checkMessage(wanted));
    if (!obstacle) this.#step.sent.set(send.destination.id, note);
    else if (obstacle.kind === "answered" && obstacle.outcome.kind === "deferred")
      this.#step.putOff.set(send.destination.id, obstacle.outcome);
    return obstacle ?? { send, kind: "answered", outcome: delivered() };
  }

  /** Only `resolveSecret` knows whether it has a secret. */
  async #checkCredential(send: Send): Promise<End | undefined> {
    if (this.#options.resolveSecret && secretsOf(send).some(({ name }) => name)) return undefined;
    const { route, occurrence, line } = send;
    const credential = await route.channel.credential(route.entry, aboutRow(occurrence.row));
    if (typeof credential === "string") return undefined;
    const now = this.#run.clock.now();
    const { answer, ends } = resultOfMissingCredential([send], credential, { attempt: "", attempted_at: now });
    for (const [index, state] of (answer ? learn(line.lane, answer, now) : []).entries())
      this.lanes.update(line.lane.path[index] as Lane, state);
    return ends[0];
  }

  /** Only `prepare` knows what the message will say. */
  async #checkMessage(wanted: Wanted): Promise<End | undefined> {
    const { row } = wanted.send.occurrence;
    if (this.#options.prepare && row.prepared === null) return undefined;
    const asStored = { room: 1, contentsOf: async () => [{ kind: "content" as const, content: contentOf(row) }] };
    return (await address([wanted], asStored, this.#run)).result.ends[0];
  }
}

function newStep(): Step {
  return { records: [], sent: new Map(), putOff: new Map(), isGathered: false };
}
