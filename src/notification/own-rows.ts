// The rows that duebell inserts for itself. They are sent like any other, but count in no figure about notifications.

/** The tag of an outcome event's row, and the type of its destinations. */
export const OUTCOMES = "duebell.outcomes";
/** The tag of an alert's row. */
export const ALERTS = "duebell.alerts";

export function isOwnRow({ tag }: { tag?: string | null }): boolean {
  return tag === OUTCOMES || tag === ALERTS;
}
