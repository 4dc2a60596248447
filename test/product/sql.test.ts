import { expect, test } from "vitest";
import page from "../../docs/sql.md?raw";
import { tablesHolding } from "../support/database.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, status, T0 } from "../support/world.ts";

const STATEMENTS = new Map(
  page
    .split("\n## ")
    .slice(1)
    .map((section) => [section.split("\n")[0], /```sql\n(.+?);\n```/s.exec(section)[1].split(";\n")]),
);

async function withDeadLetter(world) {
  await world.insert({ id: "gone", channels: [email(), hook()] });
  world.onFetch = (request, proceed) => (request.url.includes("hooks") ? status(410) : proceed());
  await world.tick();
  world.onFetch = (_, proceed) => proceed();
  expect(await world.deadLetters()).toHaveLength(1);
}

const CHECKS = {
  async "Send now"(world, run) {
    for (const _ of ["first", "again"]) {
      await run();
      await world.tick();
    }
    expect(world.resend.emails).toMatchObject([{ subject: "Welcome aboard" }]);
  },

  async Schedule(world, run) {
    await run();
    expect(await world.tick()).toMatchObject({ delivered: 0 });
    expect(await world.tick(T0 + HOUR)).toMatchObject({ delivered: 2 });
  },

  async "Schedule a series"(world, run) {
    await run();
    await world.tick();
    expect(await world.row("standup")).toMatchObject({ next_fire_at: T0 + 30 * MINUTE });
  },

  async Reschedule(world, run) {
    await run("Schedule");
    await run();
    expect(await world.tick(T0 + HOUR)).toMatchObject({ delivered: 0 });
    expect(await world.tick(T0 + DAY + HOUR)).toMatchObject({ delivered: 2 });
  },

  async "Change a rule or a zone"(world, run) {
    await run("Schedule a series");
    await world.tick();
    await run();
    await world.tick();
    expect(await world.row("standup")).toMatchObject({ next_fire_at: T0 + 5.5 * HOUR });
  },

  async "Skip or move an occurrence"(world, run) {
    await run("Schedule a series");
    await world.tick();
    await run();
    await world.tick(T0 + 30 * MINUTE);
    await world.tick(T0 + DAY + 30 * MINUTE);
    expect(await world.row("standup")).toMatchObject({ next_fire_at: T0 + 2 * DAY + 2 * HOUR });
    expect((await world.deliveryLog()).at(-1)).toMatchObject({ outcome: "skipped" });
  },

  async "Stop follow-ups"(world, run) {
    const follow_ups = [{ after: "1h" }];
    await world.insert({ id: "standup", next_fire_at: T0 + 30 * MINUTE, follow_ups }, { id: "other", follow_ups });
    await world.tick(T0 + 30 * MINUTE);
    await run();
    expect(await world.rows()).toMatchObject([{ follows: "other" }]);
  },

  async "Reschedule or create"(world, run) {
    await run();
    await world.sql("UPDATE notifications SET next_fire_at = NULL, occurrence_at = ?", T0);
    await run();
    await world.tick(T0 + 2 * DAY + HOUR);
    expect(await world.deliveryLog()).toMatchObject([{ outcome: "delivered", occurrence_at: T0 + 2 * DAY + HOUR }]);
  },

  async Replace(world, run) {
    await run("Schedule a series");
    await world.insert({ id: "leftover", parent_id: "standup" });
    await run();
    expect(await world.rows()).toMatchObject([{ id: "standup", title: "Weekly sync", user_id: null }]);
  },

  async Edit(world, run) {
    await run("Schedule");
    await run();
    await world.tick(T0 + HOUR);
    expect(world.resend.emails).toMatchObject([{ subject: "Your call has a new link" }]);
  },

  async Pause(world, run) {
    await world.insert({ id: "leftover of an ended series", parent_id: "standup" });
    await run();
    expect(await world.tick()).toMatchObject({ claimed: 0 });
  },

  async Resume(world, run) {
    await world.insert({ id: "standup", recurrence: "0 * * * *" });
    await run("Pause");
    await world.tick(T0 + 90 * MINUTE);
    await run();
    expect(await world.tick()).toMatchObject({ delivered: 0 });
    expect(await world.tick(T0 + 2 * HOUR)).toMatchObject({ delivered: 1 });
  },

  async Read(_, run) {
    await run("Schedule");
    expect(await run()).toMatchObject([{ id: "booking-42", next_fire_at: T0 + HOUR }]);
  },

  async List(world, run) {
    await run("Send now");
    await run("Schedule");
    await world.insert({ user_id: "user-8" });
    expect((await run()).map(({ id }) => id)).toEqual(["booking-42", "welcome-7"]);
  },

  async Cancel(world, run) {
    await run("Schedule a series");
    await world.insert({ id: "leftover", parent_id: "standup" }, { id: "other", parent_id: null });
    await run();
    expect(await world.rows()).toMatchObject([{ id: "other" }]);
  },

  async "Cancel by tag or user"(world, run) {
    await run("Send now");
    await run("Schedule");
    await run();
    expect(await world.rows()).toMatchObject([{ id: "welcome-7" }]);
  },

  async "Replay dead letters"(world, run) {
    await withDeadLetter(world);
    await run();
    await world.tick();
    expect([world.resend.emails.length, world.receiver.requests.length]).toEqual([1, 1]);
    expect(await world.rows()).toEqual([]);
  },

  async "Discard dead letters"(world, run) {
    await withDeadLetter(world);
    await run("Schedule");
    await run();
    expect(await world.rows()).toMatchObject([{ id: "booking-42" }]);
  },

  async "Pause, resume or cancel a tenant"(world, run) {
    await world.insert({ id: "a", tenant: "acme" }, { id: "b", tenant: "globex" });
    await run();
    await world.tick();
    expect(await world.rows()).toMatchObject([{ id: "a", paused: 1 }]);
  },

  async "Release a hold"(world, run) {
    await world.insertMany(5, () => ({ channels: [hook("status/503")] }));
    await world.tick();
    expect(await world.holds()).toHaveLength(1);
    await run();
    expect(await world.holds()).toEqual([]);
  },

  async "Suppress a recipient"(world, run) {
    await run();
    await run("Send now");
    expect(await world.tick()).toMatchObject({ claimed: 1, delivered: 0 });
  },

  async "Lift a suppression"(world, run) {
    await run("Suppress a recipient");
    await run();
    await run("Send now");
    expect(await world.tick()).toMatchObject({ delivered: 1 });
  },

  async "Erase a user"(world, run) {
    await run("Send now");
    await run("Schedule a series");
    world.onFetch = (request, proceed) => (request.url.includes("resend") ? status(500) : proceed());
    await world.tick();
    await world.insert({ id: "leftover", parent_id: "standup", user_id: "user-7" });
    expect(await tablesHolding(world, /user-7|ada@/)).toEqual(["duebell_deliveries", "notifications"]);
    await run();
    expect(await tablesHolding(world, /user-7|ada@/)).toEqual([]);
  },
};

test.each([...STATEMENTS.keys()])("docs/sql.md: %s", async (heading) => {
  const world = await createWorld();
  await CHECKS[heading](world, async (section = heading) => {
    const results = await world.db.batch(STATEMENTS.get(section).map((text) => world.db.prepare(text)));
    return results.at(-1).results;
  });
});
