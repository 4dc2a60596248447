import { describe, expect, test } from "vitest";
import { listeningWorld, report } from "../support/feedback.ts";
import { createWorld, DAY, email, MINUTE, slack, T0 } from "../support/world.ts";
import { GONE, timeline } from "./helpers.ts";
import { signIn } from "./visitor.ts";

const idsOn = (page) => page.html.match(/(?<=notification\?id=)[\w-]+/g);

describe("search", () => {
  test("a user and a tag find delivered notifications too", async () => {
    const world = await createWorld();
    const labels = { tag: "trip", user_id: "ada" };
    await world.insert({ id: "sent", ...labels }, { id: "later", ...labels, next_fire_at: T0 + DAY });
    await world.insert({ id: "unrelated" });
    await world.tick();
    const visitor = await signIn(world);
    const found = async (text) => (await visitor.search(text)).html.match(/(?<=notification\?id=)\w+/g);
    expect(await found(" ada ")).toEqual(["later", "sent"]);
    expect(await found("trip")).toEqual(["later", "sent"]);
    expect((await visitor.search("sent")).path).toBe("/console/notification?id=sent");
    expect((await visitor.search("%")).text).toContain("Nothing has that id, tag, user or tenant");
    expect((await visitor.timeline("never")).status).toBe(404);
  });

  test("an address finds what is pending, delivered or invalid, however it is pasted", async () => {
    const world = await createWorld();
    await world.insert(
      { id: "sent", channels: [email("Ada <ADA@example.com>")] },
      { id: "later", channels: [email()], next_fire_at: T0 + DAY },
      { id: "typo", channels: [email("ada@example,com")] },
      { id: "hook" },
      { id: "other", channels: [email("nada@example.com")] },
    );
    await world.tick();
    const visitor = await signIn(world);
    const found = async (text) => (await visitor.search(text)).html.match(/(?<=notification\?id=)\w+/g);
    for (const text of ["ada@example.com", " Ada@Example.com ", "Ada L <ada@example.com>"]) {
      expect(await found(text)).toEqual(["later", "sent"]);
    }
    expect([await found("ada@example,com"), await found("hooks.example.com")]).toEqual([["typo"], ["hook"]]);
    expect(await timeline(world, "typo")).toMatch(/emailada@example,comchannels\[0\].to/);
  });

  test("an address is told its own ending, whatever became of the rest of the row", async () => {
    const world = await listeningWorld();
    await world.sql("INSERT INTO duebell_suppressions (address) VALUES ('ada@example.com')");
    await world.insert(
      { id: "beside", channels: [email(), slack()] },
      { id: "among", channels: [{ ...email(["ada@example.com", "bob@example.com"]), bcc: "eve@example.com" }] },
      { id: "dead", channels: [email("bob@example.com"), ...GONE] },
      { id: "ahead", channels: [email(), slack()], next_fire_at: T0 + DAY },
    );
    await world.tick();
    await report(
      world,
      world.resend.emails.find(({ bcc }) => bcc),
      "bounced",
      "eve@example.com",
    );
    const visitor = await signIn(world);
    const told = async (address) => (await visitor.search(address)).text;
    expect(await told("ada@example.com")).toMatch(
      /is suppressed: manual.*aheadScheduledwill not be sent.*Skipped.*Skipped/,
    );
    expect(await told("ada@example.com")).not.toContain("Delivered");
    expect((await told("bob@example.com")).match(/not suppressed|Delivered|Bounced|Dead letter/g)).toEqual([
      "not suppressed",
      "Delivered",
      "Delivered",
    ]);
    expect(await told("eve@example.com")).toMatch(/among.*Bounced/);
    expect(await timeline(world, "beside")).toMatch(/^besideDelivered in part/);
  });

  test("a suppressed address on a dead letter is skipped, and a fallback's may yet be sent to", async () => {
    const world = await createWorld();
    await world.sql("INSERT INTO duebell_suppressions (address) VALUES ('ada@example.com')");
    await world.insert(
      { channels: [email(), ...GONE] },
      { channels: [...GONE, { ...email("bob@example.com"), fallback: "5m" }], next_fire_at: T0 + DAY },
    );
    await world.tick();
    const visitor = await signIn(world);
    expect((await visitor.search("ada@example.com")).text.match(/Skipped|Dead letter/g)).toEqual(["Skipped"]);
    expect((await visitor.search("bob@example.com")).text).toContain("only as a fallback");
  });

  test("an address finds mail that was never sent, and mail that it had a copy of", async () => {
    const world = await createWorld({
      options: { prepare: ({ id }) => (id === "skipped" ? { skip: "no" } : undefined) },
    });
    const late = { next_fire_at: T0 - DAY, expires_after_ms: MINUTE };
    await world.insert(
      { id: "cancelled", channels: [email()], next_fire_at: T0 + DAY },
      { id: "expired", channels: [email()], ...late, on_expiry: "discard" },
      { id: "discarded", channels: [email()], ...late },
      { id: "skipped", channels: [email()] },
      { id: "cc", channels: [{ ...email("bob@example.com"), cc: ["Ada <ada@example.com>"] }] },
      {
        id: "sender",
        channels: [{ ...email("bob@example.com"), reply_to: "ada@example.com" }],
        next_fire_at: T0 + DAY,
      },
    );
    await world.tick();
    await world.sql("DELETE FROM notifications WHERE id <> 'sender'");
    const page = await (await signIn(world)).search("ada@example.com");
    expect(idsOn(page).sort()).toEqual(["cancelled", "cc", "discarded", "expired", "skipped"]);
    expect(page.text).toMatch(/cancelledCancelled/);
    expect(page.text).toMatch(/discardedDiscarded/);
  });

  test("an address finds that person's mail alone, newest first, with its subject", async () => {
    const world = await createWorld({ settings: { KEEP_SENT_DAYS: "7" } });
    await world.insert(
      { id: "z", title: "First", channels: [email("ada@bücher.example")] },
      { id: "a", title: "Second", channels: [email("ada@xn--bcher-kva.example")], next_fire_at: T0 + MINUTE },
      { id: "pending", channels: [email("Ada@Bücher.example")], next_fire_at: T0 + DAY },
      { id: "longer", channels: [email("ada@bücher.example.org")] },
    );
    await world.ticks(2);
    const visitor = await signIn(world);
    for (const typed of [
      "ada@bücher.example",
      "mailto:ada@xn--bcher-kva.example?subject=Hi",
      "<ADA@BÜCHER.example>",
      "mailto:%61da@b%C3%BCcher.example",
      "@bücher.example",
      "Bücher.example",
    ]) {
      const page = await visitor.search(typed);
      expect(idsOn(page), typed).toEqual(["pending", "a", "z"]);
      expect(page.text).toMatch(/Second.*First/);
    }
  });

  test("a user's and a tenant's results leave out outcome events", async () => {
    const world = await listeningWorld();
    await world.insert({ id: "a", user_id: "ada", tenant: "acme" });
    await world.ticks(2);
    expect(world.told).toHaveLength(1);
    const visitor = await signIn(world);
    expect([idsOn(await visitor.search("ada")), idsOn(await visitor.search("acme"))]).toEqual([["a"], ["a"]]);
  });

  test("a finished, a deleted and a cancelled notification are found and named", async () => {
    const world = await createWorld();
    const series = { tag: "trip", recurrence: "every 1m", ends_at: T0 + MINUTE };
    await world.insert({ id: "ran-out", ...series }, { id: "stopped", ...series, ends_at: null });
    await world.insert({ id: "unsent", tag: "trip", next_fire_at: T0 + DAY });
    await world.ticks(3);
    await world.sql("DELETE FROM notifications");
    const list = await (await (await signIn(world)).search("trip")).follow("wide=");
    for (const line of ["ran-outFinished", "stoppedCancelled", "unsentCancelled"]) expect(list.text).toContain(line);
    expect(await timeline(world, "ran-out")).toMatch(/Finished.*series runs out/);
    expect(await timeline(world, "stopped")).toMatch(/Cancelled Its series was deleted/);
    expect(await timeline(world, "unsent")).toMatch(/Cancelled Its row was deleted before it was sent/);
  });

  test("a list gives a partly delivered row the state that its timeline does", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: undefined } });
    await world.insert({ id: "a", channels: [slack(), email()] });
    await world.tick();
    const { text } = await (await signIn(world)).open("/console/search");
    expect(text).toMatch(/Up next.*Held.*Latest sends.*Held/);
    expect(text).not.toMatch(/Delivered|Scheduled/);
  });

  test("pages run through rows and records alike", async () => {
    const world = await createWorld();
    await world.insertMany(120, (index) => ({ user_id: "ada", next_fire_at: T0 + (index % 2) * DAY }));
    await world.tick();
    const ids = [];
    const first = await (await signIn(world)).search("ada");
    ids.push(...idsOn(first), ...idsOn(await first.follow("after=")), ...idsOn(await first.follow("before_at=")));
    expect(ids).toHaveLength(120);
    expect(new Set(ids).size).toBe(120);
  });
});
