// Keeps `bookings.reminder_status`. Give it to your Worker as `createWorker({ onOutcome })`.

import type { OnOutcome, OutcomeEvent } from "duebell";

const STATUSES: Partial<Record<OutcomeEvent["type"], string>> = {
  "notification.delivered": "sent",
  "notification.dead_lettered": "failed",
  "notification.skipped": "skipped",
  "email.bounced": "bounced",
};

/** Events can be repeated and can overtake each other, so this sets a value, and lets nothing replace a bounce. */
export const onOutcome: OnOutcome = async ({ type, tag }, { env }) => {
  const [, id] = /^booking:(.+)/s.exec(tag ?? "") ?? [];
  const status = STATUSES[type];
  if (!id || !status) return;
  await env.NOTIFICATIONS_DB.prepare(
    "UPDATE bookings SET reminder_status = ? WHERE id = ? AND reminder_status IS NOT 'bounced'",
  )
    .bind(status, id)
    .run();
};
