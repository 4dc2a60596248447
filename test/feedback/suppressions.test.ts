import { describe, expect, test } from "vitest";
import { createClient, createStatements } from "../../src/client/index.ts";
import { signIn } from "../console/visitor.ts";
import { cli } from "../operations/callers.ts";
import { anything, once } from "../proof/mishaps.ts";
import { listeningWorld, report, suppressionsOf } from "../support/feedback.ts";
import { createWorld, DAY, email, hook, MINUTE, slack, status, T0 } from "../support/world.ts";

const [ADA, BOB, CY] = ["ada@example.com", "bob@example.com", "cy@example.com"];
const suppress = (world, address, { channel = "email", topic = "", expires_at = null } = {}) =>
  world.sql(
    "INSERT INTO duebell_suppressions (address, channel, topic, expires_at) VALUES (?, ?, ?, ?)",
    address,
    channel,
    topic,
    expires_at,
  );
const sent = (world) => world.resend.emails.map(({ to, cc, bcc }) => JSON.parse(JSON.stringify({ to, cc, bcc })));

describe("a suppression", () => {
  test.each([
    [ADA, {}, null, 0],
    [" Ada L <ADA@Example.com> ", { channel: "Email" }, "news", 0],
    [ADA, { topic: "news" }, " News ", 0],
    [ADA, { topic: "news" }, "bills", 1],
    [ADA, { topic: "news" }, null, 1],
    [ADA, { expires_at: T0 + MINUTE }, null, 0],
    [ADA, { expires_at: T0 }, null, 1],
    [ADA, { channel: "slack" }, null, 1],
  ])("of %j with %j, for the topic %j, lets %i through", async (address, more, topic, count) => {
    const world = await createWorld();
    await suppress(world, address, more);
    await world.insert({ topic, channels: [email("Ada <Ada@example.com>")] });
    await world.tick();
    expect([world.resend.emails.length, await world.rows()]).toEqual([count, []]);
    expect(await world.deliveryLog()).toMatchObject([
      count ? { outcome: "delivered" } : { outcome: "skipped", error_code: "suppressed", destination: ADA },
    ]);
  });

  test.each([
    [
      { to: [ADA, BOB], cc: ADA, bcc: [ADA, CY] },
      { to: [BOB], bcc: [CY] },
    ],
    [
      { to: ADA, cc: BOB, bcc: CY },
      { to: [BOB], bcc: [CY] },
    ],
    [{ to: ADA, bcc: BOB }, { to: [BOB] }],
    [
      { to: ADA, bcc: [BOB, CY] },
      { to: "bell@example.com", bcc: [BOB, CY] },
    ],
  ])("leaves its recipient out of %j, on record", async (recipients, rest) => {
    const world = await createWorld();
    await suppress(world, ADA);
    await world.insert({ id: "a", channels: [{ type: "email", ...recipients }] });
    await world.tick();
    expect(sent(world)).toEqual([rest]);
    expect((await (await signIn(world)).timeline("a")).text).toMatch(/Delivered.*left out: ada@example.com \(manual\)/);
  });

  test("holds on any channel, needs no credential, and makes no dead letter", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: undefined } });
    await suppress(world, " C0123 ", { channel: "Slack" });
    await suppress(world, hook().url, { channel: "webhook" });
    await suppress(world, ADA);
    await world.insert({ id: "a", channels: [slack(), hook(), email(), hook("OK")] });
    await world.tick();
    expect([world.fetches.map(({ url }) => url), await world.rows(), await world.holds()]).toEqual([
      [hook("OK").url],
      [],
      [],
    ]);
    expect((await (await signIn(world)).timeline("a")).text).toMatch(/^aDelivered/);
  });

  test.each([
    ["a retry", 500],
    ["a replay", 422],
  ])("stops %s", async (_, code) => {
    const world = await createWorld();
    await world.insert({ channels: [email()] });
    once(world, "onFetch", anything, () => status(code));
    await world.tick();
    await suppress(world, ADA);
    await world.sql("UPDATE notifications SET next_fire_at = ? WHERE next_fire_at IS NULL", T0);
    await world.tick();
    expect([world.fetches.length, await world.rows()]).toEqual([1, []]);
  });

  test("that is made during a tick stops a send that the tick has queued", async () => {
    const world = await createWorld();
    await suppress(world, BOB);
    await world.insertMany(10, () => ({ channels: [slack()] }));
    once(world, "onFetch", anything, (proceed) =>
      createClient(world.db).suppress({ channel: "slack", address: "C0123" }).then(proceed),
    );
    await world.tick();
    expect([world.slack.messages.length, await world.rows()]).toEqual([1, []]);
  });

  test("does not change a frozen batch, which is repeated for its other members", async () => {
    const world = await createWorld();
    await world.insert({ channels: [email(ADA)] }, { channels: [email(BOB)] });
    once(world, "onFetch", anything, (proceed) => proceed().then(() => status(500)));
    await world.tick();
    await suppress(world, ADA);
    await world.tick();
    expect([sent(world), await world.rows()]).toEqual([[{ to: ADA }, { to: BOB }], []]);
  });

  test("costs three rows read at most, and one call for each claim", async () => {
    const summaries = [];
    for (const count of [0, 1000]) {
      const world = await createWorld();
      world.onFetch = (_, proceed) => world.time.sleep(300).then(proceed);
      const addresses = Array.from({ length: count }, (_, index) => `u${index * 10}@example.com`);
      await world.sql(
        "INSERT INTO duebell_suppressions (address, topic) SELECT value, 'other' FROM json_each(?)",
        JSON.stringify(addresses),
      );
      await world.insertMany(3000, (index) => ({ channels: [email(`u${index}@example.com`)] }));
      summaries.push(await world.tick());
    }
    const [without, among] = summaries;
    expect((among.rows_read - without.rows_read) / 3000).toBeLessThanOrEqual(3);
    expect(among.d1_queries).toBeLessThanOrEqual(without.d1_queries + 10);
  });

  test.each([
    ["address", ["nobody", "email", "", null]],
    ["address", [`${ADA}, ${BOB}`, "email", "", null]],
    ["address", ["ada@bücher.example", "email", "", null]],
    ["created_at and expires_at", [ADA, "email", "", 1798794000]],
  ])("that could never match is refused, naming %s", async (column, [address, channel, topic, expires_at]) => {
    await expect(suppress(await createWorld(), address, { channel, topic, expires_at })).rejects.toThrow(
      `duebell_suppressions.${column}:`,
    );
  });
});

