import type { Env } from "duebell";
import type { Attachment, NewNotification } from "duebell/client";
import { duebell } from "./worker.ts";

export const BOOKINGS_TABLE =
  "CREATE TABLE bookings (id TEXT PRIMARY KEY, email TEXT NOT NULL, starts_at INTEGER NOT NULL, reminder_status TEXT)";

export type Booking = { id: string; userId: string; email: string; startsAt: Date };

const HOUR = 3_600_000;
const REMINDERS = [
  { hours: 24, title: "Your call is tomorrow" },
  { hours: 1, title: "Your call starts in an hour" },
];

export async function book(env: Env, booking: Booking, attachments?: Attachment[]): Promise<void> {
  const db = env.NOTIFICATIONS_DB;
  const confirmation: NewNotification = {
    id: `booking:${booking.id}:confirmed`,
    title: "Your call is booked",
    channels: [{ type: "email", to: booking.email, attachments }],
    tag: `booking:${booking.id}`,
    user_id: booking.userId,
  };
  await db.batch([
    db
      .prepare("INSERT INTO bookings (id, email, starts_at) VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING")
      .bind(booking.id, booking.email, booking.startsAt.getTime()),
    ...duebell.statements(env).scheduleMany([confirmation, ...reminders(booking)]),
  ]);
}

function reminders({ id, userId, email, startsAt }: Booking): NewNotification[] {
  return REMINDERS.filter(({ hours }) => startsAt.getTime() - hours * HOUR > Date.now()).map(({ hours, title }) => ({
    id: `booking:${id}:${hours}h`,
    title,
    channels: [{ type: "email", to: email }],
    next_fire_at: startsAt.getTime() - hours * HOUR,
    // After an outage, a reminder is no use once the call has begun.
    expires_after_ms: hours * HOUR,
    tag: `booking:${id}`,
    user_id: userId,
  }));
}

export async function move(env: Env, booking: Booking): Promise<void> {
  const db = env.NOTIFICATIONS_DB;
  const notifications = duebell.statements(env);
  await db.batch([
    db.prepare("UPDATE bookings SET starts_at = ? WHERE id = ?").bind(booking.startsAt.getTime(), booking.id),
    ...REMINDERS.flatMap(({ hours }) => notifications.cancel({ id: `booking:${booking.id}:${hours}h` })),
    ...notifications.scheduleMany(reminders(booking)),
  ]);
}

export async function cancel(env: Env, id: string): Promise<void> {
  const db = env.NOTIFICATIONS_DB;
  await db.batch([
    db.prepare("DELETE FROM bookings WHERE id = ?").bind(id),
    ...duebell.statements(env).cancel({ tag: `booking:${id}` }),
  ]);
}
