// The promises, restated without any of the queue's code. The model knows what owners asked for and what providers
// saw, and reads only the documented columns, views and log events.

import { INCOMING_PATH } from "./history.ts";

const DAY = 24 * 60 * 60 * 1000;

export const addressOf = (entry) => entry.channel ?? entry.to ?? entry.url ?? INCOMING_PATH;
const lists = (row, address) => JSON.parse(row.channels).some((entry) => addressOf(entry) === address);
export const mayBeUnmarked = ({ heard, invocation }) => !heard || invocation.failed || invocation.wasFrozen;
const nameOf = ({ id, occurrence, address }) => `${id} at ${new Date(occurrence).toISOString()} to ${address}`;

/** A debt is one occurrence, owed to one destination. */
export class Model {
  violations = [];
  /** By address. */
  suppressedAt = new Map();
  #debts = new Map();
  #logs;
  #step = 0;

  constructor(logs) {
    this.#logs = logs;
  }

  /** Orders what happens within one virtual millisecond. */
  step() {
    return ++this.#step;
  }

  debts(id) {
    return [...this.#debts.values()].filter((debt) => id === undefined || debt.id === id);
  }

  owe(id, occurrences, channels) {
    for (const occurrence of occurrences) {
      for (const address of channels.map(addressOf)) {
        const debt = { id, occurrence, address, accepted: [] };
        const known = this.#debts.get(nameOf(debt));
        if (known) Object.assign(known, { forgiven: false, cancelledAt: undefined, restated: true });
        else this.#debts.set(nameOf(debt), debt);
      }
    }
  }

  /** Promise 1: where a debt stands. `lost` is the one answer that breaks it. */
  standing(debt, { rows, deadLetters, records }) {
    const { id, occurrence, address } = debt;
    if (debt.accepted.length > 0) return "delivered";
    if (this.isPresumedSent(debt, records)) return "delivered";
    const carries = (row) => {
      const inHand = row.occurrence_at ?? row.next_fire_at;
      if (row.recurrence && inHand < occurrence) return true;
      return inHand === occurrence && row.next_fire_at !== null && lists(row, address);
    };
    if (rows.some((row) => (row.parent_id ?? row.id) === id && carries(row))) return "pending";

    const isAbout = (record) => record.notification_id === id;
    const buried = (letter) => letter.occurrence_at === occurrence && letter.reason && lists(letter, address);
    if (deadLetters.filter(isAbout).some(buried)) return "dead";
    const slept = (record) =>
      record.error_code === "paused" && record.occurrence_at <= occurrence && occurrence <= debt.resumedAt;
    if (records.filter(isAbout).some(slept)) return "skipped";
    const leftOut = (record) => record.error_code === "suppressed" && record.occurrence_at === occurrence;
    if (this.suppressedAt.has(address) && records.filter(isAbout).some(leftOut)) return "skipped";
    const collapsed = (line) =>
      this.#standsIn(Date.parse(line.occurrence_at), debt) && occurrence <= Date.parse(line.until);
    if (this.#events("occurrences.collapsed").filter(isAbout).some(collapsed)) return "collapsed";
    // A new time for a series moves its next occurrence, which then fares as any message for that time does.
    const moved = this.#debts.get(nameOf({ ...debt, occurrence: debt.movedTo ?? 0 }));
    if (moved) return this.standing(moved, { rows, deadLetters, records });
    return debt.forgiven ? "cancelled" : "lost";
  }

  /** An occurrence cannot stand in for one that came after it was delivered, unless the owner has started over. */
  #standsIn(earlier, { id, occurrence, restated }) {
    const sendings = this.debts(id).flatMap((debt) => (debt.occurrence === earlier ? debt.accepted : []));
    return earlier < occurrence && (restated || sendings.every((one) => one.at >= occurrence || mayBeUnmarked(one)));
  }

  checkNothingLost(snapshot) {
    for (const debt of this.debts()) if (this.standing(debt, snapshot) === "lost") this.#blame(debt, "was lost");
    for (const { outcome, notification_id, occurrence_at, channel } of snapshot.records) {
      const isTrue = (debt) =>
        debt.occurrence === occurrence_at &&
        (debt.presumed || debt.accepted.some((earlier) => earlier.channel === channel));
      if (outcome === "delivered" && channel !== "duebell.outcomes" && !this.debts(notification_id).some(isTrue)) {
        this.violations.push(`${notification_id} is recorded as delivered by ${channel}, which never accepted it`);
      }
    }
  }

  /** A request is leaving with these messages. Each must be due, and wanted when its invocation began. */
  checkWanted(messages, sending, now) {
    const { invocation } = sending;
    for (const message of messages) {
      const debt = this.#debts.get(nameOf(message));
      if (!debt || now < debt.occurrence) this.#blame(message, "was sent, but is not due");
      else debt.firstTriedAt ??= now;
      if (debt) this.#checkNotLeft(debt, message, invocation);
    }
    if (invocation.outlivedLease) this.#blame(messages[0], "was sent by a zombie");
  }

  #checkNotLeft(debt, { version }, { startedAt }) {
    const { cancelledAt = Infinity, pausedAt = Infinity, editedAt } = debt;
    const suppressedAt = this.suppressedAt.get(debt.address) ?? Infinity;
    if (Math.min(cancelledAt, pausedAt, suppressedAt) < startedAt)
      this.#blame(debt, "was sent after it was called off");
    if (editedAt < startedAt && version < debt.version) this.#blame(debt, "was sent as it stood before an edit");
  }

