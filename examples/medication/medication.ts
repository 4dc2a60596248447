// A course of medicine. The queue is its calendar, so the app keeps no table of doses.

import type { Client, NewNotification } from "duebell/client";

export interface Course {
  patient: { id: string; email: string; carerEmail: string; timezone: string };
  medicine: string;
  /** The local time of the first dose, such as `2027-03-01T08:00`. */
  start: string;
  /** Such as `FREQ=DAILY;BYHOUR=8,20;COUNT=14`. */
  rule: string;
}

/** Call it whenever the patient saves the form. A course that has begun keeps its place. */
export async function saveCourse(client: Client, course: Course): Promise<void> {
  const { patient, medicine } = course;
  await client.replace({
    ...reminder(course),
    id: idOf(course),
    recurrence: course.rule,
    next_fire_at: course.start,
    follow_ups: [
      { after: "30m", title: `Have you taken your ${medicine}?` },
      { after: "1h", title: `A dose of ${medicine} was missed`, channels: [{ type: "email", to: patient.carerEmail }] },
    ],
  });
}

function reminder({ patient, medicine }: Course): NewNotification {
  return {
    title: `Time for your ${medicine}`,
    channels: [{ type: "email", to: patient.email }],
    timezone: patient.timezone,
    user_id: patient.id,
    tag: "medication",
    // A reminder that is two hours late does more harm than good.
    expires_after_ms: 2 * 3_600_000,
    on_expiry: "discard",
  };
}

function idOf({ patient, medicine }: Course): string {
  return `course:${patient.id}:${medicine}`;
}

export function nextDoses(client: Client, patientId: string) {
  return client.upcoming({ user_id: patientId, tag: "medication" }, { limit: 5 });
}

/** With no `dose`, it is the latest. */
export async function markTaken(client: Client, course: Course, dose?: string): Promise<void> {
  await client.acknowledge(idOf(course), dose);
  await client.cancel({ id: `${idOf(course)}:snooze` });
}

/** The dose has been sent and the series has moved on, so a snooze is a one-shot. A second snooze moves the first. */
export async function snooze(client: Client, course: Course, minutes: number): Promise<void> {
  await client.replace({
    ...reminder(course),
    id: `${idOf(course)}:snooze`,
    next_fire_at: Date.now() + minutes * 60_000,
  });
}

export async function moveDose(client: Client, course: Course, dose: string, to: string): Promise<void> {
  await client.move(idOf(course), dose, to);
}

/** Both are dates, such as `2027-03-05`, and both days are included. */
export async function takeBreak(client: Client, patientId: string, from: string, until: string): Promise<void> {
  await client.skip({ user_id: patientId, tag: "medication" }, { from, until });
}

export async function travel(client: Client, patientId: string, timezone: string): Promise<void> {
  await client.setTimezone({ user_id: patientId }, timezone);
}
