import { describe, expect, test } from "vitest";
import { createClient, createStatements } from "../../src/client/index.ts";
import { deliveryKey, hashOf } from "../../src/notification/delivery-key.ts";
import { createWorker, delivered, failed, held, resendEmail } from "../../src/package.ts";
import { signIn } from "../console/visitor.ts";
import { call } from "../operations/callers.ts";
import { anything, loseAnswer, once } from "../proof/mishaps.ts";
import { createWorld, email, hook, MINUTE, status, T0 } from "../support/world.ts";

const backup = (to, more) => ({ ...email(to), transport: "backup", ...more });
const BOTH = [email(), backup(undefined, { fallback: "2m" })];

/** Resend is the default, and `backup` is a transport of one's own. */
async function withBackup({ answer, settings, options, ...more } = {}) {
  const calls = [];
  const send = async (mails) => {
    calls.push(mails);
    return answer?.(calls.length) ?? mails.map(({ subject }) => delivered(`id-${subject}`));
  };
  const transport = { name: "own", send, ...more };
  const world = await createWorld({ options: options?.(transport) ?? { transports: { backup: transport } }, settings });
  return { world, calls };
}

const inWorker = (world, code) => world.time.until(world.start(code).done);
const outcomes = async (world) => (await world.deliveryLog()).map((one) => `${one.outcome} ${one.error_code}`);
const refuseResend = (world, code) => {
  world.onFetch = () => status(code, {}, '{"name":"refused"}');
  return () => Object.assign(world, { onFetch: (_, proceed) => proceed() });
};

describe("a named transport", () => {
  test("has its own lanes, batches and pace, and rows that name none keep their keys", async () => {
    const times = [];
    const { world, calls } = await withBackup({
      batchSize: 2,
      perSecond: 1,
      answer: () => void times.push(Date.now()),
    });
    await world.insertMany(4, (index) => ({ channels: [backup(`b${index}@example.com`)] }));
    await world.insertMany(3, (index) => ({
      id: `r${index}`,
      channels: [{ ...email(), transport: index ? null : "" }],
    }));
    await world.tick();
    expect([calls.map(({ length }) => length), world.fetches.length, world.resend.emails.length]).toEqual([
      [2, 2],
      1,
      3,
    ]);
    expect(times[1] - times[0]).toBeGreaterThanOrEqual(1000);
    const lanes = await world.sql("SELECT lane FROM duebell_lanes ORDER BY lane");
    expect(lanes.map(({ lane }) => lane)).toEqual([
      "email",
      "email#backup",
      "email#backup:EMAIL_FROM",
      "email:EMAIL_FROM",
    ]);
    const key = await deliveryKey("r0", T0, (await hashOf("email", "ada@example.com")).slice(0, 16));
    expect(await world.deliveryLog()).toContainEqual(expect.objectContaining({ delivery_key: key }));
  });

  test("is held by itself", async () => {
    const { world } = await withBackup({ answer: () => held("quota", "spent") });
    await world.insert({ id: "b", channels: [backup()] }, { id: "r", channels: [email()], next_fire_at: T0 + MINUTE });
    await world.ticks(2);
    expect(await world.holds()).toMatchObject([{ lane: "email#backup" }]);
    expect([await world.rows(), world.resend.emails.length]).toMatchObject([[{ id: "b" }], 1]);
  });

  test.each([
    [(own) => ({ email: own, transports: { backup: resendEmail() } }), backup()],
    [(own) => ({ email: resendEmail(), transports: { backup: own } }), email()],
  ])("may be Resend, as the default may, and a lost answer is then no repeat (%#)", async (options, entry) => {
    const { world, calls } = await withBackup({ options });
    await world.insertMany(2, () => ({ channels: [entry] }));
    world.onFetch = async (_, proceed) => {
      const response = await proceed();
      if (world.fetches.length === 1) throw new Error("Network connection lost.");
      return response;
    };
    await world.ticks(3);
    expect([world.fetches.length, world.resend.emails.length, calls, await world.rows()]).toEqual([2, 2, [], []]);
    expect(world.events("delivery.repeat_possible")).toEqual([]);
  });

  test("shares its reports and suppressions with the others", async () => {
    const { world, calls } = await withBackup();
    const report = (provider_id) =>
      inWorker(world, (env) => world.worker.reportEmail(env, { type: "bounced", provider_id, permanent: true }));
    await report("id-early");
    await world.insert(
      { title: "early", channels: [backup("a@example.com")] },
      { title: "late", channels: [backup("b@example.com")] },
      { title: "resend", channels: [email("c@example.com")] },
    );
    await world.tick();
    await report("id-late");
    await report(world.resend.emails[0].id);
    const again = [email("a@example.com"), email("b@example.com"), backup("c@example.com")];
    await world.insert(...again.map((entry) => ({ channels: [entry] })));
    await world.tick();
    expect([calls.length, world.resend.emails.length, await world.rows()]).toEqual([2, 1, []]);
  });

  test.each([
    ["", 0],
    ["email", 1],
  ])("under duebell dev with --real %j is called %i times", async (real, times) => {
    const settings = { DUEBELL_INBOX_URL: "http://127.0.0.1:1", DUEBELL_REAL_CHANNELS: real };
    const { world, calls } = await withBackup({ settings });
    await world.insert({ channels: [backup()] });
    await world.tick();
    expect([calls.length, world.resend.emails.length]).toEqual([times, 1 - times]);
  });

  test("is checked by doctor", async () => {
    const options = (own) => ({
      email: own,
      transports: { backup: resendEmail(), third: { ...own, check: () => "no" } },
    });
    const { world } = await withBackup({ options, settings: { RESEND_API_KEY: "" } });
    const { checks } = await call(world, "/v1/diagnosis");
    expect(checks.filter(({ name }) => /transport|RESEND_WEBHOOK/.test(name))).toMatchObject([
      { name: "e-mail transport", result: "ok" },
      { name: "e-mail transport backup", result: "failed", detail: "RESEND_API_KEY is not set" },
      { name: "e-mail transport third", result: "failed", detail: "no" },
      { name: "RESEND_WEBHOOK_SECRET" },
    ]);
  });

  test.each(
    [null, [], { "a:b": resendEmail() }, { a: null }, { a: resendEmail }, { a: { name: "a" } }].map((one) => [one]),
  )("%j fails the deploy", (transports) => expect(() => createWorker({ transports })).toThrow(/^transports/));
});

