import { randomBytes } from "node:crypto";
import type { Query } from "../../cli/dev/local-worker.ts";
import type { Settings } from "../../cli/dev/settings.ts";
import { receiptEmail } from "./receipt.ts";

const TAG = "duebell-sample";
const [YOU, READER] = ["you@example.com", "reader@example.com"];

function samples(inboxUrl: string) {
  const slack = { type: "slack", channel: "#reminders" };
  const email = { type: "email", to: YOU };
  const webhook = (path = "") => ({ type: "webhook", url: `${inboxUrl}/webhook${path}` });
  return [
    {
      id: "booking",
      title: "Your call starts in an hour",
      body: "One row, sent to Slack, e-mail and a signed webhook.",
      data: { booking: 42 },
      channels: [slack, email, webhook()],
    },
    {
      id: "receipt",
      title: "Your receipt",
      body: "Room 4, Tuesday at 10:00. You paid 40.00, and the receipt is attached.",
      channels: [receiptEmail(YOU)],
    },
    {
      id: "series",
      title: "Time to stretch",
      body: "A recurring row: it comes back every five minutes.",
      channels: [slack],
      recurrence: "every 5m",
    },
    {
      id: "newsletter",
      title: "This week's news",
      body: "It comes every two minutes until you bounce it, mark it as spam or unsubscribe: {{unsubscribe_url}}",
      channels: [{ type: "email", to: READER }],
      recurrence: "every 2m",
      topic: "our newsletter",
    },
    {
      id: "failing",
      title: "This receiver answers 500",
      body: "One retry at the next minute, then a dead letter.",
      channels: [webhook("/status/500")],
      backoff: "1m",
    },
    {
      id: "gone",
      title: "This receiver answers 410",
      body: "That is permanent: a dead letter at once.",
      channels: [webhook("/status/410")],
    },
  ];
}

/** Replaces the samples of an earlier start. Their addresses are made up, so none goes to a real provider. */
export async function insertSamples(query: Query, inboxUrl: string, real: Settings["real"]): Promise<string[]> {
  // An id that was sent once is not sent again, so each start needs its own.
  const suffix = randomBytes(3).toString("hex");
  const isLocal = ({ type }: { type: string }) => type === "webhook" || !real.includes(type);
  const rows = samples(inboxUrl)
    .map((row) => ({ ...row, id: `${row.id}-${suffix}`, channels: row.channels.filter(isLocal) }))
    .filter((row) => row.channels.length > 0);

  await query("DELETE FROM notifications WHERE tag = ?", TAG);
  await query("DELETE FROM duebell_suppressions WHERE address IN (?, ?)", YOU, READER);
  await query(
    `INSERT INTO notifications (tag, id, title, body, data, channels, recurrence, backoff, topic)
     SELECT ?, value ->> 'id', value ->> 'title', value ->> 'body', value ->> 'data', value ->> 'channels',
            value ->> 'recurrence', value ->> 'backoff', value ->> 'topic'
     FROM json_each(?)`,
    TAG,
    JSON.stringify(rows),
  );
  const jobs = real.includes("slack")
    ? ["The sample rows skip Slack, but the demo's jobs post to #demo-board and #demo-digest."]
    : [];
  return ["Two sample rows fail on purpose.", ...jobs];
}
