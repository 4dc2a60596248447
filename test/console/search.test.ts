import { describe, expect, test } from "vitest";
import { createWorld, DAY, email, MINUTE, slack, T0 } from "../support/world.ts";
import { timeline } from "./helpers.ts";
import { signIn } from "./visitor.ts";

describe("search", () => {
  test("a user finds delivered notifications too, and a tag only those that have a row", async () => {
    const world = await createWorld();
    const labels = { tag: "trip", user_id: "ada" };
    await world.insert({ id: "sent", ...labels }, { id: "later", ...labels, next_fire_at: T0 + DAY });
    await world.insert({ id: "unrelated" });
    await world.tick();
    const visitor = await signIn(world);
    const found = async (text) => (await visitor.search(text)).html.match(/(?<=notification\?id=)\w+/g);
    expect(await found(" ada ")).toEqual(["later", "sent"]);
    expect(await found("trip")).toEqual(["later"]);
    expect((await visitor.search("sent")).path).toBe("/console/notification?id=sent");
    expect((await visitor.search("%")).text).toContain("A tag finds only pending notifications and dead letters");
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

  test("a finished, a deleted and a cancelled notification are found and named", async () => {
    const world = await createWorld();
    const series = { tag: "trip", recurrence: "every 1m", ends_at: T0 + MINUTE };
    await world.insert({ id: "ran-out", ...series }, { id: "stopped", ...series, ends_at: null });
    await world.insert({ id: "unsent", tag: "trip", next_fire_at: T0 + DAY });
    await world.ticks(3);
    await world.sql("DELETE FROM notifications");
    const list = await (await (await signIn(world)).search("trip")).follow("wide=");
    expect(list.text).toMatch(/ran-out.*Finished.*stopped.*Cancelled.*unsent.*Cancelled/);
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
    for (let page = await (await signIn(world)).search("ada"); ; page = await page.follow("after=")) {
      ids.push(...page.html.match(/notification\?id=\w+/g));
      if (!page.link("after=")) break;
    }
    expect(ids).toHaveLength(120);
    expect(new Set(ids).size).toBe(120);
  });
});
