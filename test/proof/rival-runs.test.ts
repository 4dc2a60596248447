import { describe, expect, test } from "vitest";
import { createWorld, email, HOUR, hook, MINUTE, SECOND, slack, status, T0 } from "../support/world.ts";
import {
  anything,
  dieAfter,
  dieBefore,
  freezeTick,
  isJournalEntry,
  isSearch,
  loseAnswer,
  mentions,
  once,
} from "./mishaps.ts";

const EVERYWHERE = [slack(), email(), hook()];
const REPLAY = "UPDATE notifications SET next_fire_at = ?, error_count = 0 WHERE id IN (SELECT id FROM dead_letters)";

const consumer = (world) => world.start((env) => world.worker.queue({ messages: [{ body: {} }] }, env));
const sent = ({ slack, resend, receiver }) => [slack.messages.length, resend.emails.length, receiver.requests.length];
const occurrences = (world) => world.receiver.events.map(({ body }) => Date.parse(body.timestamp));
const isClaim = (call) => mentions(call, "crashes = crashes +");
const isMarker = (call) => mentions(call, "INSERT INTO duebell_deliveries");

describe("runs that overlap", () => {
  test("the same tick twice does its work once", async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: 1 } });
    await world.insertMany(2, () => ({}));
    await world.tick(T0);
    const again = await world.tick(T0);
    expect(world.receiver.requests).toHaveLength(1);
    expect(again).toMatchObject({ event: "tick.skipped", reason: "duplicate", level: "info" });
  });

  test("the same tick twice at once sends everything once", async () => {
    const world = await createWorld();
    await world.insertMany(3, () => ({ channels: EVERYWHERE }));
    await world.time.until(Promise.all([world.startTick(T0).done, world.startTick(T0).done]));
    expect(sent(world)).toEqual([3, 3, 3]);
    expect(world.events("tick.skipped")).toMatchObject([{ reason: "duplicate" }]);
  });

  test("a tick that runs into the next keeps its lease, however long it takes", async () => {
    const world = await createWorld({ settings: { TICK_BUDGET_MS: 300_000 } });
    await world.insertMany(18, () => ({ channels: [slack()] }));
    world.onFetch = (_, proceed) => world.time.sleep(9 * SECOND).then(proceed);
    const long = world.startTick();
    for (const minute of [1, 2]) {
      await world.time.until(world.time.sleep(T0 + minute * MINUTE - world.time.now));
      expect(await world.tick()).toMatchObject({ event: "tick.skipped", reason: "overlap" });
    }
    await world.time.until(long.done);
    expect(world.fetches).toHaveLength(18);
    expect(await world.rows()).toEqual([]);
  });

  test("two ticks and two consumers at once send everything once", async () => {
    const world = await createWorld({ settings: { TICK_LIMIT: 24 } });
    await world.insertMany(12, () => ({ channels: EVERYWHERE }));
    world.onFetch = (_, proceed) => world.time.sleep(300).then(proceed);
    world.time.jumpTo(T0 + MINUTE);
    const runs = [world.startTick(T0), world.startTick(T0 + MINUTE), consumer(world), consumer(world)];
    await world.time.until(Promise.all(runs.map(({ done }) => done)));
    await world.tick();
    expect(sent(world)).toEqual([12, 12, 12]);
    expect(await world.rows()).toEqual([]);
  });
});

