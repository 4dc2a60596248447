import { withdrawn } from "../notification/destination-status.ts";
import { SECOND } from "../schedule/time.ts";
import { findTouched } from "../store/queue/claims.ts";
import type { DrainContext } from "./context.ts";
import { CONNECTIONS, type Gate } from "./lanes/lane.ts";
import type { Send } from "./rules/occurrence.ts";
import { attempt } from "./send/send.ts";
import type { Tasks } from "./tasks.ts";

const EDIT_CHECK_EVERY_MS = SECOND;

/** Keeps the connections busy with sends from the backlog, and their results flowing to D1. */
export class FanOut {
  /** The provider's gate of each request that holds a connection. */
  readonly flights: Gate[] = [];
  readonly #context: DrainContext;
  readonly #tasks: Tasks;
  /** The most calls that a request makes: a journal entry and a fetch, and as many again for `prepare`. */
  readonly #requestCost: number;
  #editsCheckedAt: number;

  constructor(context: DrainContext, tasks: Tasks) {
    this.#context = context;
    this.#tasks = tasks;
    this.#requestCost = context.prepare ? 4 : 2;
    this.#editsCheckedAt = context.run.clock.now();
  }

  /** Not one more request can be paid for, even once those in flight have ended. */
  get outOfCalls(): boolean {
    return this.#context.run.budget.spareCalls < this.#requestCost;
  }

  /** How long until a paced lane opens, a write-back is due or time is up. */
  get nextChanceInMs(): number {
    const { run, writer, backlog } = this.#context;
    return (
      Math.min(backlog.nextOpening(), writer.busy ? Infinity : writer.flushDueAt, run.budget.deadline) - run.clock.now()
    );
  }

  startSends(): void {
    const { run, writer, backlog, fence } = this.#context;
    const affordable = () => run.budget.spareCalls >= this.#requestCost * (this.flights.length + 1);
    while (
      this.flights.length < CONNECTIONS &&
      affordable() &&
      writer.inTouch &&
      fence.lasts(run.settings.channelTimeoutMs)
    ) {
      const [first, ...rest] = backlog.next(this.flights);
      if (!first) return;
      this.#tasks.start(() => this.#fly([first, ...rest]));
    }
  }

  /** Writes what has collected if it is time to, or if the next send has to hear from D1 first. */
  writeBackIfDue(): void {
    const { run, writer, backlog } = this.#context;
    const now = run.clock.now();
    const mustHear = !writer.inTouch && !backlog.isEmpty && this.flights.length < CONNECTIONS;
    if (writer.busy || this.outOfCalls || !(mustHear || writer.flushDueAt <= now)) return;
    this.#tasks.start(() =>
      now - this.#editsCheckedAt < EDIT_CHECK_EVERY_MS ? writer.flush() : this.#withdrawEdited(),
    );
  }

  /** Defers every send that has not started. */
  handBack(): void {
    const { run, backlog } = this.#context;
    backlog.deferWhere(() => withdrawn(run.clock.now(), "out_of_budget"));
  }

  async #fly(sends: [Send, ...Send[]]): Promise<void> {
    const { run, writer } = this.#context;
    const { gates } = sends[0];
    const provider = gates.at(-1) as Gate;
    const startedAt = run.clock.now();
    const isFirst = provider.latencyMs === undefined;
    for (const gate of gates) gate.start(startedAt);
    this.flights.push(provider);
    try {
      await attempt(sends, this.#context);
      // Before a lane widens, we make sure that its markers can be written and that the claims are still ours.
      if (isFirst && provider.queued > 0 && run.settings.plan === "paid") await writer.flush();
    } finally {
      this.flights.splice(this.flights.indexOf(provider), 1);
      for (const gate of gates) gate.end(startedAt);
    }
  }

  /** A send can wait most of a tick for its turn. A journalled one is checked as it starts; the others, here. */
  async #withdrawEdited(): Promise<void> {
    const { run, writer, backlog } = this.#context;
    this.#editsCheckedAt = run.clock.now();
    const rows = new Set(
      backlog.sends.filter(({ route }) => !route.channel.journal).map(({ occurrence }) => occurrence.row),
    );
    const touched = new Set(await writer.run(findTouched([...rows])));
    if (touched.size === 0) return;
    backlog.deferWhere(({ occurrence: { row } }) =>
      rows.has(row) && touched.has(row.id) ? withdrawn(run.clock.now()) : undefined,
    );
  }
}
