import { describe, expect, test } from "vitest";
import { createWorld, email, HOUR, hook, MINUTE, T0 } from "../support/world.ts";
import { GONE, timeline } from "./helpers.ts";
import { signIn } from "./visitor.ts";

describe("the overview", () => {
  test("says what is missing on a new deployment", async () => {
    const { text } = await (await signIn(await createWorld())).open("/console");
    expect(text).toMatch(
      /Health unknown.*No scheduled tick has run.*Nothing was sent in the last hour.*No lane is held/,
    );
  });

  test("charts each range, and gives the same figures as a table", async () => {
    const world = await createWorld();
    await world.insert({}, {}, { channels: GONE });
    await world.tick(T0 + 2 * MINUTE);
    await world.tick(T0 + 3 * HOUR);
    const visitor = await signIn(world);
    expect((await visitor.open("/console")).text).toMatch(/Healthy.*Nothing was sent in the last hour/);
    for (const range of ["24h", "7d"]) {
      const { html, text } = await visitor.open(`/console?range=${range}`);
      expect(html).toMatch(/aria-label="Sends in the last [^"]*: 2 delivered, 1 failed/);
      expect(text).toMatch(/Worst lateness 2090-01-02 09:00:00 UTC212 min2 min/);
    }
  });

  test("names a failing job and a wrong setting", async () => {
    const run = () => ({ outcome: "failed", detail: "The CRM said no" });
    const world = await createWorld({ options: { jobs: [{ name: "sync", schedule: "* * * * *", run }] } });
    await world.ticks(2);
    const visitor = await signIn(world);
    expect((await visitor.open("/console")).text).toMatch(/Degraded.*sync is failing.*The CRM said noFailing/);
    world.env.PLAN = "gold";
    expect((await visitor.open("/console")).text).toMatch(/Stalled.*PLAN: must be/);
  });

  test("releases a hold, and the next tick sends what waited", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: undefined } });
    await world.insert({ id: "a", channels: [email()] });
    await world.tick();
    expect(await timeline(world, "a")).toMatch(/Held.*lane email was held.*missing_credential.*Cure: Set the secret/);

    world.env.RESEND_API_KEY = "re_test";
    const overview = await (await signIn(world)).open("/console");
    expect((await overview.submit("release")).text).toMatch(/Released.*No lane is held/);
    expect(await timeline(world, "a")).toMatch(/Deferred.*when its turn comes/);
    await world.tick();
    expect(world.resend.emails).toHaveLength(1);
  });
});

describe("holds", () => {
  test("each has its count and its missing secret, and leads to its rows; all can be reached", async () => {
    const world = await createWorld();
    const to = (host) => [{ ...hook("ok", `h${host}.example.com`), secret: "ACME" }];
    await world.insertMany(30, (index) => ({ channels: to(index) }));
    await world.insertMany(60, () => ({ channels: to(9) }));
    await world.ticks(2);
    const overview = await (await signIn(world)).open("/console");
    expect(overview.text).toMatch(/Due or waiting9090 waiting for a lane/);
    expect(overview.text).toMatch(/61 waiting on webhook:h9.example.com#ACME WEBHOOK_SECRET_ACME/);
    const older = await overview.follow("holds?cursor=");
    expect(new Set((overview.text + older.text).match(/waiting on \S+/g)).size).toBe(30);

    const rows = await overview.follow("waiting?lane=webhook%3Ah9");
    const ids = (rows.html + (await rows.follow("line=")).html).match(/notification\?id=\w+/g);
    expect([ids.length, new Set(ids).size]).toEqual([61, 61]);
    expect((await rows.follow("notification?id=")).text).toMatch(/Held.*WEBHOOK_SECRET_ACME/);
  });
});
