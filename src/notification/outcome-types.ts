export const OUTCOME_TYPES = [
  "notification.delivered",
  "notification.dead_lettered",
  "notification.skipped",
  "email.bounced",
  "email.complained",
  "email.rejected",
  "email.unsubscribed",
  "email.resubscribed",
  "destination.held",
  "destination.released",
] as const;

export type OutcomeType = (typeof OUTCOME_TYPES)[number];
