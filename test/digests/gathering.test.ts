import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { call } from "../operations/callers.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, T0 } from "../support/world.ts";
import { item, texts } from "./items.ts";

describe("gathering", () => {
  test("the first item that is due takes the others along, earliest first, and a later one starts the next digest", async () => {
    const world = await createWorld();
    await world.insert(
      item("b", { next_fire_at: T0 + 9 * MINUTE }),
      item("a", { next_fire_at: T0 + MINUTE }),
      item("c", { body: null, next_fire_at: T0 + DAY }),
    );
    await world.tick();
    expect(texts(world)).toEqual([]);
    expect(await world.tick()).toMatchObject({ claimed: 1, delivered: 1, truncated: false });
    await world.insert(item("d"));
    await world.tick();
    expect(texts(world)).toEqual([
      "Title a (+2 more)\nTitle a\nBody a\n\nTitle b\nBody b\n\nTitle c",
      "Title d\nBody d",
    ]);
    expect(await world.rows()).toEqual([]);
    const records = await world.sql(
      "SELECT notification_id, outcome FROM delivery_log WHERE notification_id NOT GLOB 'digest:*' ORDER BY 1",
    );
    expect(records).toEqual(["a", "b", "c", "d"].map((notification_id) => ({ notification_id, outcome: "delivered" })));
    expect((await world.deliveryLog()).filter(({ outcome }) => outcome !== "delivered")).toEqual([]);
  });

  test("items go together however their destinations are spelt, and apart if anything else differs", async () => {
    const world = await createWorld();
    const row = (id, more) => item(id, { channels: [email(), hook()], topic: null, paused: 0, ...more });
    await world.insert(
      row("a"),
      row("b", {
        channels: [
          { url: hook().url, type: "Webhook" },
          { ...email(["Ada <ADA@example.com> "]), cc: null },
        ],
      }),
      row("key", { digest: "other" }),
      row("topic", { topic: "news" }),
      row("cc", { channels: [{ ...email(), cc: "bob@example.com" }, hook()] }),
      row("fewer", { channels: [hook()] }),
      row("paused", { paused: 1 }),
    );
    await world.tick();
    const digests = world.receiver.events.map(({ body }) => body.data.items.map(({ id }) => id).join());
    expect(digests.sort()).toEqual(["a,b", "cc", "fewer", "key", "topic"]);
  });

  test("an edit moves an item to another group, also once it has been grouped", async () => {
    const world = await createWorld();
    await world.insert(item("a"), item("b", { channels: [slack("C2")], next_fire_at: T0 + HOUR }));
    await world.tick();
    await world.insert(item("c", { channels: [slack("C3")] }));
    await createClient(world.db).update("b", { channels: [slack("C3")] });
    await world.tick();
    expect(texts(world)[1]).toMatch(/^Title c \(\+1 more\)/);
  });

  test("a webhook always lists its items, with their data as it was stored", async () => {
    const world = await createWorld();
    await world.sql(
      `INSERT INTO notifications (id, title, data, digest, channels) VALUES ('a', 'A', '{"n":12345678901234567890}', 'k', ?)`,
      JSON.stringify([hook()]),
    );
    await world.tick();
    const [{ body, raw }] = world.receiver.events;
    expect(body).toMatchObject({
      type: "notification.digest",
      data: { title: "A", items: [{ id: "a", title: "A", body: null }] },
    });
    expect(raw).toContain('"items":[{"id":"a","title":"A","body":null,"data":{"n":12345678901234567890}}]');
  });

  test("past 100 items, or what Slack can carry, the rest form further digests, in order", async () => {
    const world = await createWorld();
    await world.insertMany(2050, (n) => item(`n${n}`, { channels: [hook()], next_fire_at: T0 + n }));
    await world.insertMany(5, (n) => item(`s${n}`, { body: "&".repeat(3000), next_fire_at: T0 + n * HOUR }));
    await world.tick();
    const digests = world.receiver.events.map(({ body }) => body.data).sort((a, b) => a.id.localeCompare(b.id));
    expect(digests.map(({ items }) => items.length)).toEqual([...Array(20).fill(100), 50]);
    expect(digests.flatMap(({ items }) => items.map(({ id }) => id))).toEqual(
      Array.from({ length: 2050 }, (_, n) => `n${n}`),
    );
    expect(texts(world).map((text) => text.split("\n")[0])).toEqual([
      "Title s0 (+1 more)",
      "Title s2 (+1 more)",
      "Title s4",
    ]);
    expect(texts(world).join()).not.toContain("[cut]");
  });

  test("what a tick reads does not grow with the waiting items that share a key", async () => {
    const world = await createWorld();
    await world.insertMany(2000, (n) =>
      item(`n${n}`, { channels: [hook(`${n}`)], next_fire_at: T0 + (n < 2 ? n * MINUTE : DAY) }),
    );
    await world.tick();
    expect((await world.tick()).rows_read).toBeLessThan(400);
    expect(world.receiver.events).toHaveLength(2);
  });

  test("items collect until their window opens", async () => {
    const world = await createWorld();
    await world.insert(item("a", { send_window: "10:00-11:00" }));
    await world.tick();
    await world.insert(item("b", { send_window: "10:00-11:00", next_fire_at: T0 + 2 * HOUR }));
    await world.tick(T0 + HOUR);
    expect(texts(world)).toEqual([expect.stringMatching(/^Title a \(\+1 more/)]);
  });

  test("an item with one bad destination reaches the others, and one with none that is good is a dead letter itself", async () => {
    const world = await createWorld();
    await world.insert(
      ...["a", "b"].map((id) => item(id, { channels: [slack(), email("nobody")] })),
      item("c", { channels: [email("nobody")] }),
    );
    await world.tick();
    expect(texts(world)).toEqual([expect.stringContaining("(+1 more)")]);
    expect(await world.deadLetters()).toMatchObject([
      { id: "c", reason: "invalid" },
      { title: "Digest of desk", reason: "invalid" },
    ]);
  });

  test("an item that is inserted again is left out, whether it had a time or not", async () => {
    const world = await createWorld();
    const client = createClient(world.db);
    for (const fresh of ["b", "c"]) {
      await client.scheduleMany([
        item("untimed"),
        item("timed", { next_fire_at: T0 }),
        item(fresh, { next_fire_at: T0 }),
      ]);
      await world.tick();
    }
    expect(texts(world)).toEqual([expect.stringContaining("(+2 more)"), "Title c\nBody c"]);
    await world.insert(item("timed"), item("d"));
    await world.tick();
    expect(texts(world).at(-1)).toBe("Title d\nBody d");
    expect(world.events("delivery.deduplicated")).toMatchObject([{ notification_id: "timed" }]);
    expect(await world.rows()).toEqual([]);
  });

  test("an item that is posted when it is due goes at once, with those that were waiting", async () => {
    const world = await createWorld();
    await world.insert(item("a", { next_fire_at: T0 + HOUR }));
    await call(world, "/v1/notifications", item("b", { next_fire_at: T0 }));
    expect(texts(world)).toEqual([expect.stringMatching(/^Title b \(\+1 more/)]);
  });
});
