import type { Attachment } from "duebell/client";
import type { Booking } from "./bookings.ts";

export function invitation({ id, startsAt }: Booking): Attachment {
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
