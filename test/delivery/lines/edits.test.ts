import { describe, expect, test } from "vitest";
import { createWorld, DAY, email, HOUR, hook, status, T0 } from "../../support/world.ts";

describe("an edit to a row that waits", () => {
  const edit = (world, set) => world.sql(`UPDATE notifications SET ${set}`);

  test.each([
    ["send_window = '08:00-18:00'"],
    ["send_window = NULL"],
    ["send_window = 'mon 17:00-19:00', timezone = 'Asia/Tokyo'"],
  ])("for its window takes effect in the next tick: %s", async (set) => {
    const world = await createWorld();
    await world.insert({ send_window: "sat 10:00-12:00" });
    await world.tick();
    await edit(world, set);
    await world.tick();
    expect(world.receiver.events).toMatchObject([{ body: { timestamp: new Date(T0).toISOString() } }]);
  });

  test("for its window does so for a series too, which keeps its occurrence", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "0 9 * * *", send_window: "sat 10:00-12:00" });
    await world.tick();
    await edit(world, "send_window = NULL");
    expect(await world.tick()).toMatchObject({ delivered: 1 });
    expect(await world.row("s")).toMatchObject({ next_fire_at: T0 + DAY });
  });

  test.each([
    [`channels = '${JSON.stringify([hook()])}'`, { delivered: 2 }],
    ["expires_after_ms = 1000", { dead_lettered: 2 }],
    [`ends_at = ${T0 - 1}`, { claimed: 2 }],
    ["title = 'Still held'", { delivered: 0, dead_lettered: 0 }],
  ])("behind a hold takes effect in the next tick: %s", async (set, summary) => {
    const world = await createWorld();
    world.resend.dailyQuota = 0;
    await world.insert({ channels: [email()] });
    await world.tick();
    await world.insert({ channels: [email()] });
    await world.tick();
    await edit(world, set);
    expect(await world.tick()).toMatchObject(summary);
    expect(await world.sql("SELECT id FROM duebell_status WHERE state = 'due'")).toEqual([]);
  });

  test("for a provider's Retry-After sends to a new address at once, and to the old one no sooner", async () => {
    const world = await createWorld();
    world.onFetch = (request, proceed) =>
      request.url.endsWith("busy") ? status(429, { "retry-after": "900" }) : proceed();
    await world.insert({ channels: [hook("busy")] });
    await world.tick();
    await edit(world, `channels = '${JSON.stringify([hook("busy"), hook()])}'`);
    await world.tick();
    expect(world.fetches.map(({ url }) => url)).toEqual([hook("busy").url, hook().url]);
  });

  test("for a retry, or for a replay's time, leaves that time alone", async () => {
    const world = await createWorld();
    await world.insert(
      { id: "replay", channels: [hook("status/410")], backoff: null },
      { id: "retry", channels: [hook("status/404")], backoff: "1h" },
    );
    await world.tick();
    await world.sql("UPDATE notifications SET next_fire_at = ? WHERE id = 'replay'", T0 + HOUR);
    for (const zone of ["Asia/Tokyo", "UTC"]) await edit(world, `timezone = '${zone}'`);
    expect((await world.rows()).map(({ next_fire_at }) => next_fire_at)).toEqual([T0 + HOUR, T0 + HOUR]);
  });

  test("is not overwritten by the planning of the row as it was", async () => {
    const world = await createWorld();
    world.resend.dailyQuota = 0;
    await world.insert({ channels: [email()] });
    await world.tick();
    await world.insert({ id: "edited", channels: [email()] }, { id: "replaced", channels: [email()] });
    world.onD1 = async ({ statements }, proceed) => {
      if (statements.some(({ sql }) => sql.includes("INSERT INTO duebell_sends"))) {
        world.onD1 = (_, proceed) => proceed();
        const channels = JSON.stringify([hook()]);
        await world.sql("UPDATE notifications SET channels = ? WHERE id = 'edited'", channels);
        await world.sql(
          "REPLACE INTO notifications (id, title, channels, next_fire_at) VALUES ('replaced', 'New', ?, ?)",
          channels,
          T0,
        );
      }
      return proceed();
    };
    await world.ticks(2);
    expect(world.receiver.events).toHaveLength(2);
  });
});
