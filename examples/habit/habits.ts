// A daily reminder at a local time of each user's choosing, which keeps to that time through clock changes and travel.

import type { Client } from "duebell/client";

export interface Habit {
  userId: string;
  name: string;
  slackUser: string;
  hour: number;
  timezone: string;
}

const MINUTE = 60_000;

/** Call it again when the user changes the hour or the zone. */
export async function saveHabit(client: Client, habit: Habit): Promise<void> {
  await client.replace({
    ...reminder(habit),
    id: idOf(habit),
    recurrence: `0 ${habit.hour} * * *`,
    timezone: habit.timezone,
  });
}

/** The series has moved on to tomorrow by now, so a snooze is a one-shot beside it. A second snooze moves the first. */
export async function snooze(client: Client, habit: Habit, minutes: number): Promise<void> {
  await client.replace({
    ...reminder(habit),
    id: `${idOf(habit)}:snooze`,
    next_fire_at: Date.now() + minutes * MINUTE,
  });
}

export async function setOnHoliday(client: Client, userId: string, away: boolean): Promise<void> {
  const habits = { user_id: userId, tag: "habit" };
  await (away ? client.pause(habits) : client.resume(habits));
}

function idOf({ userId, name }: Habit): string {
  return `habit:${userId}:${name}`;
}

function reminder({ userId, name, slackUser }: Habit) {
  const channels = [{ type: "slack", channel: slackUser }] as const;
  return { title: `Time to ${name}`, channels, tag: "habit", user_id: userId };
}
