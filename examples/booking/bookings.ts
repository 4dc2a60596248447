// A booking and its notifications commit together, and a handler that runs twice sends nothing twice.

import { type Attachment, createStatements, type NewNotification } from "duebell/client";

export const BOOKINGS_TABLE =
  "CREATE TABLE bookings (id TEXT PRIMARY KEY, email TEXT NOT NULL, starts_at INTEGER NOT NULL, reminder_status TEXT)";

export interface Booking {
  id: string;
  userId: string;
  email: string;
  startsAt: Date;
}

const HOUR = 3_600_000;
const REMINDERS = [
  { hours: 24, title: "Your call is tomorrow" },
  { hours: 1, title: "Your call starts in an hour" },
];

export async function book(db: D1Database, booking: Booking): Promise<void> {
  const confirmation: NewNotification = {
    ...about(booking),
    id: `booking:${booking.id}:confirmed`,
    title: "Your call is booked",
    channels: [{ type: "email", to: booking.email, attachments: [invitation(booking)] }],
  };
  await db.batch([
    db
      .prepare("INSERT INTO bookings (id, email, starts_at) VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING")
      .bind(booking.id, booking.email, booking.startsAt.getTime()),
    ...createStatements(db).scheduleMany([confirmation, ...reminders(booking)]),
  ]);
}

/** A reminder may have gone out already, or no longer fit before the call, so the old ones are dropped for new ones. */
export async function move(db: D1Database, booking: Booking): Promise<void> {
  const notifications = createStatements(db);
  await db.batch([
    db.prepare("UPDATE bookings SET starts_at = ? WHERE id = ?").bind(booking.startsAt.getTime(), booking.id),
    ...REMINDERS.flatMap(({ hours }) => notifications.cancel({ id: reminderId(booking, hours) })),
    ...notifications.scheduleMany(reminders(booking)),
  ]);
}

export async function cancel(db: D1Database, id: string): Promise<void> {
  await db.batch([
    db.prepare("DELETE FROM bookings WHERE id = ?").bind(id),
    ...createStatements(db).cancel({ tag: `booking:${id}` }),
  ]);
}

function reminders(booking: Booking): NewNotification[] {
  return REMINDERS.map(({ hours, title }) => ({
    ...about(booking),
    id: reminderId(booking, hours),
    title,
    next_fire_at: booking.startsAt.getTime() - hours * HOUR,
    // After an outage, a reminder is no use once the call has begun.
    expires_after_ms: hours * HOUR,
  })).filter(({ next_fire_at }) => next_fire_at > Date.now());
}

function invitation({ id, startsAt }: Booking): Attachment {
  const time = (date: Date) => date.toISOString().replace(/[-:]|\.\d+/g, "");
  const event = [
    `UID:${id}@example.com`,
    `DTSTAMP:${time(new Date())}`,
    `DTSTART:${time(startsAt)}`,
    "SUMMARY:Your call",
  ];
  const lines = [
    "BEGIN:VCALENDAR",
    "VERSION:2.0",
    "PRODID:booking",
    "BEGIN:VEVENT",
    ...event,
    "END:VEVENT",
    "END:VCALENDAR",
    "",
  ];
  return { filename: "call.ics", content_type: "text/calendar", text: lines.join("\r\n") };
}

function reminderId({ id }: Booking, hours: number): string {
  return `booking:${id}:${hours}h`;
}

function about({ id, userId, email }: Booking) {
  return { tag: `booking:${id}`, user_id: userId, channels: [{ type: "email", to: email }] } as const;
}
