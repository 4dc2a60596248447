import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { signIn } from "../console/visitor.ts";
import { call, cli } from "../operations/callers.ts";
import { isPost } from "../proof/mishaps.ts";
import { tablesHolding } from "../support/database.ts";
import { listeningWorld, report } from "../support/feedback.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";

const item = (id, more) => ({
  id,
  title: `Title ${id}`,
  body: `Body ${id}`,
  digest: "desk",
  channels: [slack()],
  ...more,
});
const texts = (world) => world.slack.messages.map(({ text }) => text);
const states = async (world) =>
  (await world.sql("SELECT state FROM duebell_status ORDER BY id")).map(({ state }) => state);
const failAll = (world) => {
  world.onFetch = () => status(500);
};
const recover = (world) => {
  world.onFetch = (_, proceed) => proceed();
};
const replay = (world) =>
  world.sql(
    "UPDATE notifications SET next_fire_at = ?, error_count = 0 WHERE id IN (SELECT id FROM dead_letters)",
    world.time.now,
  );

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
    expect((await world.tick()).rows_read).toBeLessThan(250);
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
    expect(
      world
        .events("delivery.deduplicated")
        .map(({ notification_id }) => notification_id)
        .sort(),
    ).toEqual(["timed", "untimed"]);
    expect(await world.rows()).toEqual([]);
  });

  test("an item that is posted when it is due goes at once, with those that were waiting", async () => {
    const world = await createWorld();
    await world.insert(item("a", { next_fire_at: T0 + HOUR }));
    await call(world, "/v1/notifications", item("b", { next_fire_at: T0 }));
    expect(texts(world)).toEqual([expect.stringMatching(/^Title b \(\+1 more/)]);
  });
});

