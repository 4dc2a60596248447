import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { signIn } from "../console/visitor.ts";
import { cli } from "../operations/callers.ts";
import { isPost } from "../proof/mishaps.ts";
import { tablesHolding } from "../support/database.ts";
import { createWorld, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { item, texts } from "./items.ts";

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

test("a REPLACE takes an item out of its digest, and an insert that does nothing leaves it in", async () => {
  const world = await createWorld({ options: { prepare: ({ body }) => ({ html: body ?? "" }) } });
  await world.insert(...["a", "b", "c"].map((id) => item(id, { channels: [email()], on_expiry: "discard" })));
  failAll(world);
  await world.tick();
  const row = (id) => `INTO notifications (id, title, channels, paused) VALUES ('${id}', 'New', '[{}]', 1)`;
  await world.sql(`INSERT ${row("b")} ON CONFLICT DO NOTHING`);
  await world.sql(`INSERT OR IGNORE ${row("b")}`);
  expect(await tablesHolding(world, /Title a/)).toEqual(["notifications"]);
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
