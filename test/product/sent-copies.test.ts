import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { createWorld, DAY, email, HOUR, hook, slack, T0 } from "../support/world.ts";

async function keeping(options) {
  const world = await createWorld({ settings: { KEEP_SENT_DAYS: 2 }, options });
  const copies = () => world.sql("SELECT * FROM duebell_sent ORDER BY id, occurrence_at");
  return { world, copies, client: createClient(world.db) };
}

describe("what is kept", () => {
  test("nothing, by default", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    await world.tick();
    expect([await world.sql("SELECT 1 FROM duebell_sent"), await createClient(world.db).resend("a")]).toEqual([
      [],
      null,
    ]);
  });

  test("what was said, until KEEP_SENT_DAYS; but no code, failure, repeat or event", async () => {
    const { world, copies } = await keeping({ prepare: () => ({ title: "Fresh" }), onOutcome() {} });
    const labels = { tag: "t", user_id: "u", tenant: "acme", topic: "news", data: '{"n": 12345678901234567890}' };
    await world.insert(
      { id: "a", ...labels },
      { id: "code", on_expiry: "discard" },
      { id: "failed", channels: [hook("status/410")] },
    );
    await world.tick();
    await world.insert({ id: "a", body: "dropped as a repeat" });
    await world.tick(T0 + DAY);
    expect(await copies()).toMatchObject([{ id: "a", occurrence_at: T0, title: "Fresh", body: null, ...labels }]);
    await world.tick(T0 + 2 * DAY + HOUR);
    expect(await copies()).toEqual([]);
  });

  test("a digest's items, and the digest itself only if it is one user's", async () => {
    const { world, copies, client } = await keeping();
    const item = (id, digest, user_id) => ({ id, title: id, digest, user_id, channels: [slack()] });
    await world.insert(item("x1", "x", "ada"), item("x2", "x", "ada"), item("y1", "y", "ada"), item("y2", "y", "bob"));
    await world.tick();
    expect(await copies()).toHaveLength(5);
    await client.eraseUser("ada");
    expect(await copies()).toMatchObject([{ id: "y2", title: "y2" }]);
  });
});