describe("a digest that has not been delivered", () => {
  async function failing(channels, more = {}, options = undefined) {
    const world = await createWorld({ options });
    await world.insert(
      ...["a", "b", "c"].map((id) =>
        item(id, { channels, user_id: `user-${id}`, tag: "desk", backoff: "1m", ...more }),
      ),
    );
    failAll(world);
    await world.tick();
    return { world, client: createClient(world.db) };
  }

  test("keeps its members through a retry, and its items show its state", async () => {
    const { world } = await failing([slack()]);
    expect(await states(world)).toEqual(Array(4).fill("retrying"));
    await world.insert(item("d"));
    recover(world);
    await world.tick();
    expect(
      texts(world)
        .map((text) => text.split("\n")[0])
        .sort(),
    ).toEqual(["Title a (+2 more)", "Title d"]);
  });

  test("is one dead letter, from which cancelling and erasing take text, even what prepare made of it", async () => {
    const prepare = ({ items }) => ({ html: items.map(({ body }) => `<p>${body}</p>`).join("") });
    const { world, client } = await failing([email()], {}, { prepare });
    await world.tick();
    expect(await world.deadLetters()).toMatchObject([{ tag: "desk", user_id: null, reason: "exhausted" }]);
    expect(await states(world)).toEqual(Array(4).fill("dead"));
    await client.cancel({ id: "a" });
    await client.eraseUser("user-b");
    expect(await tablesHolding(world, /(Title|Body) [ab]|user-b/)).toEqual([]);
    recover(world);
    await replay(world);
    await world.tick();
    expect(world.resend.emails).toMatchObject([{ subject: "Title c", html: "<p>Body c</p>" }]);
    expect(await world.rows()).toEqual([]);
  });

  test("goes with its last item, and takes its items with it", async () => {
    const { world, client } = await failing([email()]);
    expect(await client.cancel({ tag: "desk" })).toBe(3);
    expect(await tablesHolding(world, /Title|Digest of/)).toEqual([]);

    const second = await failing([email()]);
    await second.client.cancel({ id: (await second.client.get("a")).digest_id });
    expect(await tablesHolding(second.world, /Title|Digest of/)).toEqual([]);
    expect((await second.world.deliveryLog()).filter(({ outcome }) => outcome === "cancelled")).toHaveLength(4);
  });

  test("leaves nothing of the one user whose items it had", async () => {
    const { world, client } = await failing([email()], { user_id: "user-7" });
    await client.eraseUser("user-7");
    expect(await tablesHolding(world, /Title|user-7|ada@|digest:/)).toEqual([]);
  });

  test("has an item's new text, and loses one that gets a new time", async () => {
    const { world, client } = await failing([slack()]);
    await client.update("a", { title: "Edited", body: null });
    await client.reschedule("b", T0 + HOUR);
    await client.replace(item("c", { next_fire_at: T0 + 2 * HOUR }));
    recover(world);
    await world.tick();
    await world.tick(T0 + HOUR);
    expect(texts(world).map((text) => text.split("\n")[0])).toEqual(["Edited", "Title b (+1 more)"]);
  });

  test("is paused with an item if it may have been sent, and otherwise goes without it", async () => {
    const { world, client } = await failing([slack()]);
    await client.pause({ id: "a" });
    recover(world);
    await world.tick();
    expect(await states(world)).toEqual(Array(4).fill("paused"));
    await client.resume({ id: "a" });
    await world.tick();
    expect(texts(world)).toEqual([expect.stringContaining("(+2 more)")]);

    const held = await createWorld({ settings: { SLACK_BOT_TOKEN: "" } });
    await held.insert(item("a"), item("b"));
    await held.tick();
    await createClient(held.db).pause({ id: "a" });
    expect(await states(held)).toEqual(["paused", "held", "held"]);
    held.env.SLACK_BOT_TOKEN = "xoxb-test";
    await held.tick();
    await createClient(held.db).resume({ id: "a" });
    await held.tick();
    expect(texts(held)).toEqual(["Title b\nBody b", "Title a\nBody a"]);
  });

  test("loses the items that expire behind a hold, each by its own rule", async () => {
    const world = await createWorld({ settings: { SLACK_BOT_TOKEN: "" } });
    const expiring = (id, expires_after_ms, on_expiry = "dead_letter") => item(id, { expires_after_ms, on_expiry });
    await world.insert(expiring("a", MINUTE / 2), expiring("b", MINUTE / 2, "discard"), expiring("c", null));
    await world.ticks(2);
    world.env.SLACK_BOT_TOKEN = "xoxb-test";
    await world.tick();
    expect(texts(world)).toEqual(["Title c\nBody c"]);
    expect(await world.rows()).toMatchObject([{ id: "a", dead_reason: "expired" }]);
  });

  test("is replayed only to the destinations that it still owes, and can be found by an item's id", async () => {
    const world = await createWorld();
    await world.insert(...["a", "b"].map((id) => item(id, { channels: [slack(), hook()] })));
    world.onFetch = (request, proceed) => (isPost(request) ? proceed() : status(410));
    await world.tick();
    recover(world);
    await cli(world, ["replay"], { "notification-id": "b" });
    await world.tick();
    expect([world.slack.messages.length, world.receiver.events.length, await world.rows()]).toEqual([1, 1, []]);
  });

  test("is explained by the console and by show", async () => {
    const { world } = await failing([slack()]);
    const { digest_id } = await world.row("a");
    await world.insert(item("d", { next_fire_at: T0 + HOUR }), item("e", { next_fire_at: T0 + 2 * HOUR }));
    const visitor = await signIn(world);
    expect((await visitor.timeline("a")).text).toContain(`The digest ${digest_id} has taken this item`);
    expect((await visitor.timeline(digest_id)).text).toMatch(/Items.*Title a.*Title b.*Title c/);
    expect((await visitor.timeline("e")).text).toMatch(/It goes with d, .*It is sent .*10:00/);
    expect((await cli(world, ["show", "e"])).out).toContain("It waits for the earliest item with the same digest");
    recover(world);
    await world.tick();
    expect((await visitor.timeline("a")).text).toMatch(/Delivered.*In the digest digest:/);
    expect((await cli(world, ["show", "a"])).out).toContain(`an item of the digest ${digest_id}`);
  });
});

test("each item has an outcome event of its own, and the digest has none", async () => {
  const world = await listeningWorld();
  await world.insert(...["a", "b"].map((id) => item(id, { data: { id }, user_id: id })));
  await world.tick();
  expect(world.told.toSorted((a, b) => a.user_id.localeCompare(b.user_id))).toMatchObject(
    ["a", "b"].map((id) => ({
      type: "notification.delivered",
      notification_id: id,
      data: { id },
      destinations: [{ channel: "slack", outcome: "delivered", provider_id: world.slack.messages[0].ts }],
    })),
  );
});