describe("a destination whose transport is edited", () => {
  const setChannels = (world, channels) =>
    world.sql(
      "UPDATE notifications SET channels = ?, next_fire_at = coalesce(next_fire_at, ?)",
      JSON.stringify(channels),
      T0,
    );

  test.each([
    ["gains one", [email()], [backup()]],
    ["loses one", [backup()], [email()]],
    ["swaps places with its fallback", BOTH, [backup(), { ...email(), fallback: "2m" }]],
  ])("is not sent again if it has been reached, when it %s", async (_, before, after) => {
    const { world, calls } = await withBackup();
    await world.insert({ channels: [...before, hook("status/410")] });
    await world.tick();
    await setChannels(world, [...after, hook()]);
    await world.ticks(4);
    expect([calls.length + world.resend.emails.length, await world.rows()]).toEqual([1, []]);
    expect(world.fetches.at(-1).url).toBe(hook().url);
  });

  test.each([[[email()]], [[backup()]]])(
    "is not sent again if a fallback that is then removed has reached it",
    async (channels) => {
      const { world, calls } = await withBackup();
      const recover = refuseResend(world, 422);
      const row = { id: "n", title: "Hi", next_fire_at: T0 };
      await world.insert({ ...row, channels: BOTH });
      await world.tick();
      recover();
      await world.insert({ ...row, channels });
      await world.ticks(2);
      expect([calls.length, world.resend.emails, await world.rows()]).toEqual([1, [], []]);
    },
  );

  test.each([
    ["its own", [email(), hook()], [backup(), hook()], 1],
    ["its fallback's", BOTH, [backup()], 2],
  ])("is tried on %s transport, though the old one refused it", async (_, before, after, expectedCalls) => {
    const { world, calls } = await withBackup({
      answer: (call) => (call < expectedCalls ? failed("retryable", "busy") : undefined),
    });
    world.onFetch = ({ url }) => (url.includes("resend") ? status(422, {}, '{"name":"refused"}') : status(500));
    await world.insert({ channels: before });
    await world.tick();
    world.onFetch = (_, proceed) => proceed();
    await setChannels(world, after);
    await world.ticks(3);
    expect([calls.length, await world.rows()]).toEqual([expectedCalls, []]);
  });

  test("goes through the new transport if it is still unsent", async () => {
    const { world, calls } = await withBackup();
    refuseResend(world, 401);
    await world.insert({ channels: [email()] });
    await world.tick();
    await setChannels(world, [backup()]);
    await world.tick();
    expect([calls.length, world.resend.emails, await world.rows()]).toEqual([1, [], []]);
  });

  test("is logged as a possible repeat if Resend's answer was lost, and the rest of its batch is not repeated", async () => {
    const { world, calls } = await withBackup();
    await world.insert({ id: "a", channels: [email()] }, { id: "b", channels: [email("bob@example.com")] });
    once(world, "onFetch", anything, loseAnswer);
    await world.tick();
    await world.sql("UPDATE notifications SET channels = ? WHERE id = 'a'", JSON.stringify([backup()]));
    await world.ticks(3);
    expect([calls.flat().length, world.resend.emails.length, await world.rows()]).toEqual([1, 2, []]);
    expect(world.events("delivery.repeat_possible")).toMatchObject([
      { notification_id: "a", reason: "no_idempotency_key" },
    ]);
  });
});