describe("suppressions are made and lifted", () => {
  test("by the client, and in the user's own batch", async () => {
    const world = await createWorld();
    const client = createClient(world.db);
    expect(await client.suppress({ address: "Ada <ADA@bücher.example>", topic: "news", expires_at: T0 })).toMatchObject(
      {
        ...{
          channel: "email",
          address: "ada@xn--bcher-kva.example",
          topic: "news",
          reason: "manual",
          expires_at: new Date(T0),
        },
      },
    );
    expect([
      await client.unsuppress({ address: "ada@bücher.example" }),
      await client.unsuppress({ address: "ada@bücher.example", topic: "news" }),
    ]).toEqual([false, true]);
    const statements = createStatements(world.db);
    await world.db.batch([
      ...statements.suppress({ address: ADA }),
      ...statements.suppress({ address: BOB }),
      ...statements.unsuppress({ address: ADA }),
    ]);
    expect(await suppressionsOf(world)).toEqual([{ address: BOB, topic: "", reason: "manual" }]);
    await expect(client.suppress({ address: "ada" })).rejects.toThrow(/^address: must be an e-mail address/);
    await expect(client.suppress({ address: ADA, channel: "fax" })).rejects.toThrow(/^channel: must be one of/);
  });

  test("by the CLI, through the API", async () => {
    const world = await createWorld();
    await cli(world, ["suppress", ADA], { reason: "bounced" });
    await cli(world, ["suppress", "C1"], { channel: "slack", topic: "news" });
    const first = await cli(world, ["suppressions"], { limit: "1" });
    expect(first.out).toMatch(/ada@example.com +email +\(everything\) +\(all\) +bounced/);
    expect((await cli(world, ["suppressions"], { cursor: /--cursor (\S+)/.exec(first.out)[1] })).out).toMatch(
      /SINCE +UNTIL\nC1 +slack +news/,
    );
    expect([
      (await cli(world, ["unsuppress", ADA])).code,
      (await cli(world, ["unsuppress", "ADA@example.com"], { reason: "bounced" })).code,
      (await cli(world, ["unsuppress", ADA], { reason: "bounced" })).code,
    ]).toEqual([1, 0, 1]);
  });

  test.each([
    ["News", "nEWS", true],
    ["ÄNDERUNGEN\n", "änderungen", true],
    ["новости 🎉", "НОВОСТИ 🎉", true],
    ["İndirim", "İNDirim", true],
    ["straße", "STRASSE", false],
    ["ILIK", "ılık", false],
    ["news", "new", false],
    ["news", "n_ws", false],
    ["", "news", false],
  ])("with the topic %j, by the topic %j: %s, as when sending", async (stored, topic, isSame) => {
    const world = await createWorld();
    await world.sql("INSERT INTO duebell_suppressions (address, topic) VALUES (?, ?)", ADA, stored);
    expect(await createClient(world.db).unsuppress({ address: ADA, topic })).toBe(isSame);
  });

  test("in the console", async () => {
    const world = await createWorld();
    const page = await (await signIn(world)).open("/console/suppressions");
    const add = (address) =>
      page.submit("suppressions?once", { form_token: page.form_token, address, channel: "email", topic: "<i>" });
    expect(await add("ada")).toMatchObject({ status: 400, text: expect.stringContaining("must be an e-mail address") });
    const added = await add(ADA);
    expect(added.text).toMatch(/Suppressed.*ada@example.comemail<i>manual/);
    expect((await (await added.follow("lift")).submit("lift")).text).toMatch(
      /Lifted.*No suppressed address contains that/,
    );
  });
});