test("prepare is given the items and the destinations, and can lay a digest out for each channel", async () => {
  const asked = [];
  const prepare = (notification) => {
    asked.push(notification);
    return { html: "<p>Two</p>", blocks: [{ type: "divider" }] };
  };
  const world = await createWorld({ options: { prepare } });
  await world.insert(...["a", "b"].map((id) => item(id, { data: { id }, channels: [slack(), email()] })));
  await world.tick();
  expect(asked).toMatchObject([
    {
      title: "Title a (+1 more)",
      digest: "desk",
      channels: [slack(), email()],
      items: [{ id: "a", data: { id: "a" } }, { id: "b" }],
    },
  ]);
  expect([world.slack.messages[0].blocks, world.resend.emails[0].html]).toEqual([[{ type: "divider" }], "<p>Two</p>"]);
});

test.each([
  [{ recurrence: "every 5m" }, /recurrence: an item/],
  [{ channels: [{ ...email(), html: "<p>Hi</p>" }] }, /channels.*html/],
  [{ channels: [{ ...slack(), blocks: [{ type: "divider" }] }] }, /channels.*blocks/],
  [{ channels: [{ ...email(), attachments: [{ filename: "a.txt", text: "a" }] }] }, /channels.*attachments/],
  [{ digest: "" }, /digest:/],
])("an item with %j is refused by SQL, the client and an update", async (changes, message) => {
  const world = await createWorld();
  const client = createClient(world.db);
  await expect(world.insert(item("a", changes))).rejects.toThrow(message);
  await expect(client.schedule(item("a", changes))).rejects.toThrow(message);
  await client.schedule(item("a", { channels: [{ ...hook(), headers: { html: "fine" } }] }));
  await expect(client.update("a", changes)).rejects.toThrow(message);
});

test("a REPLACE takes an item out of what is stored for a repeat, and an insert that does nothing leaves it in", async () => {
  const world = await createWorld({ options: { prepare: ({ body }) => ({ html: body ?? "" }) } });
  await world.insert(...["a", "b", "c"].map((id) => item(id, { channels: [email()] })));
  failAll(world);
  await world.tick();
  const row = (id) => `INTO notifications (id, title, channels, paused) VALUES ('${id}', 'New', '[{}]', 1)`;
  await world.sql(`INSERT ${row("b")} ON CONFLICT DO NOTHING`);
  await world.sql(`INSERT OR IGNORE ${row("b")}`);
  expect(await tablesHolding(world, /Title a/)).toEqual(["duebell_open_requests", "notifications"]);
  await world.sql(`INSERT OR REPLACE ${row("a")}`);
  expect(await tablesHolding(world, /Title a/)).toEqual([]);
  recover(world);
  await world.tick();
  expect(world.resend.emails).toMatchObject([{ subject: "Title b (+1 more)" }]);
});

test("a dead digest loses an item that is to be discarded, and the tag that an item no longer shares", async () => {
  const world = await createWorld();
  const row = (id, on_expiry) =>
    item(id, { channels: [hook("status/410")], tag: "t", expires_after_ms: MINUTE, on_expiry });
  await world.insert(row("a", "discard"), row("b", "dead_letter"));
  await world.ticks(3);
  expect(await tablesHolding(world, /Title a/)).toEqual([]);
  expect((await world.deliveryLog()).at(-1)).toMatchObject({
    notification_id: "a",
    outcome: "skipped",
    error_code: "expired",
  });
  await world.sql("UPDATE notifications SET tag = 'other' WHERE id = 'b'");
  await world.sql("DELETE FROM notifications WHERE tag = 't'");
  expect(await world.row("b")).toMatchObject({ tag: "other" });
});

test("a bounce of a digest is recorded and told for each item, once", async () => {
  const world = await listeningWorld();
  await world.insert(...["a", "b"].map((id) => item(id, { channels: [email()], tag: id, next_fire_at: T0 - 1 })));
  await world.tick();
  for (const _ of [1, 2]) await report(world, world.resend.emails[0], "bounced");
  await world.tick();
  const bounces = world.told.filter(({ type }) => type === "email.bounced").sort((a, b) => a.tag.localeCompare(b.tag));
  const occurrence_at = new Date(T0 - 1).toISOString();
  expect(bounces).toMatchObject(["a", "b"].map((id) => ({ notification_id: id, tag: id, occurrence_at })));
  expect(await world.sql("SELECT tag FROM delivery_log WHERE outcome = 'bounced' ORDER BY 1")).toEqual([
    { tag: null },
    { tag: "a" },
    { tag: "b" },
  ]);
});
