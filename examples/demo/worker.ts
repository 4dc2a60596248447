// The Worker that `npm start` runs. In your own, import from "duebell" and "duebell/slack".

import type { JobContext } from "../../src/jobs/job.ts";
import { slackBoard } from "../../src/mirrors/index.ts";
import { createWorker } from "../../src/worker.ts";

const DAY = 24 * 60 * 60 * 1000;

/** The period is in the notification's id, so a run that is retried or resumed queues nothing twice. */
async function sendDigest({ env, client, period }: JobContext): Promise<void> {
  const delivered = await env.NOTIFICATIONS_DB.prepare(
    "SELECT count(*) AS sends FROM delivery_log WHERE outcome = 'delivered' AND attempted_at BETWEEN ? AND ?",
  )
    .bind(period - DAY, period)
    .first<number>("sends");

  await client.schedule({
    id: `digest-${period}`,
    title: "Daily digest",
    body: `Delivered in the last 24 hours: ${delivered}`,
    channels: [{ type: "slack", channel: "#demo-digest" }],
    next_fire_at: period,
  });
}

const board = slackBoard({
  name: "queue-board",
  channel: "#demo-board",
  schedule: "every 1m",
  async load({ env }) {
    const rows = await env.NOTIFICATIONS_DB.prepare(
      `SELECT title, coalesce(recurrence, 'once'), strftime('%m-%d %H:%M', next_fire_at / 1000, 'unixepoch')
       FROM notifications WHERE next_fire_at IS NOT NULL AND paused = 0 ORDER BY next_fire_at LIMIT 10`,
    ).raw<string[]>();
    return { title: "Next in the queue", columns: ["Notification", "Repeats", "Due (UTC)"], rows };
  },
});

export default createWorker({
  jobs: [{ name: "daily-digest", schedule: "0 9 * * *", timezone: "Europe/Berlin", run: sendDigest }, board],
});