describe("resend", () => {
  test("sends the same again under a new key each time, without prepare, and records it under the id", async () => {
    let asked = 0;
    const { world, client } = await keeping({ prepare: () => ({ html: `<p>${++asked}</p>` }) });
    await world.insert({ id: "a", channels: [email()] });
    await world.tick();
    await client.resend("a");
    await client.resend("a");
    await world.tick();
    expect(world.resend.emails.map(({ html }) => html)).toEqual(Array(3).fill("<p>1</p>"));
    const { deliveries } = await client.deliveries({ id: "a" });
    expect([new Set(deliveries.map(({ delivery_key }) => delivery_key)).size, await world.rows()]).toEqual([3, []]);
  });

  test("names an occurrence or a destination, leaves the series alone, and obeys suppressions", async () => {
    let count = 0;
    const { world, client } = await keeping({ prepare: () => ({ title: `Issue ${++count}` }) });
    await world.insert({ id: "s", recurrence: "0 9 * * *", channels: [email(), slack()] });
    await world.tick();
    await world.tick(T0 + DAY);
    await client.resend("s", { occurrence_at: new Date(T0), destination: "Ada <ADA@example.com>" });
    await world.tick();
    await client.suppress({ address: "ada@example.com" });
    await client.resend("s");
    await world.tick();
    await world.tick(T0 + 2 * DAY);
    expect(world.resend.emails.map(({ subject }) => subject)).toEqual(["Issue 1", "Issue 2", "Issue 1"]);
    expect(world.slack.messages.map(({ text }) => text)).toEqual(["Issue 1", "Issue 2", "Issue 2", "Issue 3"]);
    await expect(client.resend("s", { destination: "bob@example.com" })).rejects.toThrow(
      "not one of this copy's destinations",
    );
    await expect(client.resend("s", { tenant: undefined })).rejects.toThrow("is undefined");
  });

  test.each([[{}], [{ recurrence: "0 9 * * *" }]])(
    "sends what was delivered after %j was mended and replayed",
    async (row) => {
      const { world, client } = await keeping();
      await world.insert({ id: "a", ...row, channels: [slack(), hook("status/410")] });
      await world.tick();
      const [dead] = await world.deadLetters();
      const channels = (await client.get(dead.id)).channels.map((one) => (one.url ? hook("mended") : one));
      await client.update(dead.id, { title: "Mended", channels, next_fire_at: T0 });
      await world.tick();
      await client.resend("a");
      await client.resend("a", { destination: hook("mended").url });
      await world.tick();
      expect(world.receiver.requests.slice(1).map(({ url, body }) => [url, body.data.title])).toEqual(
        Array(3).fill([hook("mended").url, "Mended"]),
      );
      expect(world.slack.messages.map(({ text }) => text)).toEqual(["Hello", "Mended"]);
    },
  );

  test.each([
    ["a one-shot", {}, ["right@example.com", "mended"]],
    ["a leftover", { recurrence: "0 9 * * *" }, ["right@example.com", "mended", "C1"]],
  ])("leaves out a destination that had accepted, once an edit of %s has removed it", async (_, row, expected) => {
    const { world, client, copies } = await keeping();
    await world.insert({ id: "a", ...row, channels: [slack("C1"), hook("status/410")] });
    await world.tick();
    const [{ id }] = await world.deadLetters();
    for (const channels of [
      [email("wrong@example.com"), hook("status/410")],
      [email("right@example.com"), hook("mended")],
    ]) {
      await client.update(id, { channels, next_fire_at: T0 });
      await world.tick();
    }
    const kept = JSON.parse((await copies())[0].channels);
    expect(kept.map(({ to, channel, url }) => to ?? channel ?? url.split("/").at(-1))).toEqual(expected);
  });

  test.each([[{}], [{ recurrence: "0 9 * * *" }]])("lists an e-mail of %j once after an edit of it", async (row) => {
    const { world, client, copies } = await keeping();
    await world.insert({ id: "a", ...row, channels: [email(), hook("status/410")] });
    await world.tick();
    const channels = [{ ...email(), html: "<p>New</p>", cc: "bob@example.com" }, hook("mended")];
    await client.update((await world.deadLetters())[0].id, { channels, next_fire_at: T0 });
    await world.tick();
    expect(JSON.parse((await copies())[0].channels)).toEqual(channels);
  });

  test("a digest goes again as it went, and an item as a digest of one", async () => {
    const { world, client } = await keeping();
    await world.insert(...["x", "y"].map((id) => ({ id, title: id, digest: "d", data: '{"n":12345678901234567890}' })));
    await world.tick();
    const [first] = world.receiver.requests;
    await client.resend(first.body.data.id);
    await world.tick();
    await client.resend("x");
    await world.tick();
    const [, again, item] = world.receiver.requests;
    const untimed = ({ raw }) => raw.replace(/"timestamp":"[^"]*"/, "");
    expect(untimed(again)).toBe(untimed(first));
    expect(item.body).toMatchObject({ type: "notification.digest", data: { items: [{ id: "x" }] } });
  });

  test.each(["schedule", "replace"])("is not cancelled when %s uses the id again", async (method) => {
    const { world, client } = await keeping();
    await world.insert({ id: "a" });
    await world.tick();
    await client.resend("a");
    await client[method]({ id: "a", title: "Next", channels: [hook()], next_fire_at: T0 + DAY });
    await world.tick();
    expect(world.receiver.events.map(({ body }) => body.data.title)).toEqual(["Hello", "Hello"]);
  });

  test("over HTTP it needs no body, and goes at once", async () => {
    const { world } = await keeping();
    await world.insert({ id: "a" });
    await world.tick();
    const resend = async (id) => (await world.request(`/v1/notifications/${id}/resend`, { method: "POST" })).status;
    expect([await resend("a"), await resend("b"), world.fetches.length]).toEqual([201, 404, 2]);
  });
});
