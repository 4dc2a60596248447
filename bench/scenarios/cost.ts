import { type Scenario, stated } from "../figure.ts";
import { otherLifetimes, webhookLifetime } from "./writes.ts";

/** D1's prices on the Paid plan, beyond what is included. */
const DOLLARS_PER_MILLION_ROWS = { written: 1, read: 0.001 };
const WRITES_INCLUDED_MONTHLY = 50_000_000;
const DATABASE_LIMIT_BYTES = 10e9;
const RETENTION_DAYS = 30;

export const cost: Scenario = async () => {
  const webhook = await webhookLifetime();
  const dollars = [webhook, ...(await otherLifetimes())].map(({ name, rowsWritten, rowsRead }) =>
    stated(
      `${name}: a million cost`,
      rowsWritten * DOLLARS_PER_MILLION_ROWS.written + rowsRead * DOLLARS_PER_MILLION_ROWS.read,
      { unit: "$", decimals: 2 },
    ),
  );
  const records = [webhook, ...(await otherLifetimes())].filter(({ name }) => !name.startsWith("Slack"));
  const mostBytes = Math.max(...records.map(({ bytesKept }) => bytesKept));
  return [
    ...dollars,
    stated("Webhook: rows read", webhook.rowsRead, { decimals: 1 }),
    stated("Webhooks a month within the included writes", WRITES_INCLUDED_MONTHLY / webhook.rowsWritten / 1e6, {
      unit: " million",
      decimals: 1,
    }),
    stated("Bytes kept per delivery record, at most", mostBytes),
    stated("Deliveries a day that fill 10 GB in 30 days", DATABASE_LIMIT_BYTES / mostBytes / RETENTION_DAYS / 1e6, {
      unit: " million",
      decimals: 2,
    }),
  ];
};
