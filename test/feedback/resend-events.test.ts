import { expect, test } from "vitest";
import { eventAbout } from "../../src/testing/providers/resend/events.ts";
import { signIn } from "../console/visitor.ts";
import { cost } from "../operations/dead-rows.ts";
import { listeningWorld, post, report, secretOf, suppressionsOf } from "../support/feedback.ts";
import { createWorld, email, MINUTE, T0 } from "../support/world.ts";

const ADA = "ada@example.com";
const reports = (world) => world.sql("SELECT * FROM delivery_log WHERE channel = 'email' AND outcome <> 'delivered'");

async function afterSending(row = {}, settings = {}) {
  const world = await listeningWorld({ settings });
  await world.insert({ id: "a", tag: "t", user_id: "u", channels: [email()], ...row });
  await world.tick();
  world.told.length = 0;
  return { world, mail: world.resend.emails[0] };
}

test.each([
  ["delivered", "confirmed", [], []],
  ["bounced", "bounced", ["bounced"], ["email.bounced"]],
  ["bounced for now", "bounced", [], ["email.bounced"]],
  ["complained", "complained", ["complained"], ["email.complained"]],
  ["failed", "rejected", [], ["email.rejected"]],
  ["opened", undefined, [], []],
])("%s, however often it comes, is recorded once as %s", async (kind, outcome, reasons, types) => {
  const { world, mail } = await afterSending();
  for (const _ of [1, 2]) {
    expect((await report(world, mail, kind)).status).toBe(200);
    await world.tick();
  }
  const record = {
    notification_id: "a",
    tag: "t",
    user_id: "u",
    destination: ADA,
    provider_id: mail.id,
    delivery_key: mail.idempotencyKey,
  };
  expect(await reports(world)).toMatchObject(outcome ? [{ ...record, outcome }] : []);
  expect(await suppressionsOf(world)).toEqual(reasons.map((reason) => ({ address: ADA, topic: "", reason })));
  expect(world.told).toMatchObject(
    types.map((type) => ({ type, notification_id: "a", tag: "t", user_id: "u", address: ADA })),
  );
});

test("a timeline says what Resend reported, for an id of any length and alphabet", async () => {
  const id = "鐘/".repeat(127);
  const { world, mail } = await afterSending({ id });
  await report(world, mail, "bounced");
  expect((await (await signIn(world)).timeline(id)).text).toMatch(
    /Bounced 1 destination.*reports that it bounced. Permanent The mailbox/,
  );
});

test("a bounce that is repeated does not undo an operator's lifting of its suppression", async () => {
  const { world, mail } = await afterSending();
  await report(world, mail, "bounced");
  await world.sql("DELETE FROM duebell_suppressions");
  await report(world, mail, "bounced");
  expect(await suppressionsOf(world)).toEqual([]);
});

test("a bounce suppresses the recipient that it names, and nobody if it names several", async () => {
  const { world, mail } = await afterSending({ channels: [email([ADA, "bob@example.com"])] });
  const event = eventAbout(mail, "bounced");
  await post(world, { ...event, data: { ...event.data, to: mail.to } });
  expect(await suppressionsOf(world)).toEqual([]);
  await report(world, mail, "bounced", "Bob <BOB@example.com>");
  expect(await suppressionsOf(world)).toMatchObject([{ address: "bob@example.com" }]);
});

test("one that comes before the send has been recorded is kept", async () => {
  const world = await listeningWorld();
  await world.insert({ id: "a", user_id: "u", data: "[1]", channels: [email()] });
  const accepted = Promise.withResolvers();
  world.onFetch = async (_, proceed) => {
    const answer = await proceed();
    accepted.resolve();
    return world.time.sleep(5000).then(() => answer);
  };
  const tick = world.startTick();
  await world.time.until(accepted.promise);
  await report(world, world.resend.emails[0], "bounced");
  await world.time.until(tick.done);
  await world.tick();
  expect(await reports(world)).toMatchObject([{ outcome: "bounced", user_id: "u" }]);
  expect(world.told.map(({ type, data }) => [type, data]).sort()).toEqual([
    ["email.bounced", [1]],
    ["notification.delivered", [1]],
  ]);
});

test("a foreign, odd, wrongly signed, stale or oversized event changes nothing", async () => {
  const { world, mail } = await afterSending();
  const event = eventAbout(mail, "bounced");
  const withData = (more) => ({ ...event, data: { ...event.data, ...more } });
  const { written, result } = await cost(world, async () => [
    await post(world, withData({ tags: undefined })),
    await post(world, withData({ tags: { duebell_0: "!" } })),
    await post(world, { type: "contact.created", data: null }),
    await post(world, event, secretOf("x")),
    await post(world, event, undefined, T0 - 6 * MINUTE),
    await world.request("/v1/events/resend", { method: "POST", json: event }),
    await post(world, withData({ subject: "x".repeat(70_000) })),
    await post(Object.assign(world, { env: { ...world.env, RESEND_WEBHOOK_SECRET: "" } }), event),
  ]);
  expect([written, result.map(({ status }) => status)]).toEqual([0, [200, 200, 200, 401, 401, 401, 413, 401]]);
});

test("without RESEND_WEBHOOK_SECRET, e-mail carries no tags", async () => {
  const world = await createWorld();
  await world.insert({ channels: [email()] });
  await world.tick();
  expect(world.resend.requests[0].body).not.toContain("tags");
});
