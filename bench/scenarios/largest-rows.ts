import { atMost, type Figure, type Scenario } from "../figure.ts";
import type { Rows } from "../harness/database.ts";
import { EMAIL, SLACK, webhookTo } from "../harness/destinations.ts";
import type { Receiver } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const MB = 1024 * 1024;
const MEMORY_LIMIT_MB = 128;
/** Together, more than an isolate can hold. */
const ROWS = 600;
/** Just under 256 KB. JSON has to escape the quotes, and one euro sign makes V8 take two bytes for every character. */
const columns = { body: `€${'say "x" '.repeat(32_700)}` };

const CASES: Record<string, (receiver: Receiver) => Rows> = {
  "256 KB rows, by webhook": (receiver) => ({ count: ROWS, channels: webhookTo(receiver), columns }),
  "256 KB rows, by e-mail": () => ({ count: ROWS, channels: EMAIL, columns }),
  "256 KB rows, queued for one Slack channel": () => ({ count: ROWS, channels: SLACK, distinct: 1, columns }),
  "Small rows with 20 Slack channels each": () => ({
    count: 5000,
    channels: Array.from({ length: 20 }, (_, index) => ({ type: "slack", channel: `C0BENCH${index}X{n}` })),
  }),
};

export function withinMemoryLimit(label: string, bytes: number): Figure {
  return atMost(label, bytes / MB, MEMORY_LIMIT_MB, { unit: " MB" });
}

export const largestRows: Scenario = async () => {
  const figures: Figure[] = [];
  for (const [name, rowsFor] of Object.entries(CASES)) {
    const bytes = await withRig({ vars: { TICK_BUDGET_MS: "8000" } }, async (rig) => {
      await rig.db.insert(rowsFor(await rig.receiver(100)));
      const { bytes } = await rig.inspector.peakHeap(rig.tick);
      if ((await rig.db.count("delivery_log WHERE outcome = 'delivered'")) === 0) throw new Error(`${name}: none sent`);
      return bytes;
    });
    figures.push(withinMemoryLimit(`${name}: peak memory`, bytes));
  }
  return figures;
};