describe("a dead run", () => {
  test.each([0, 30, 56, 59])("that began at second %i is taken over within two ticks", async (second) => {
    const world = await createWorld();
    await world.insert({ channels: EVERYWHERE });
    once(world, "onD1", isClaim, dieAfter);
    world.time.jumpTo(T0 + second * SECOND);
    await world.tick(T0);
    await world.ticks(2);
    expect(sent(world)).toEqual([1, 1, 1]);
  });

  test("leaves markers, so that what it delivered is not sent again", async () => {
    const world = await createWorld();
    await world.insert({ channels: [hook(), hook("slow", "other.example.com")] });
    const slow = ({ url }) => url.endsWith("slow");
    once(world, "onFetch", slow, (_, invocation) => world.time.sleep(SECOND).then(invocation.kill));
    await world.ticks(3);
    expect(world.receiver.requests.map(({ url }) => url)).toEqual([hook().url, hook("slow", "other.example.com").url]);
  });

  test("does not let an occurrence that it delivered stand in for a later one", async () => {
    const world = await createWorld();
    await world.insert({ recurrence: "every 1h", channels: [hook(), hook("slow", "other.example.com")] });
    const slow = ({ url }) => url.endsWith("slow");
    once(world, "onFetch", slow, (_, invocation) => world.time.sleep(SECOND).then(invocation.kill));
    await world.tick();
    await world.tick(T0 + HOUR);
    expect(occurrences(world)).toEqual([T0, T0, T0 + HOUR, T0 + HOUR]);
  });

  test.each([
    ["its send", "onFetch"],
    ["prepare", "prepare"],
  ])("a row that kills every invocation in %s is the one dead letter among a hundred", async (_, where) => {
    let current;
    const prepare = ({ id }) =>
      where === "prepare" && id === "killer" ? new Promise(() => current.kill()) : undefined;
    const world = await createWorld({ options: { prepare } });
    const healthy = (index) => ({ channels: [[slack(`C${index % 10}`), email(), hook()][index % 3]] });
    await world.insert({ id: "killer", channels: [hook("fatal")], next_fire_at: T0 - 1 });
    await world.insertMany(100, healthy);
    world.onFetch = (request, proceed) => (request.url.endsWith("fatal") ? current.kill() : proceed());
    for (let minute = 0; minute <= 10; minute++) {
      current = world.startTick();
      await world.time.until(current.done);
    }
    expect(await world.rows()).toMatchObject([{ id: "killer", dead_reason: "exhausted", error_code: "crashed" }]);
    expect([...sent(world).slice(0, 2), world.receiver.events.length]).toEqual([34, 33, 33]);
  });
});

test("a row whose custom channel kills every invocation as it reads the row is isolated too", async () => {
  let current;
  const sent = [];
  const sms = {
    type: "sms",
    parse(entry) {
      if (entry.to === "fatal") current.kill();
      return entry;
    },
    address: ({ to }) => to,
    send: async ({ id }) => void (current.killed || sent.push(id)),
  };
  const world = await createWorld({ options: { channels: [sms] } });
  await world.insertMany(10, (index) => ({
    id: `n${index}`,
    channels: [{ type: "sms", to: index ? "fine" : "fatal" }],
  }));
  for (let minute = 0; minute <= 14; minute++) {
    current = world.startTick();
    await world.time.until(current.done);
  }
  expect(await world.rows()).toMatchObject([{ id: "n0", error_code: "crashed" }]);
  expect(new Set(sent).size).toBe(9);
});

describe("a zombie", () => {
  async function everythingStored(world) {
    const tables = [
      "notifications",
      ...["sends", "lanes", "leases", "ticks", "totals", "open_requests"].map((t) => `duebell_${t}`),
    ];
    return Promise.all([world.deliveryLog(), ...tables.map((table) => world.sql(`SELECT * FROM ${table}`))]);
  }

  test.each([
    ["before it claims", isClaim, "before"],
    ["after it claims", isClaim, "after"],
    ["before it writes down a request", isJournalEntry, "before"],
    ["after it writes down a request", isJournalEntry, "after"],
    ["before it writes back", isMarker, "before"],
  ])("that froze %s changes nothing and starts no send", async (_, matches, when) => {
    const world = await createWorld();
    await world.insertMany(3, () => ({ recurrence: "every 1h", channels: [slack()] }));
    const zombie = await freezeTick(world, "onD1", matches, when);
    await world.ticks(2);
    await world.insert({ id: "new" });
    const [stored, fetches] = [await everythingStored(world), world.fetches.length];

    await zombie.wake();
    expect(await everythingStored(world)).toEqual(stored);
    expect(world.fetches).toHaveLength(fetches);
    expect(sent(world)).toEqual([3, 0, 0]);
  });

  test("that froze between its search and its post does not post", async () => {
    const world = await createWorld();
    await world.insert({ channels: [slack()] });
    once(world, "onFetch", anything, () => status(500));
    await world.tick();
    const zombie = await freezeTick(world, "onFetch", isSearch, "after");
    await world.ticks(2);
    await zombie.wake();
    expect(world.slack.messages).toHaveLength(1);
  });

  test("does not post after its search unless its lease will outlast the post", async () => {
    const world = await createWorld();
    await world.insert({ channels: [slack()] });
    once(world, "onFetch", anything, () => status(500));
    await world.tick();
    const zombie = await freezeTick(world, "onFetch", isSearch, "after");
    const [{ expires_at }] = await world.sql("SELECT expires_at FROM duebell_leases");
    world.time.jumpTo(expires_at - 1);
    await zombie.wake();
    expect(world.fetches.filter(({ at }) => at === expires_at - 1)).toEqual([]);
  });

  test("leaves the marker of a send that it did make", async () => {
    const world = await createWorld();
    await world.insert({});
    const zombie = await freezeTick(world, "onD1", isMarker, "before");
    once(world, "onFetch", anything, () => status(500));
    await world.ticks(2);
    await zombie.wake();
    await world.tick();
    expect(world.receiver.requests).toHaveLength(1);
    expect(await world.rows()).toEqual([]);
  });

  test("does not make the queue forget a request that its successor has in doubt", async () => {
    const world = await createWorld();
    await world.insert({ channels: [email()] });
    once(world, "onFetch", anything, dieBefore);
    await world.tick();
    world.time.jumpTo(T0 + 25 * HOUR);
    const zombie = await freezeTick(world, "onD1", isJournalEntry, "after");
    once(world, "onFetch", anything, loseAnswer);
    await world.ticks(2);
    await zombie.wake();
    await world.sql("UPDATE notifications SET title = 'Edited'");
    await world.ticks(2);
    expect(world.resend.emails).toHaveLength(1);
    expect(await world.rows()).toEqual([]);
  });
});

