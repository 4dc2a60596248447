import { describe, expect, test } from "vitest";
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

describe("dead letters", () => {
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
    expect((await preview.submit("replay")).text).toContain("Replayed 0 dead letters");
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
      expect((await visitor.search(id)).text).toMatch(/Deleted.*before it reached any destination/);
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
    [{ send_window: "12:00-13:00", expires_after_ms: HOUR }, 1, /Will not be sent.*as expired in 60 minutes/],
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
    expect(await timeline(world, "a")).toMatch(explanation);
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
    "/search": 200,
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