describe("a transport that is not configured", () => {
  const row = (transport) => ({ title: "Hi", next_fire_at: T0 + MINUTE, channels: [{ ...email(), transport }] });

  test("is refused by every client", async () => {
    const { world } = await withBackup();
    const problem = "channels[0].transport: must be one of backup";
    await expect(world.worker.client(world.env).schedule(row("constructor"))).rejects.toThrow(problem);
    await expect(createClient(world.db, { transports: ["backup"] }).schedule(row("other"))).rejects.toThrow(problem);
    expect(() => createStatements(world.db).schedule(row("backup"))).toThrow("in the option transports");
    expect((await world.request("/v1/notifications", { method: "POST", json: row("other") })).status).toBe(400);
    expect(await world.rows()).toEqual([]);
    await createClient(world.db, { transports: ["backup"] }).schedule(row("backup"));
    expect(await world.rows()).toHaveLength(1);
  });

  test("makes an invalid dead letter of a row from SQL", async () => {
    const { world, calls } = await withBackup();
    await world.insert({ channels: row("other").channels });
    await world.tick();
    expect(await world.deadLetters()).toMatchObject([{ reason: "invalid", error_code: "invalid" }]);
    expect([calls, world.fetches]).toEqual([[], []]);
  });

  test("does the same to a row that was in its line when it was removed", async () => {
    const { world } = await withBackup({ answer: () => held("quota", "spent") });
    await world.insert({ channels: [backup()] });
    await world.tick();
    Object.assign(world.worker, createWorker());
    await world.ticks(3);
    expect([await world.deadLetters(), world.fetches]).toMatchObject([[{ reason: "invalid" }], []]);
  });
});

describe("an address that is listed again through another transport", () => {
  test("is not sent to again if the first accepts", async () => {
    const { world, calls } = await withBackup();
    await world.insert({ channels: BOTH });
    await world.ticks(4);
    expect([calls, world.resend.emails.length, await world.rows()]).toEqual([[], 1, []]);
  });

  test.each([
    [401, {}],
    [422, {}],
    [500, { backoff: "10m" }],
    [500, { backoff: "10m", on_partial: "retry" }],
    [401, { recurrence: "0 9 * * *" }],
  ])("after a %i on %j gets the fallback, and never the first", async (code, more) => {
    const { world, calls } = await withBackup();
    await world.insert({ id: "a", channels: BOTH, ...more });
    const recover = refuseResend(world, code);
    await world.ticks(3);
    recover();
    await world.ticks(2);
    await world.tick(T0 + 30 * MINUTE);
    expect([calls.length, world.resend.emails, await world.deadLetters()]).toEqual([1, [], []]);
    expect((await world.rows()).map(({ id }) => id)).toEqual(more.recurrence ? ["a"] : []);
    expect((await outcomes(world)).filter((one) => one === "skipped not_needed")).toHaveLength(1);
  });

  test("leaves no dead letter if the fallback fails and the first then accepts", async () => {
    const { world, calls } = await withBackup({ answer: () => failed("permanent", "no") });
    await world.insert({ channels: BOTH });
    const recover = refuseResend(world, 401);
    await world.ticks(3);
    recover();
    await world.ticks(2);
    expect([calls.length, world.resend.emails.length, await world.rows()]).toEqual([1, 1, []]);
  });

  test.each([1, 2])("is sent to once if both lines are served together, by %i runs", async (runs) => {
    const { world, calls } = await withBackup({ answer: (call) => (call === 1 ? held("quota", "spent") : undefined) });
    const addresses = Array.from({ length: 40 }, (_, index) => `u${index}@example.com`);
    await world.insert(...addresses.map((to) => ({ channels: [email(to), backup(to, { fallback: "1m" })] })));
    refuseResend(world, 401);
    await world.ticks(2);
    expect(await world.holds()).toHaveLength(2);
    world.onFetch = (_, proceed) => world.time.sleep(300).then(proceed);
    const ticks = Array.from({ length: runs }, () => world.startTick(T0 + 3 * MINUTE));
    const ids = (await world.rows()).map(({ id }) => id);
    if (runs > 1) ticks.push(world.start((env) => world.worker.sendNow(ids, env)));
    await world.time.until(Promise.all(ticks.map(({ done }) => done)));
    await world.ticks(3);
    const reached = [...world.resend.emails, ...calls.slice(1).flat()].flatMap(({ to }) => to);
    expect([reached.toSorted(), await world.rows()]).toEqual([addresses.toSorted(), []]);
  });

  test("must be a fallback with the same copies, and from SQL is otherwise sent once", async () => {
    const { world, calls } = await withBackup();
    const schedule = (...channels) => world.worker.client(world.env).schedule({ title: "Hi", channels });
    await expect(schedule(email(), backup())).rejects.toThrow("make one a fallback");
    await expect(schedule({ ...email(), cc: "c@example.com" }, BOTH[1])).rejects.toThrow("the same cc and bcc");
    await expect(schedule(backup(), BOTH[1])).rejects.toThrow("merge them");
    await world.insert({ channels: [backup(), email()] });
    await world.tick();
    expect([calls.length, world.resend.emails, await world.rows()]).toEqual([1, [], []]);
  });

  test("is shown in the console with its transport", async () => {
    const { world } = await withBackup();
    await world.insert({ id: "a", channels: BOTH });
    refuseResend(world, 401);
    await world.tick();
    const { text } = await (await signIn(world)).timeline("a");
    expect(text).toMatch(/Through the transport backup.*A fallback.*Standing by/);
  });
});
