import { env } from "cloudflare:workers";
import { createClient } from "duebell/client";
import { describe, expect, onTestFinished, test } from "vitest";
import { BOOKINGS_TABLE, book, cancel, move } from "../../examples/booking/bookings.ts";
import { onOutcome } from "../../examples/booking/status.ts";
import { saveHabit, setOnHoliday, snooze } from "../../examples/habit/habits.ts";
import { sms } from "../../examples/sms/channel.ts";
import { EVENTS_TABLE, receive } from "../../examples/tenant-webhooks/receiver.ts";
import { options, publish, TENANTS_TABLE } from "../../examples/tenant-webhooks/sender.ts";
import { FEEDBACK, report } from "../support/feedback.ts";
import { createWorld, DAY, HOUR, MINUTE, status, T0 } from "../support/world.ts";

async function createTables(world, ...definitions) {
  for (const definition of definitions) {
    onTestFinished(() => env.NOTIFICATIONS_DB.exec(`DROP TABLE ${definition.split(" ")[2]}`));
    await world.sql(definition);
  }
}

describe("a booking", () => {
  const booking = { id: "42", userId: "u7", email: "ada@example.com", startsAt: new Date(T0 + 3 * DAY) };
  const subjects = (world) => world.resend.emails.map(({ subject }) => subject);

  async function booked() {
    const world = await createWorld();
    await createTables(world, BOOKINGS_TABLE);
    await book(world.db, booking);
    await world.tick();
    return world;
  }

  test("is confirmed now, and reminded of 24 hours and 1 hour before", async () => {
    const world = await booked();
    expect(subjects(world)).toEqual(["Your call is booked"]);
    await world.tick(T0 + 2 * DAY - MINUTE);
    expect(subjects(world)).toHaveLength(1);
    await world.tick(T0 + 2 * DAY);
    await world.tick(T0 + 3 * DAY - HOUR);
    expect(subjects(world)).toEqual(["Your call is booked", "Your call is tomorrow", "Your call starts in an hour"]);
    expect(await world.rows()).toEqual([]);
  });

  test("keeps its status through onOutcome", async () => {
    const world = await createWorld({ settings: FEEDBACK, options: { onOutcome } });
    const current = async () => (await world.sql("SELECT reminder_status FROM bookings"))[0].reminder_status;
    await createTables(world, BOOKINGS_TABLE);
    await book(world.db, booking);
    await world.tick();
    expect(await current()).toBe("sent");
    await report(world, world.resend.emails[0], "bounced");
    await world.tick(T0 + 2 * DAY);
    expect([await current(), subjects(world)]).toEqual(["bounced", ["Your call is booked"]]);
  });

  test("is confirmed once though its handler is retried after the confirmation went out", async () => {
    const world = await booked();
    await book(world.db, booking);
    await world.tick();
    expect(subjects(world)).toEqual(["Your call is booked"]);
    expect(await world.rows()).toHaveLength(2);
  });

  test("that is moved after its first reminder gets both again, at the new times", async () => {
    const world = await booked();
    await world.tick(T0 + 2 * DAY);
    await move(world.db, { ...booking, startsAt: new Date(T0 + 7 * DAY) });
    expect(await world.tick(T0 + 3 * DAY - HOUR)).toMatchObject({ delivered: 0 });
    await world.tick(T0 + 6 * DAY);
    await world.tick(T0 + 7 * DAY - HOUR);
    expect(subjects(world).slice(2)).toEqual(["Your call is tomorrow", "Your call starts in an hour"]);
  });

  test("that is moved to this afternoon drops the reminder for tomorrow", async () => {
    const world = await booked();
    await move(world.db, { ...booking, startsAt: new Date(T0 + 5 * HOUR) });
    expect(await world.rows()).toMatchObject([{ id: "booking:42:1h", next_fire_at: T0 + 4 * HOUR }]);
  });

  test("that is cancelled takes its reminders with it", async () => {
    const world = await booked();
    await cancel(world.db, "42");
    expect([await world.rows(), await world.sql("SELECT * FROM bookings")]).toEqual([[], []]);
  });
});