describe("a suppression that is made again", () => {
  const stored = (world) => world.sql("SELECT address, reason, expires_at FROM duebell_suppressions");
  const ada = { address: "ada@example.com" };

  test("keeps the strongest reason, and the latest expiry unless the reason is the same", async () => {
    const world = await listeningWorld();
    const client = createClient(world.db);
    await client.suppress({ ...ada, expires_at: T0 + 2000 });
    expect(await client.suppress({ ...ada, expires_at: T0 + 1000 })).toMatchObject({ expires_at: new Date(T0 + 1000) });
    await client.unsuppress(ada);

    await world.insert({ channels: [email()] });
    await world.tick();
    for (const kind of ["bounced", "complained"]) await report(world, world.resend.emails[0], kind);
    await client.suppress({ ...ada, expires_at: T0 + 1000 });
    await client.suppress({ ...ada, reason: "bounced" });
    await world.sql(
      "INSERT INTO duebell_suppressions (address) VALUES ('Ada <ada@example.com>') ON CONFLICT DO NOTHING",
    );
    expect(await stored(world)).toEqual([{ ...ada, reason: "complained", expires_at: null }]);
  });

  test("in SQL takes the place of one that has expired", async () => {
    const world = await listeningWorld();
    await createClient(world.db).suppress({ ...ada, reason: "bounced", expires_at: T0 - 1 });
    await world.tick();
    await world.sql("INSERT INTO duebell_suppressions (address) VALUES ('ada@example.com') ON CONFLICT DO NOTHING");
    expect(await stored(world)).toEqual([{ ...ada, reason: "manual", expires_at: null }]);
  });
});

test("a complaint about an e-mail whose records have been pruned still suppresses", async () => {
  const world = await listeningWorld({ settings: { RETENTION_DAYS: 1 } });
  await world.insert({ channels: [email()] });
  await world.tick();
  await world.tick(T0 + 2 * DAY);
  await report(world, world.resend.emails[0], "complained");
  expect(await suppressionsOf(world)).toEqual([{ address: "ada@example.com", topic: "", reason: "complained" }]);
});