  /**
   * Promise 2: a provider has accepted `message`. It gives the reason if that is a repeat that docs/guarantees.md
   * allows for. `sending` is the request: its `invocation`, its `key`, and whether its answer was `heard`.
   */
  accept(message, sending, now) {
    const debt = this.#debts.get(nameOf(message));
    if (!debt) return undefined;
    const earlier = [...debt.accepted];
    debt.accepted.push(Object.assign(sending, { at: now }));
    if (earlier.length === 0) return undefined;
    const excuse =
      sending.channel === "webhook"
        ? this.#excuseWebhook(debt, earlier, sending)
        : this.#excuseVisible(debt, earlier, sending, now);
    if (!excuse) this.#blame(debt, "was sent twice");
    return excuse;
  }

  /** The exception to promise 1 that docs/guarantees.md names: this e-mail may be recorded as delivered, and not be. */
  presumeSent(message) {
    const debt = this.#debts.get(nameOf(message));
    if (!debt || debt.accepted.length > 0) return undefined;
    debt.presumed = true;
    return "e-mail presumed sent, after a refusal that was lost";
  }

  isPresumedSent({ presumed, id, occurrence, address }, records) {
    const isMarker = (one) => one.outcome === "delivered" && one.destination === address;
    return (
      Boolean(presumed) &&
      records.some((one) => isMarker(one) && one.notification_id === id && one.occurrence_at === occurrence)
    );
  }

  #excuseWebhook(debt, earlier, { key, invocation, marked, signal }) {
    if (earlier.some((one) => one.key !== key)) return undefined;
    const inDoubt = (one) =>
      !one.heard ||
      (one.invocation !== invocation &&
        // A zombie's marker, or that of a row that was replaced in flight, can come after the next claim.
        (one.invocation.wasFrozen ||
          (debt.restated && invocation.startedAt < (one.invocation.endedAt ?? Infinity)) ||
          (one.invocation.failed && !marked)));
    // A request that timed out may land after its own repeat.
    return signal.aborted || earlier.every(inDoubt) ? "webhook repeated under its id" : undefined;
  }

  #excuseVisible(debt, earlier, sending, now) {
    if (!earlier.every(mayBeUnmarked) && !sending.overtaken) return undefined;
    const warned = (reason) =>
      this.#events("delivery.repeat_possible").some(
        (line) => line.notification_id === debt.id && line.reason === reason,
      );
    if (sending.channel === "email") {
      const forgotten = now - debt.firstTriedAt >= DAY && warned("idempotency_key_expired");
      if (forgotten) return "e-mail repeated after 24 hours";
      if (earlier.at(-1).keyHasFailed() && warned("idempotency_key_used_up"))
        return "e-mail repeated after its key failed";
      return warned("left_its_batch") ? "e-mail repeated after it left its batch" : undefined;
    }
    if (debt.address === INCOMING_PATH) return warned("incoming_webhook") ? "incoming webhook repeated" : undefined;
    if (warned("missing_scope")) return "Slack repeated without the scope";
    return [...earlier, sending].some(({ overtaken }) => overtaken) ? "Slack post landed after the search" : undefined;
  }

  #events(name) {
    return this.#logs.filter(({ event }) => event === name);
  }

  #blame(debt, what) {
    this.violations.push(`${nameOf(debt)} ${what}`);
  }
}
