import { expect, test } from "vitest";
import { unreachable } from "../../src/package.ts";
import { createWorld, DAY, email, T0 } from "../support/world.ts";

const SMS = { type: "sms", to: "+15550100" };

async function play(...rows) {
  const events = [];
  const sms = { type: "sms", address: ({ to }) => to, send: async () => unreachable("landline", "it takes no texts") };
  const world = await createWorld({ options: { channels: [sms], onOutcome: (event) => void events.push(event) } });
  await world.insert(...rows);
  await world.tick();
  return { world, events };
}

test("it is recorded as skipped, makes no dead letter, and gives its event a reason", async () => {
  const { world, events } = await play({ id: "n", channels: [SMS] });
  await world.tick();
  expect((await world.deliveryLog()).filter(({ channel }) => channel === "sms")).toMatchObject([
    { outcome: "skipped", error_code: "landline", error: "it takes no texts" },
  ]);
  expect(await world.rows()).toEqual([]);
  expect(events).toMatchObject([
    {
      type: "notification.skipped",
      reason: "unreachable",
      destinations: [{ channel: "sms", outcome: "skipped", error_code: "landline" }],
    },
  ]);
});

test.each([{ ...email(), fallback: "1h" }, email()])("%j is sent in the same tick, and the row ends", async (other) => {
  const { world, events } = await play({ channels: [SMS, other] });
  expect(world.resend.emails).toHaveLength(1);
  await world.tick();
  expect([await world.rows(), events]).toMatchObject([[], [{ type: "notification.delivered" }]]);
});

test("many in a row hold no lane, and a series goes on", async () => {
  const { world } = await play(...Array.from({ length: 10 }, () => ({ recurrence: "0 9 * * *", channels: [SMS] })));
  expect([await world.holds(), await world.deadLetters()]).toEqual([[], []]);
  const series = (await world.rows()).filter(({ recurrence }) => recurrence);
  expect(series.map(({ next_fire_at }) => next_fire_at)).toEqual(Array(10).fill(T0 + DAY));
});
