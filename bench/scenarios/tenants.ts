import { MINUTE } from "../../src/schedule/time.ts";
import { atLeast, atMost, type Scenario, stated } from "../figure.ts";
import { EMAIL } from "../harness/destinations.ts";
import { recipients } from "../harness/providers.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const ROWS = 10_000;

function oneTickFor(tenants: number) {
  return withRig({}, async ({ db, tick, providers }) => {
    await db.insert({ count: ROWS, channels: EMAIL, columns: { tenant: tenants === 1 ? "one" : "tenant-{n}" } });
    const { rowsRead } = await tick();
    requireOnceEach(recipients(providers), ROWS);
    return { rowsRead, batchSize: ROWS / providers.resend.requests.length };
  });
}

const placeBehindBacklog = () =>
  withRig({ vars: { TICK_LIMIT: "30001" } }, async ({ db, tick, providers }) => {
    await db.insert({ count: 30_000, channels: EMAIL, columns: { tenant: "a", next_fire_at: Date.now() - MINUTE } });
    await db.insert({ count: 1, channels: [{ type: "email", to: "last@example.com" }], columns: { tenant: "b" } });
    await tick();
    return recipients(providers).indexOf("last@example.com") + 1 || Infinity;
  });

export const tenants: Scenario = async () => {
  const [one, many] = [await oneTickFor(1), await oneTickFor(ROWS)];
  return [
    atLeast("10,000 tenants with an e-mail each: e-mails in a batch of 100", many.batchSize, 90),
    atMost("Rows read, against 10,000 e-mails of one tenant", many.rowsRead / one.rowsRead, 2, {
      unit: "×",
      decimals: 2,
    }),
    stated("A tenant's e-mail that is due after another's 30,000 is sent as number", await placeBehindBacklog()),
  ];
};