describe("an owner who writes while a send is in flight", () => {
  const during = (world, ...statement) =>
    once(world, "onFetch", anything, (proceed) => world.sql(...statement).then(proceed));

  test("keeps a new time", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    during(world, "UPDATE notifications SET next_fire_at = ?", T0 + HOUR);
    await world.tick();
    expect(await world.rows()).toMatchObject([{ id: "a", next_fire_at: T0 + HOUR }]);
  });

  test("keeps a replacement, although another run has claimed it and it has the same revision", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    const replace =
      "INSERT OR REPLACE INTO notifications (id, title, channels, next_fire_at) VALUES ('a', 'New', ?, ?)";
    once(world, "onFetch", anything, async (proceed) => {
      await world.sql(replace, JSON.stringify([hook("new")]), T0 - 1);
      once(world, "onFetch", anything, dieBefore);
      await consumer(world).done;
      return proceed();
    });
    await world.ticks(3);
    expect(world.receiver.events.map(({ body }) => body.data.title)).toEqual(["Hello", "New"]);
  });

  test("does not make a series forget when it fired", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "every 1h" });
    during(world, "UPDATE notifications SET title = 'Edited'");
    await world.tick();
    await world.tick(T0 + HOUR);
    expect(occurrences(world)).toEqual([T0, T0 + HOUR]);
  });
});

describe("a series", () => {
  test.each([
    ["e-mail", email(), [0, 1, 0]],
    ["webhook", hook(), [0, 0, 1]],
  ])("and its replayed leftover, on the same occurrence, send one %s", async (_, destination, expected) => {
    const world = await createWorld({ settings: { BACKOFF: "1m" } });
    await world.insert({ id: "s", recurrence: "every 1h", channels: [destination] });
    world.onFetch = () => status(422);
    await world.ticks(2);
    world.onFetch = (_, proceed) => proceed();
    await world.sql(REPLAY, T0);
    await world.sql("UPDATE notifications SET next_fire_at = ? WHERE id = 's'", T0);
    await world.ticks(2);
    expect(sent(world)).toEqual(expected);
    expect(await world.rows()).toMatchObject([{ id: "s", next_fire_at: T0 + 2 * HOUR }]);
  });

  test("that a neighbour's repeat has delivered does not let that stand in for a later occurrence", async () => {
    const world = await createWorld();
    await world.insert({ id: "a", channels: [email("bob@example.com")], recurrence: null, backoff: "1m" });
    await world.insert({ id: "s", channels: [email()], recurrence: "every 1h", backoff: "1h" });
    once(world, "onFetch", anything, loseAnswer);
    await world.ticks(2);
    await world.tick(T0 + HOUR);
    expect(world.resend.emails.filter(({ to }) => to === email().to)).toHaveLength(2);
  });

  test("logs the occurrences that it passes over behind an expired one", async () => {
    const world = await createWorld();
    await world.insert({ id: "s", recurrence: "every 1h", expires_after_ms: MINUTE });
    await world.tick(T0 + 3 * HOUR);
    expect(occurrences(world)).toEqual([T0 + 3 * HOUR]);
    expect(await world.deadLetters()).toMatchObject([{ reason: "expired", occurrence_at: T0 }]);
    expect(world.events("occurrences.collapsed")).toMatchObject([{ occurrence_at: new Date(T0).toISOString() }]);
  });
});
