import type { Client } from "duebell/client";

const MINUTE = 60_000;

/** Tells the nurses now, and the doctor in ten minutes unless somebody has acknowledged it. */
export async function raise(client: Client, id: string, title: string, raisedAt: number) {
  const shared = { title, tag: `alert:${id}` };
  await client.scheduleMany([
    { ...shared, id: `alert:${id}:nurses`, channels: [{ type: "slack", channel: "C0NURSES" }] },
    {
      ...shared,
      id: `alert:${id}:doctor`,
      channels: [{ type: "email", to: "doctor@example.com" }],
      next_fire_at: raisedAt + 10 * MINUTE,
    },
  ]);
}

export async function acknowledge(client: Client, id: string) {
  await client.cancel({ tag: `alert:${id}` });
}

/** Puts the next step off. It does nothing if that step has gone out or been cancelled. */
export async function snooze(client: Client, id: string, minutes: number) {
  await client.reschedule(`alert:${id}:doctor`, Date.now() + minutes * MINUTE);
}
