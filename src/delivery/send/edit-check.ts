import type { Clock } from "../../runtime/clock.ts";
import { type Call, together } from "../../runtime/database.ts";
import { SECOND } from "../../schedule/time.ts";
import { findTouched } from "../../store/queue/claims.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { Send, SendQueue } from "./queue.ts";

const CHECK_EVERY_MS = SECOND;

/**
 * A send can be queued for seconds, and its row be edited or cancelled meanwhile. A journalled send finds that
 * out as it starts. The others are checked here, as part of calls that are made anyway.
 */
export class EditCheck {
  readonly #clock: Clock;
  readonly #call: Call;
  readonly #queue: SendQueue;
  readonly #dispatcher: Dispatcher;
  #checkedAt: number;

  constructor(clock: Clock, call: Call, queue: SendQueue, dispatcher: Dispatcher) {
    this.#clock = clock;
    this.#call = call;
    this.#queue = queue;
    this.#dispatcher = dispatcher;
    this.#checkedAt = clock.now();
  }

  /** There are sends to check, and no call has done so for `ms`. */
  isOverdue(ms: number): boolean {
    return this.#clock.now() - this.#checkedAt >= ms && this.#unjournalled().length > 0;
  }

  /** Makes a call, with the check added if it is time for one. */
  readonly call: Call = async (operation) => {
    const now = this.#clock.now();
    if (now - this.#checkedAt < CHECK_EVERY_MS) return this.#call(operation);
    this.#checkedAt = now;
    const rows = new Set(this.#unjournalled().map(({ occurrence }) => occurrence.row));
    const [ids, result] = await this.#call(together(findTouched([...rows]), operation));
    const touched = new Set(ids);
    if (touched.size > 0)
      this.#dispatcher.withdraw(({ occurrence: { row } }) => rows.has(row) && touched.has(row.id), "withdrawn");
    return result;
  };

  #unjournalled(): Send[] {
    return this.#queue.sends.filter(({ route }) => !route.channel.journal);
  }
}
