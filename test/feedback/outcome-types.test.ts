import { expect, test } from "vitest";
import { listeningWorld, report } from "../support/feedback.ts";
import { createWorld, email, hook } from "../support/world.ts";

async function typesToldWith(OUTCOME_TYPES) {
  const world = await listeningWorld({ settings: { OUTCOME_TYPES } });
  await world.insert({ channels: [email()] }, { channels: [hook("status/410")] });
  await world.tick();
  await report(world, world.resend.emails[0], "bounced");
  await world.tick();
  return world.told.map(({ type }) => type).sort();
}

test.each([
  ["email.bounced", ["email.bounced"]],
  ["email.*", ["email.bounced"]],
  [" Email.Bounced, notification.dead_lettered,", ["email.bounced", "notification.dead_lettered"]],
  [["notification.delivered", "email.unsubscribed"], ["notification.delivered"]],
  ["", ["email.bounced", "notification.dead_lettered", "notification.delivered"]],
  ["bounced", ["email.bounced", "notification.dead_lettered", "notification.delivered"]],
])("with OUTCOME_TYPES=%j the app hears %j", async (setting, types) => {
  expect(await typesToldWith(setting)).toEqual(types);
});

test("a name that is no event is reported", async () => {
  const world = await listeningWorld({ settings: { OUTCOME_TYPES: "bounced" } });
  await world.tick();
  expect(await (await world.request("/health")).text()).toContain("OUTCOME_TYPES");
});

test("with only bounces, a delivery costs the calls and writes that it does with no hook", async () => {
  async function costIn(world) {
    const cost = { calls: 0, written: 0 };
    await world.tick();
    await world.insertMany(50, () => ({ channels: [email()] }));
    world.onD1 = async (_, proceed) => {
      const answer = await proceed();
      cost.calls += 1;
      for (const { meta } of [answer].flat()) cost.written += meta.rows_written;
      return answer;
    };
    await world.tick();
    return cost;
  }
  const plain = await costIn(await createWorld());
  const settings = { OUTCOME_TYPES: "email.bounced" };
  expect(await costIn(await createWorld({ settings, options: { onOutcome() {} } }))).toEqual(plain);
});

test.each([
  ["notification.dead_lettered,destination.*", 1],
  ["email.bounced", 0],
])("with %s, a tenant's dead letter is its own affair: %i", async (OUTCOME_TYPES, tenants_own) => {
  const world = await listeningWorld({ settings: { OUTCOME_TYPES } });
  await world.insert({ id: "a", tenant: "acme", channels: [hook("status/410")] });
  await world.tick();
  expect(await world.row("a")).toMatchObject({ tenants_own });
});
