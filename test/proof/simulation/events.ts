// The promise about outcome events: each outcome is told under exactly one key, and nothing is told that is not so.

const nameOf = (id, occurrence) => `${id} at ${new Date(occurrence).toISOString()}`;

/** Gives the promises that were broken. Call it when the queue has drained. */
export function checkEvents(events, model, { deadLetters, records }, count) {
  const violations = [];
  const byKey = new Map();
  for (const event of events) {
    const first = byKey.get(event.key) ?? event;
    if (first !== event) count("event repeated under its key");
    if (first.type !== event.type || first.notification_id !== event.notification_id)
      violations.push(`${event.key} changed`);
    byKey.set(event.key, first);
  }
  const told = (type, name) =>
    [...byKey.values()].filter(
      (one) => one.type === `notification.${type}` && nameOf(one.notification_id, one.occurrence_at) === name,
    );

  const letters = deadLetters
    .filter(({ tag }) => tag !== "duebell.outcomes")
    .map((one) => nameOf(one.notification_id, one.occurrence_at));
  for (const name of letters)
    if (told("dead_lettered", name).length === 0) violations.push(`${name} died, and nobody was told`);

  for (const [name, debts] of Map.groupBy(model.debts(), ({ id, occurrence }) => nameOf(id, occurrence))) {
    const keys = told("delivered", name).length;
    // An owner's write wins over the end of a send in flight, and then that end is no outcome.
    const wasCalledOff = records.some(
      ({ notification_id, outcome, error_code, occurrence_at }) =>
        notification_id === debts[0].id &&
        (outcome === "cancelled" || (error_code === "paused" && occurrence_at === debts[0].occurrence)),
    );
    const wasLeftAlone =
      !wasCalledOff && !debts.some(({ forgiven, restated, cancelledAt }) => forgiven || restated || cancelledAt);
    const isSuppressed = debts.some(({ address }) => model.suppressedAt.has(address));
    const isSent = (debt) => debt.accepted.length > 0 || model.isPresumedSent(debt, records);
    const isPaid = debts.every(isSent) && !letters.includes(name);
    if (keys > 0) count("outcome told");
    if (keys > 0 && !debts.some(isSent)) violations.push(`${name} was told as delivered, and was not`);
    if (wasLeftAlone && (isSuppressed ? keys > 1 : keys !== Number(isPaid)))
      violations.push(`${name} was told as delivered under ${keys} keys`);
  }
  return violations;
}
