import { describe, expect, test } from "vitest";
import { cli } from "../operations/callers.ts";
import { bury } from "../operations/dead-rows.ts";
import { createWorld, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { fail, GONE, timeline } from "./helpers.ts";
import { signIn } from "./visitor.ts";

const mend = (world) => Object.assign(world, { onFetch: (_, proceed) => proceed() });

describe("dead letters", () => {
  async function previewOf(action, ...rows) {
    const world = await createWorld();
    await world.insert(...rows.map((row) => ({ channels: GONE, ...row })));
    await world.tick();
    const visitor = await signIn(world);
    return {
      world,
      visitor,
      open: async () => (await visitor.open("/console/dead-letters")).follow(`${action}?reason`),
    };
  }

  test("a row that failed at two receivers is under both, and discarding one cause loses nothing for the other", async () => {
    const world = await createWorld();
    world.onFetch = (request) => status(request.url.includes("a.example") ? 410 : 404);
    await world.insert({
      id: "both",
      backoff: "1m",
      channels: [hook("x", "a.example.com"), hook("x", "b.example.com")],
    });
    await world.ticks(2);
    const visitor = await signIn(world);
    const list = await visitor.open("/console/dead-letters");
    expect(list.text).toContain("1 dead letter, from 2 causes");
    const discardA = list.link("discard?reason=exhausted&error_code=http_410");
    expect((await visitor.open(discardA)).text).toMatch(/Nothing to discard.*also failed at another destination/);
    expect((await (await visitor.open(discardA)).follow("with_other_cause")).text).toContain(
      "will not get the message either",
    );
    expect((await cli(world, ["discard"], { "error-code": "http_410" })).out).toMatch(
      /0 dead letters.*1 more also failed/s,
    );

    world.onFetch = (request, proceed) => (request.url.includes("a.example") ? status(410) : proceed());
    await (await list.follow("replay?reason=exhausted&error_code=http_404")).submit("replay");
    await world.tick();
    expect(world.receiver.requests.map(({ url }) => url)).toEqual(["https://b.example.com/x"]);
    await (await (await visitor.open("/console/dead-letters")).follow("discard?reason")).submit("discard");
    expect(await world.rows()).toEqual([]);
  });

  test("each of 120 paths on one host is a cause that can be reached, and acted on alone or with its host", async () => {
    const rows = Array.from({ length: 120 }, (_, n) => ({ tenant: `t${n % 2}`, channels: [hook(`c${n}/status/410`)] }));
    const { world, visitor } = await previewOf("discard", ...rows);
    const urls = new Set();
    let page = await visitor.open("/console/dead-letters");
    expect(page.text).toContain("120 dead letters, from 120 causes");
    for (; ; page = await page.follow("skip=")) {
      for (const url of page.text.match(/To https\S+/g)) urls.add(url);
      if (!page.link("skip=")) break;
    }
    expect(urls.size).toBe(120);

    const ofTenant = await visitor.open("/console/dead-letters?tenant=t1");
    expect((await (await ofTenant.follow("discard?reason")).submit("discard")).text).toContain(
      "Discarded 1 dead letter.",
    );
    await (await ofTenant.follow("discard?tenant")).submit("discard");
    expect((await world.deadLetters()).map(({ tenant }) => tenant)).toEqual(Array(60).fill("t0"));
  });

  test("two receivers with the same code are two causes, and a preview of both lists each", async () => {
    const other = { channels: [hook("status/410", "other.example.com")] };
    const { world, visitor, open } = await previewOf("discard", {}, {}, { id: "kept", ...other });
    const both = await visitor.open("/console/dead-letters/discard?reason=permanent");
    expect(both.text).toMatch(
      /webhook:hooks.example.com\S+http_410permanent2.*webhook:other.example.com\S+http_410permanent1/,
    );
    await (await open()).submit("discard");
    expect(await world.deadLetters()).toMatchObject([{ id: "kept" }]);
  });

  test("a double click has one true result, which a reload does not show again", async () => {
    const { world, visitor, open } = await previewOf("replay", {}, {});
    const preview = await open();
    const action = /action="([^"]*replay[^"]*)"/.exec(preview.html)[1].replaceAll("&amp;", "&");
    const body = new URLSearchParams({ form_token: preview.form_token });
    const click = () =>
      visitor.request(action, { method: "POST", body, headers: { origin: "https://bell.example.com" } });
    const [, second] = await Promise.all([click(), click()]);
    const page = await visitor.open(second.headers.get("location"));
    expect(page.text).toContain("Replayed 2 dead letters.");
    expect((await visitor.open(page.path)).text).not.toContain("Replayed");

    // However late the second click comes, it replays nothing that has died again.
    await world.tick();
    expect((await preview.submit("replay")).text).toContain("Replayed 2 dead letters.");
    expect(await world.deadLetters()).toHaveLength(2);
  });

  test("a preview counts the paused, the expired and those outside their window, and can leave the expired out", async () => {
    const { world, open } = await previewOf("replay", ...["a", "paused", "closed", "old"].map((id) => ({ id })));
    await world.sql(`UPDATE notifications SET paused = id = 'paused', expires_after_ms = iif(id = 'old', 1000, NULL),
      send_window = iif(id = 'closed', '12:00-13:00', NULL)`);
    world.time.jumpTo(T0 + MINUTE);
    const preview = await open();
    expect(preview.text).toMatch(
      /2 are tried.*1 is paused.*1 is outside.*at 2090-01-02 12:00:00 UTC.*1 is past expiry/,
    );
    expect((await (await preview.follow("skip_expired")).submit("replay")).text).toContain("Replayed 3");
    expect(await world.deadLetters()).toMatchObject([{ id: "old" }]);
  });

  test("cancelling a preview keeps the filter", async () => {
    const { visitor } = await previewOf("replay", {});
    const list = await visitor.open("/console/dead-letters?reason=permanent&error_code=http_410");
    expect((await list.follow("replay?id=")).link("dead-letters?reason")).toBe(list.path);
  });

  test("a cause points at its series, and discarding a dead series says that its leftover goes too", async () => {
    const world = await createWorld();
    const series = { recurrence: "every 1m", on_partial: "retry" };
    await world.insert(
      { id: "gone", ...series, channels: GONE },
      { id: "s", ...series, channels: [slack(), hook("status/500")] },
    );
    await world.tick();
    await world.sql("UPDATE notifications SET next_fire_at = NULL WHERE id = 's'");
    const visitor = await signIn(world);
    expect((await visitor.open("/console/dead-letters")).text).toContain("left by the series gone");
    expect((await cli(world, ["discard", "s"], { "dry-run": true })).out).toContain(
      "1 pending leftovers would be cancelled",
    );
    expect((await visitor.open("/console/dead-letters/discard?id=s")).text).toContain(
      "also cancels 1 pending leftover",
    );
  });

  test.each([
    ["a", {}],
    ["a@2090-01-02T09:00:00.000Z", { recurrence: "every 1d" }],
  ])("%s, mended, replayed and delivered, is Delivered", async (id, row) => {
    const { world } = await previewOf("replay", { id: "a", ...row });
    await world.sql(
      "UPDATE notifications SET channels = ?, next_fire_at = ? WHERE id = ?",
      JSON.stringify([hook()]),
      T0,
      id,
    );
    await world.tick();
    expect(await timeline(world, id)).toMatch(/Delivered 1 destination accepted it/);
  });

  test("a group is previewed, and only what was previewed is replayed", async () => {
    const world = await createWorld();
    const row = (id) => ({ id, channels: [slack(), hook()] });
    fail(world, "hooks", () => status(404));
    await world.insert(row("a"), row("b"), { id: "other", channels: [{ type: "pigeon" }] });
    await world.tick();

    const list = await (await signIn(world)).open("/console/dead-letters");
    expect(list.text).toMatch(/3 dead letters, from 2 causes.* 2 http_404.*Cure: Nothing takes a POST.* 1 invalid/);
    const preview = await list.follow("replay?reason=partial");
    expect(preview.text).toContain("Replay 2 dead letters?");
    expect(preview.text).not.toContain("slack");
    expect(await world.deadLetters()).toHaveLength(3);

    await world.insert(row("later"));
    await world.tick();
    mend(world);
    expect((await preview.submit("replay")).text).toContain("Replayed 2 dead letters");
    await world.tick();
    expect(world.receiver.events.map(({ body }) => body.data.id).sort()).toEqual(["a", "b"]);
    expect(world.slack.messages).toHaveLength(3);
    expect((await world.deadLetters()).map(({ id }) => id)).toEqual(["later", "other"]);
  });

  test("an id may hold any character", async () => {
    const ids = ["..", "a/b?c=d&e#f", " 100% + ", "two\nlines", `<i>"'`, "🔔", "__proto__"];
    const world = await createWorld();
    await world.insert(...ids.map((id) => ({ id, channels: GONE })));
    await world.tick();
    const visitor = await signIn(world);
    for (const id of ids) {
      const preview = await (await visitor.search(id)).follow("discard");
      expect((await preview.submit("discard")).text).toContain("Discarded 1 dead letter.");
      expect(await world.row(id)).toBeUndefined();
      expect((await visitor.search(id)).text).toMatch(/Discarded It was a dead letter/);
    }
  });

  test("an action that names nothing, or nonsense, is refused", async () => {
    const world = await createWorld();
    await world.insert({ channels: GONE });
    await world.tick();
    const visitor = await signIn(world);
    const { form_token } = await visitor.open("/console");
    for (const query of ["", "?reason=all", "?until=9999999999999", "?reason=permanent&until=soon"]) {
      expect((await visitor.post(`/console/dead-letters/discard${query}`, { form_token })).status).toBe(400);
    }
    expect(await world.deadLetters()).toHaveLength(1);
  });

  test("pages show each once, whatever its channels hold", async () => {
    const world = await createWorld();
    await world.insertMany(30, () => ({ channels: [null, 7, { type: { toString: 1 }, to: [{}] }, "x"] }));
    await world.tick();
    const visitor = await signIn(world);
    const first = await visitor.open("/console/dead-letters");
    const second = await first.follow("after_id");
    expect(new Set((first.html + second.html).match(/notification\?id=n\d+/g)).size).toBe(30);
    expect(second.html.match(/notification\?id=/g)).toHaveLength(5);
    expect((await visitor.timeline("n1")).text).toMatch(/Dead letter.*The row cannot be used as written/);
  });
});

test("a page that finds no match among the latest names the command that looks through them all", async () => {
  const world = await createWorld();
  await bury(world, 2100);
  await bury(world, 1, { prefix: "old", code: "http_400", deadAt: T0 - 9000 });
  const page = await (await signIn(world)).open("/console/dead-letters?error_code=http_400");
  expect(page.text).toMatch(/None among these.*duebell dead --error-code 'http_400'/);
  expect((await cli(world, ["dead"], { "error-code": "http_400" })).out).toContain("old1");
});