describe("a daily habit", () => {
  const ada = { userId: "ada", name: "stretch", slackUser: "U0ADA", hour: 8, timezone: "America/New_York" };
  const ken = { userId: "ken", name: "stretch", slackUser: "U0KEN", hour: 8, timezone: "Asia/Tokyo" };
  const sent = async (world) =>
    (await world.deliveryLog())
      .filter(({ outcome }) => outcome === "delivered")
      .map(({ user_id, occurrence_at }) => `${user_id} ${new Date(occurrence_at).toISOString().slice(5, 16)}`);

  async function withHabits(...habits) {
    const world = await createWorld();
    const client = createClient(world.db);
    for (const habit of habits) await saveHabit(client, habit);
    // A row with no time is dated by SQL's clock, and the world's lies decades ahead of that.
    await world.sql("UPDATE notifications SET next_fire_at = ?, revision = revision + 1", T0);
    await world.tick();
    return { world, client };
  }

  test("fires at 08:00 in each user's zone", async () => {
    const { world } = await withHabits(ada, ken);
    for (const hours of [4, 14, 28]) await world.tick(T0 + hours * HOUR);
    expect(await sent(world)).toEqual(["ada 01-02T13:00", "ken 01-02T23:00", "ada 01-03T13:00"]);
  });

  test("can be snoozed twice, and tomorrow's is unmoved", async () => {
    const { world, client } = await withHabits(ada);
    await world.tick(T0 + 4 * HOUR);
    for (const minutes of [10, 20]) {
      world.time.jumpTo(T0 + 4 * HOUR + (minutes - 9) * MINUTE);
      await snooze(client, ada, 9);
      await world.tick(T0 + 4 * HOUR + minutes * MINUTE);
    }
    await world.tick(T0 + 28 * HOUR);
    expect(await sent(world)).toEqual(["ada 01-02T13:00", "ada 01-02T13:10", "ada 01-02T13:20", "ada 01-03T13:00"]);
  });

  test("skips a holiday", async () => {
    const { world, client } = await withHabits(ada);
    await setOnHoliday(client, "ada", true);
    await world.tick(T0 + 2 * DAY);
    await setOnHoliday(client, "ada", false);
    await world.tick();
    await world.tick(T0 + 2 * DAY + 4 * HOUR);
    expect(await sent(world)).toEqual(["ada 01-04T13:00"]);
  });
});

describe("tenants' webhooks", () => {
  const SECRETS = { acme: `whsec_${btoa("a".repeat(32))}`, globex: `whsec_${btoa("g".repeat(32))}` };
  const tenant = (id) => ({ id, url: `https://${id}.example.com/events` });
  const event = { id: "e1", type: "invoice.paid", payload: { total: 120 } };
  const answer = (world, request) => receive(request, SECRETS[new URL(request.url).hostname.split(".")[0]], world.db);
  const received = async (world) =>
    (await world.sql("SELECT body FROM received_events")).map(({ body }) => JSON.parse(body));

  async function withTenants(secrets) {
    const world = await createWorld({ options });
    await createTables(world, TENANTS_TABLE, EVENTS_TABLE);
    world.onFetch = (request) => answer(world, request);
    for (const [id, secret] of Object.entries(secrets)) {
      await world.sql("INSERT INTO tenants VALUES (?, ?, ?)", id, tenant(id).url, secret);
      await publish(createClient(world.db), tenant(id), event);
    }
    return world;
  }

  test("verify under each tenant's own secret, and under no other", async () => {
    const world = await withTenants({ acme: SECRETS.acme, globex: SECRETS.acme });
    await world.tick();
    expect(await received(world)).toMatchObject([
      { type: "invoice.paid", data: { id: "acme:e1", data: { total: 120 } } },
    ]);
    expect(await world.rows()).toMatchObject([{ id: "globex:e1", error_code: "http_401" }]);
  });

  test("are acted on once when an answer is lost", async () => {
    const world = await withTenants(SECRETS);
    world.onFetch = (request) => answer(world, request).then(() => status(502));
    await world.tick();
    world.onFetch = (request) => answer(world, request);
    await world.tick();
    expect([world.fetches.length, (await received(world)).length, await world.rows()]).toEqual([4, 2, []]);
  });
});

test("an SMS channel is checked by the API, held while its key is refused, and then delivers", async () => {
  const settings = { SMS_URL: "https://sms.example.com/send", SMS_KEY: "stale" };
  const world = await createWorld({ settings, options: { channels: [sms] } });
  const texts = [];
  world.onFetch = async (request) => {
    if (request.headers.get("authorization") !== "Bearer fresh") return status(401);
    texts.push(await request.json());
    return status(202);
  };
  const post = (to) =>
    world.request("/v1/notifications", { method: "POST", json: { title: "Hi", channels: [{ type: "sms", to }] } });

  expect(await (await post("555")).json()).toMatchObject({ status: 400, field: "channels[0]" });
  await post("+15550100123");
  expect(await world.holds()).toMatchObject([{ lane: "sms", error_code: "invalid_credential" }]);
  world.env.SMS_KEY = "fresh";
  await world.ticks(2);
  expect(texts).toEqual([{ to: "+15550100123", text: "Hi" }]);
});
