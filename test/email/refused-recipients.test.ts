import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { cloudflareEmail, createWorker } from "../../src/package.ts";
import { createTestQueue } from "../../src/testing/index.ts";
import { fakeCloudflareEmail } from "../../src/testing/providers/cloudflare-email.ts";
import { listeningWorld } from "../support/feedback.ts";
import { DAY, email, HOUR, slack, T0 } from "../support/world.ts";

const [ADA, BOB, CY, BAD, GONE] = ["ada", "bob", "cy", "bad", "gone"].map((name) => `${name}@example.com`);

/** Cloudflare has suppressed `BAD` and `GONE`. `before` runs ahead of each call, and may throw in its place. */
async function create(before = () => {}) {
  const cloudflare = fakeCloudflareEmail();
  cloudflare.suppressed.add(BAD).add(GONE);
  const calls = [];
  const send = async (message) => {
    calls.push(message);
    await before(message);
    return cloudflare.send(message);
  };
  const world = await listeningWorld({
    options: { email: cloudflareEmail((env) => env.EMAIL) },
    settings: { EMAIL: { send } },
  });
  const sent = () => cloudflare.mails.map(({ to, cc, bcc }) => JSON.parse(JSON.stringify({ to, cc, bcc })));
  const suppressions = () => world.sql("SELECT address, reason, expires_at FROM duebell_suppressions ORDER BY 1");
  return { world, cloudflare, calls, sent, suppressions };
}

test("a lone recipient is suppressed for a day, and a series makes no dead letter and resumes by itself", async () => {
  const { world, cloudflare, calls, sent, suppressions } = await create();
  await world.insert({ recurrence: "0 9 * * *", channels: [email(`Bad <${BAD}>`)] });
  await world.tick();
  expect(await suppressions()).toEqual([{ address: BAD, reason: "bounced", expires_at: T0 + DAY }]);
  await world.insert({ channels: [email(BAD)] });
  await world.tick(T0 + HOUR);
  expect(calls).toHaveLength(1);

  await world.tick(T0 + DAY);
  expect(await suppressions()).toMatchObject([{ expires_at: T0 + 2 * DAY }]);
  const records = (await world.deliveryLog()).filter(({ channel }) => channel === "email");
  expect(records).toMatchObject(Array(3).fill({ outcome: "skipped", error_code: "suppressed" }));
  expect(world.told).toMatchObject(Array(3).fill({ type: "notification.skipped", reason: "suppressed" }));

  cloudflare.suppressed.clear();
  await world.tick(T0 + 2 * DAY);
  expect([sent().length, await world.deadLetters(), await world.holds()]).toEqual([1, [], []]);
});

test("its fallback is sent", async () => {
  const { world } = await create();
  await world.insert({ channels: [email(BAD), { ...slack(), fallback: "1h" }] });
  await world.ticks(2);
  expect([world.slack.messages.length, await world.rows()]).toEqual([1, []]);
});

test("a hard bounce that is reported meanwhile is not cut to a day", async () => {
  const { world, suppressions } = await create(() =>
    createClient(world.db).suppress({ address: BAD, reason: "bounced" }),
  );
  await world.insert({ channels: [email(BAD)] });
  await world.tick();
  expect(await suppressions()).toMatchObject([{ expires_at: null }]);
});

test.each([
  [{ to: ADA, cc: BOB, bcc: [BAD, CY] }, [{ to: [ADA], cc: [BOB] }, { to: [CY] }], [BAD]],
  [{ to: [ADA, BAD], cc: BOB }, [{ to: [ADA] }, { to: [BOB] }], [BAD]],
  [{ to: BAD, cc: ADA, bcc: [GONE, ADA, CY] }, [{ to: [CY] }, { to: [ADA] }], [BAD, GONE]],
])("of %j, the others each get it once", async (recipients, mails, refused) => {
  const { world, sent, suppressions } = await create();
  await world.insert({ channels: [{ type: "email", ...recipients }] });
  await world.ticks(2);
  expect([sent(), await world.rows()]).toEqual([mails, []]);
  expect((await suppressions()).map(({ address }) => address)).toEqual(refused);
  expect((await world.deliveryLog()).filter(({ channel }) => channel === "email")).toMatchObject([
    { outcome: "delivered", error: expect.stringContaining(`left out: ${BAD} (E_RECIPIENT_SUPPRESSED)`) },
  ]);
});

test("a mail whose recipients are all refused is skipped", async () => {
  const { world, suppressions } = await create();
  await world.insert({ channels: [{ ...email(BAD), bcc: GONE }] });
  await world.tick();
  expect([await world.rows(), (await suppressions()).length]).toEqual([[], 2]);
  expect(world.told).toMatchObject([{ type: "notification.skipped" }]);
});

test.each(["E_RATE_LIMIT_EXCEEDED", undefined])(
  "a part that fails with %s is not lost, and the repeat for the others is logged",
  async (code) => {
    const { world, sent } = await create(({ to }) => {
      if (to[0] === CY) throw Object.assign(new Error("No"), { code });
    });
    await world.insert({ channels: [{ ...email(ADA), bcc: [BAD, CY] }] });
    await world.ticks(3);
    expect([sent(), await world.rows()]).toEqual([[{ to: [ADA] }, { to: [ADA], bcc: [CY] }], []]);
    expect(world.events("delivery.repeat_possible")).toHaveLength(1);
  },
);

test("a test queue can be told to refuse a recipient", async () => {
  const duebell = createWorker({ email: cloudflareEmail((env) => env.EMAIL) });
  const queue = await createTestQueue(duebell, env);
  queue.fail("email", { error: "E_RECIPIENT_SUPPRESSED", times: 1 });
  await duebell.client(queue.env).schedule({ title: "a", channels: [email(BAD)] });
  await queue.advance("5m");
  const outcomes = await env.NOTIFICATIONS_DB.prepare("SELECT outcome, error_code FROM delivery_log").raw();
  expect([queue.emails, outcomes]).toEqual([[], [["skipped", "suppressed"]]]);
});
