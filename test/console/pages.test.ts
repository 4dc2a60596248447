import { describe, expect, test } from "vitest";
import { cli } from "../operations/callers.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { signIn } from "./visitor.ts";

const GONE = [hook("status/410")];
const mend = (world) => Object.assign(world, { onFetch: (_, proceed) => proceed() });
const fail = (world, host, answer) =>
  Object.assign(world, { onFetch: (request, proceed) => (request.url.includes(host) ? answer() : proceed()) });
const timeline = async (world, id) => (await (await signIn(world)).timeline(id)).text;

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
    const older = await overview.follow("skip=");
    expect(new Set((overview.text + older.text).match(/waiting on \S+/g)).size).toBe(30);

    const rows = await overview.follow("waiting?lane=webhook%3Ah9");
    const ids = (rows.html + (await rows.follow("line=")).html).match(/notification\?id=\w+/g);
    expect([ids.length, new Set(ids).size]).toEqual([61, 61]);
    expect((await rows.follow("notification?id=")).text).toMatch(/Held.*WEBHOOK_SECRET_ACME/);
  });
});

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

  test("two receivers with the same code are two causes, and a preview of both lists each", async () => {
    const other = { channels: [hook("status/410", "other.example.com")] };
    const { world, visitor, open } = await previewOf("discard", {}, {}, { id: "kept", ...other });
    const both = await visitor.open("/console/dead-letters/discard?reason=permanent");
    expect(both.text).toMatch(
      /webhook:hooks.example.comhttp_410permanent2.*webhook:other.example.comhttp_410permanent1/,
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

describe("the timeline", () => {
  test.each([
    [{}, 0, /Due.*It is sent at the next tick/],
    [{}, 1, /Delivered.*1 destination accepted it.*Nothing more is sent.*Key msg_/],
    [{ next_fire_at: T0 + 5 * HOUR }, 1, /Scheduled.*It is sent in 5 hours, at 2090-01-02 14:00:00 UTC/],
    [{ next_fire_at: T0 - HOUR }, 0, /Overdue.*came due 60 minutes ago/],
    [{ paused: 1 }, 1, /Paused.*until paused is set to 0/],
    [{ recurrence: "30 11 * * *" }, 0, /Scheduled.*at 2090-01-02 11:30:00 UTC/],
    [{ recurrence: "0 25 * * *" }, 0, /Will not be sent.*recurrence: .*dead-lettered as invalid/],
    [{ send_window: "12:00-13:00" }, 0, /Waiting for its window.*12:00:00 UTC, when its window opens/],
    [{ send_window: "12:00-13:00" }, 1, /Waiting for its window.*12:00-13:00 \(UTC\).*12:00:00 UTC/],
    [{ send_window: "12:00-13:00", expires_after_ms: HOUR }, 1, /Will not be sent.*as expired in 61 minutes/],
    [{ ends_at: T0 - 1 }, 0, /Ended.*A tick deletes it, unsent/],
    [{ ends_at: T0 - 1 }, 1, /Skipped.*after the end of its series/],
    [
      { channels: [hook("status/500")] },
      2,
      /In backoff.*2 attempts failed, with http_500.*09:06:00 UTC.*To be retried/,
    ],
    [{ channels: [slack(), ...GONE] }, 1, /Dead letter.*Reached some.*Cure: .*C0123Delivered.*410Not delivered/],
  ])("explains %j after %i ticks", async (row, ticks, explanation) => {
    const world = await createWorld();
    await world.insert({ id: "a", ...row });
    await world.ticks(ticks);
    await world.setSqlClock();
    expect(await timeline(world, "a")).toMatch(explanation);
  });

  test.each([
    [
      { expires_after_ms: HOUR },
      /once the lane email works again. If that is not by 2090-01-02 10:00:00 UTC, it is dead-l/,
    ],
    [{ send_window: "09:00-09:30" }, /works again, within its window. If the lane has delivered nothing by 2090-02-1/],
  ])("explains a held row with %j", async (row, explanation) => {
    const world = await createWorld({ settings: { RESEND_API_KEY: undefined } });
    await world.insert({ id: "a", channels: [email()], ...row });
    await world.tick();
    expect(await timeline(world, "a")).toMatch(explanation);
  });

  test("explains a paused row that has expired, and a resumed series", async () => {
    const world = await createWorld();
    await world.insert({ id: "code", paused: 1, expires_after_ms: MINUTE });
    await world.insert({ id: "s", paused: 1, recurrence: "0 9 * * *" });
    await world.tick(T0 + HOUR);
    await world.sql("UPDATE notifications SET paused = 0 WHERE id = 's'");
    expect(await timeline(world, "code")).toMatch(/Paused.*resume it now.*dead-lettered as expired/);
    expect(await timeline(world, "s")).toMatch(/Resumed.*It is sent in 23 hours, at 2090-01-03 09:00:00 UTC/);
  });

  test("lists a series' next occurrences in its own zone, also before its start", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "0 8 * * mon", timezone: "Asia/Tokyo", next_fire_at: T0 + 3 * DAY });
    expect(await timeline(world, "s")).toMatch(
      /Asia\/TokyoUTC Mon 2090-01-09 08:00:002090-01-08 23:00:00 UTCMon 2090-01-16 08:00:00/,
    );
  });

  test("explains a send in flight, and one whose run has died", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    const sending = Promise.withResolvers();
    world.onFetch = (_request, _proceed, invocation) => {
      invocation.kill();
      sending.resolve();
      return status(204);
    };
    world.startTick();
    await world.time.until(sending.promise);
    expect(await timeline(world, "a")).toContain("In flight");
    world.time.jumpTo(T0 + 5 * MINUTE);
    await world.setSqlClock();
    expect(await timeline(world, "a")).toMatch(/Interrupted.*same delivery key/);
  });

  test("explains a throttled send", async () => {
    const world = await createWorld();
    fail(world, "slack", () => status(429, { "retry-after": "600" }));
    await world.insert({ id: "a", channels: [slack()] });
    await world.tick();
    expect(await timeline(world, "a")).toMatch(/Deferred.*asked the queue to slow down.*It is sent in 10 minutes/);
  });

  test("leads from a series to a leftover, which shows its own occurrence and can be replayed", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "* * * * *", channels: [slack(), ...GONE] });
    await world.ticks(2);
    const series = await (await signIn(world)).timeline("s");
    expect(series.text).toMatch(/Scheduled.*partial: webhook.*Leftovers/);
    const leftover = await series.follow("id=s%40");
    expect(leftover.text.match(/due 2090\S+ \S+/g)).toEqual(Array(2).fill("due 2090-01-02 09:01:00"));
    const replayed = await (await leftover.follow("replay")).submit("replay");
    expect(replayed.text).toMatch(/Replayed.*at the next tick/);

    await world.sql("DELETE FROM notifications WHERE id = 's'");
    expect(await timeline(world, "s")).toMatch(/Ended, with leftovers.*Cancelled.*Its series was deleted/);
  });

  test("pages through a long series without losing a record", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "* * * * *", channels: [hook("a"), hook("b"), hook("c")] });
    await world.ticks(20);
    const first = await (await signIn(world)).timeline("s");
    const keys = (first.text + (await first.follow("before=")).text).match(/msg_\w+/g);
    expect(keys.sort()).toEqual(world.receiver.events.map(({ id }) => id).sort());
  });
});

