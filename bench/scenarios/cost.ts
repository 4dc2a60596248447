import { type Scenario, stated } from "../figure.ts";
import { type Lifetime, otherLifetimes, webhookLifetime } from "./writes.ts";

/** D1's prices on the Paid plan, beyond what is included. */
const DOLLARS_PER_MILLION_ROWS = { written: 1, read: 0.001 };
const WRITES_INCLUDED_MONTHLY = 50_000_000;
const DATABASE_LIMIT_BYTES = 10e9;
const RETENTION_DAYS = 30;
const MILLIONS = { unit: " million", decimals: 1 };

function dollarsPerMillion({ rowsWritten, rowsRead }: Lifetime): number {
  return rowsWritten * DOLLARS_PER_MILLION_ROWS.written + rowsRead * DOLLARS_PER_MILLION_ROWS.read;
}

export const cost: Scenario = async () => {
  const webhook = await webhookLifetime();
  const lifetimes = [webhook, ...(await otherLifetimes())];
  const recordsThatFit = DATABASE_LIMIT_BYTES / webhook.bytesKept;
  return [
    ...lifetimes.map((one) => stated(`${one.name}: per million`, dollarsPerMillion(one), { unit: "$", decimals: 2 })),
    stated("Rows read per webhook, from insert to prune", webhook.rowsRead, { decimals: 1 }),
    stated(
      "Webhooks a month within the included writes",
      WRITES_INCLUDED_MONTHLY / webhook.rowsWritten / 1e6,
      MILLIONS,
    ),
    stated("Bytes stored per webhook's record", webhook.bytesKept),
    stated("Webhooks a day whose records fill 10 GB in 30 days", recordsThatFit / RETENTION_DAYS / 1e6, MILLIONS),
  ];
};