test("with 100,000 rows and as many records, a page reads only what it needs", async () => {
  const world = await createWorld();
  const numbers = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers LIMIT ?)";
  const DEAD = 1000;
  await world.sql(
    `${numbers} INSERT INTO notifications (id, title, channels, tag, user_id, parent_id, next_fire_at, dead_at, dead_reason)
     SELECT iif(n % 2, 'n5000@', 'n') || n, 'Hello', '[{}]', 'tag', 'ada', iif(n % 2, 'n5000', NULL), iif(n > ${DEAD}, ${T0} - n, NULL),
       iif(n > ${DEAD}, NULL, ${T0}), iif(n > ${DEAD}, NULL, 'invalid') FROM numbers ORDER BY n <> 5000`,
    100_000,
  );
  await world.sql(
    `${numbers} INSERT INTO duebell_deliveries (notification_id, occurrence_at, destination_id, attempt, user_id, outcome, attempted_at)
     SELECT iif(n % 2, 'a-series', 'n' || n), ${T0} - n, '', 'delivered', 'ada', 'delivered', ${T0} - n FROM numbers`,
    100_000,
  );
  await world.sql(
    `${numbers} INSERT INTO duebell_activity SELECT ${T0} - n * ${MINUTE}, 1, 1, 0, 0, 0, 1, 1 FROM numbers`,
    43_200,
  );
  expect(await world.sql("SELECT count(*) AS count FROM notifications")).toEqual([{ count: 100_000 }]);

  const visitor = await signIn(world);
  const usage = { read: 0, written: 0 };
  world.onD1 = async (_, proceed) => {
    const results = await proceed();
    for (const { meta } of results) {
      usage.read += meta.rows_read;
      usage.written += meta.rows_written;
    }
    return results;
  };
  const limits = {
    "": 2500,
    "?range=7d": 23_000,
    "/waiting": 100,
    "/search": 300,
    "/search?q=tag": 2000,
    "/search?q=ada": 2500,
    "/search?q=ada&after=n9": 2500,
    "/search?q=nothing": 100,
    "/notification?id=n5000": 200,
    "/notification?id=a-series": 200,
    [`/notification?id=a-series&before=${T0 - 90_000}`]: 400,
    "/dead-letters": 2 * DEAD + 200,
    "/dead-letters/replay?reason=invalid": 2 * DEAD + 200,
    "/dead-letters/replay?id=n8": 50,
  };
  for (const [path, limit] of Object.entries(limits)) {
    usage.read = 0;
    expect((await visitor.open(`/console${path}`)).status, path).toBe(200);
    expect.soft(usage.read, path).toBeLessThanOrEqual(limit);
  }
  expect(usage.written).toBe(0);
});
