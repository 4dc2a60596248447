import { describe, expect, test } from "vitest";
import { slackBoard, slackList, sweep } from "../../src/mirrors/index.ts";
import { createWorld, hang, MINUTE, SECOND, status, T0 } from "../support/world.ts";

const range = (length) => Array.from({ length }, (_, index) => index);
const calls = (world, method) => world.slack.calls.filter((call) => call.method.endsWith(method)).length;
const outcome = async (world) => (await world.sql("SELECT outcome, detail FROM duebell_jobs WHERE name = 'm'"))[0];
const twiceAtOnce = (world) => Promise.all([world.tick(), world.request("/v1/jobs/m/runs", { method: "POST" })]);

/** Kills the next tick just after Slack has accepted a call to `method`, and runs the tick that takes over. */
async function crashAfter(world, method) {
  world.onFetch = async (request, proceed, invocation) => {
    const response = await proceed();
    if (request.url.endsWith(method)) invocation.kill();
    return response;
  };
  await world.tick();
  world.onFetch = (_, proceed) => proceed();
  await world.tick(T0 + 2 * MINUTE);
}

describe("slackBoard", () => {
  async function withBoard(channel = "C0123") {
    const source = { load: () => ({ title: "Orders", columns: ["Id", "State"], rows: [[1, "open"]] }) };
    const board = slackBoard({ name: "m", channel, schedule: "every 1m", load: () => source.load() });
    return { world: await createWorld({ options: { jobs: [board] } }), source };
  }
  const cells = ({ blocks }) => blocks[1].rows.map((row) => row.map(({ text }) => text));
  const footer = ({ blocks }) => blocks.at(-1).elements[0].text;

  test.each(["C0123", "#orders"])("in %s it is posted once, then edited in place", async (channel) => {
    const { world, source } = await withBoard(channel);
    await twiceAtOnce(world);
    source.load = () => ({ title: "<!channel>", columns: ["Id", "State"], rows: [[0, null]] });
    await world.tick();
    expect(world.slack.messages).toMatchObject([{ text: "&lt;!channel&gt;" }]);
    expect(cells(world.slack.messages[0])[1]).toEqual(["0", " "]);
    expect(footer(world.slack.messages[0])).toContain("2090-01-02 09:01 UTC");
  });

  test("a crash just after the post does not double it", async () => {
    const { world } = await withBoard();
    await crashAfter(world, "chat.postMessage");
    expect(world.slack.messages).toHaveLength(1);
    expect(footer(world.slack.messages[0])).toContain("09:02 UTC");
  });

  test("without the history scope it may, and the outcome says so", async () => {
    const { world } = await withBoard();
    world.slack.scopes.delete("channels:history");
    await crashAfter(world, "chat.postMessage");
    expect(await outcome(world)).toEqual({ outcome: "degraded", detail: expect.stringContaining("missing_scope") });
  });

  test("a post with an unknown outcome is not tried again until the history has been read", async () => {
    const { world } = await withBoard();
    world.onFetch = (_, proceed) => proceed().then(() => status(500));
    await world.tick();
    expect(world.fetches).toHaveLength(1);

    let throttled = false;
    world.onFetch = (_, proceed) => {
      if (throttled) return proceed();
      throttled = true;
      return status(429, { "retry-after": "7" });
    };
    await world.tick();
    expect(world.fetches[2]).toEqual({ url: expect.stringContaining("history"), at: T0 + MINUTE + 7 * SECOND });
    expect(world.slack.messages).toHaveLength(1);
    expect(await outcome(world)).toMatchObject({ outcome: "ok" });
  });

  test("a failed load leaves the old message and its stamp", async () => {
    const { world, source } = await withBoard();
    await world.tick();
    source.load = () => Promise.reject(new Error("upstream is down"));
    await world.tick();
    expect(footer(world.slack.messages[0])).toContain("09:00 UTC");
    expect(await outcome(world)).toEqual({ outcome: "failed", detail: "upstream is down" });
  });

  test("a deleted message is posted again", async () => {
    const { world } = await withBoard();
    await world.tick();
    world.slack.deleteMessage("C0123", world.slack.messages[0].ts);
    await world.ticks(2);
    expect(world.slack.messages).toHaveLength(1);
    expect(calls(world, "postMessage")).toBe(2);
  });

  test.each([
    [250, 1, "151 more rows"],
    [80, 5000, "31 more rows"],
    [0, 1, "No rows"],
  ])("%i rows of %i characters fit, with the note %s", async (count, length, note) => {
    const { world, source } = await withBoard();
    source.load = () => ({
      title: "T".repeat(5000),
      columns: ["A"],
      rows: range(count).map(() => ["x".repeat(length)]),
    });
    await world.ticks(2);
    expect(footer(world.slack.messages[0])).toContain(note);
    expect(await outcome(world)).toMatchObject({ outcome: "ok" });
  });

  test("its own blocks are stamped too", async () => {
    const { world, source } = await withBoard();
    source.load = () => ({ blocks: [{ type: "divider" }] });
    await world.tick();
    expect(world.slack.messages[0].blocks.map(({ type }) => type)).toEqual(["divider", "context"]);
  });
});

describe("slackList", () => {
  const TYPES = { id: "text", n: "number", state: "select", done: "checkbox", day: "date", url: "link" };

  async function withList(rows, settings = {}) {
    const source = { rows };
    const columns = Object.fromEntries(Object.entries(TYPES).map(([id, type]) => [id, { id, type }]));
    const job = slackList({ name: "m", list: "F1", schedule: "every 1m", columns, key: "id", load: () => source.rows });
    const world = await createWorld({ settings, options: { jobs: [job] } });
    const list = world.slack.createList("F1", TYPES);
    const column = (id) => [...list.items.values()].map(({ fields }) => fields.get(id)?.text ?? fields.get(id)?.value);
    return { world, source, column };
  }
  const rows = (count, rest = {}) => range(count).map((id) => ({ id: `r${id}`, ...rest }));

  test("250 changed cells take three calls, and unchanged ones none", async () => {
    const cells = { n: 0, state: "a", done: true, day: "2090-01-01", url: "https://example.com/" };
    const { world, source, column } = await withList(rows(50, cells));
    await twiceAtOnce(world);
    await world.tick();
    expect([calls(world, "create"), calls(world, "update")]).toEqual([50, 0]);

    source.rows = rows(50, { n: 1, state: ["c", "b"], done: false, day: null });
    await world.ticks(2);
    expect(calls(world, "update")).toBe(3);
    expect(column("n")).toEqual(Array(50).fill(1));
    expect(column("done")).toEqual(Array(50).fill(false));
  });

  test("rows come and go, and a crash doubles none", async () => {
    const { world, source, column } = await withList(rows(3));
    await crashAfter(world, "create");
    expect(column("id")).toEqual(["r0", "r1", "r2"]);
    source.rows = [{ id: "r1" }, { id: "<@U1> & *b*" }];
    await world.ticks(2);
    expect(column("id")).toEqual(["r1", "<@U1> & *b*"]);
  });

  test.each(["paid", "free"])("on the %s plan it goes on next tick when it must stop", async (PLAN) => {
    const { world, column } = await withList(rows(120), { PLAN });
    await world.tick();
    expect(column("id").length).toBeLessThanOrEqual(50);
    await world.ticks(4);
    expect(column("id")).toEqual(rows(120).map(({ id }) => id));
    expect(world.events("job.failed")).toEqual([]);
  });

  test("a value that Slack refuses fails alone", async () => {
    const { world, source, column } = await withList(rows(8));
    await world.tick();
    world.onFetch = async (request, proceed) =>
      (await request.clone().text()).includes("bad")
        ? Response.json({ ok: false, error: "invalid_option_id" })
        : proceed();
    source.rows = rows(8, { state: "good" }).with(5, { id: "r5", state: "bad" });
    await world.tick();
    expect(column("state")).toEqual(Array(8).fill("good").with(5, undefined));
    expect(await outcome(world)).toEqual({ outcome: "degraded", detail: expect.stringContaining("invalid_option_id") });
  });

  test.each([
    ["email", "ada@example.com", "invalid_email"],
    ["phone", "+1 555 0100", "invalid_phone_number"],
    ["link", "https://example.com/", "invalid_link"],
    ["user", "U0123", "user_not_found"],
  ])("bad values in a column of type %s fail their items alone", async (type, good, error) => {
    const columns = { id: { id: "id", type: "text" }, cell: { id: "cell", type } };
    const load = () => range(9).map((id) => ({ id: `r${id}`, cell: id < 6 ? "bad" : good }));
    const job = slackList({ name: "m", list: "F1", schedule: "every 1m", columns, key: "id", load, token: "TENANT" });
    const resolveSecret = ({ name }) => name === "TENANT" && "xoxb-acme";
    const world = await createWorld({ options: { jobs: [job], resolveSecret } });
    const list = world.slack.createList("F1", { id: "text", cell: type });
    await world.tick();
    expect(list.items.size).toBe(3);
    expect((await outcome(world)).detail).toBe(`Slack refused 6 of the changes: ${error}`);
  });

  test.each([
    [[{ id: "a" }, { id: "a" }], "rows[1].id: each row needs a key of its own"],
    [[{ id: "a", n: "7" }], "rows[0].n: must be a number"],
    [undefined, "must return an array"],
  ])("loading %j changes nothing", async (loaded, detail) => {
    const { world, source, column } = await withList(rows(1));
    await world.tick();
    source.rows = loaded;
    await world.tick();
    expect(column("id")).toEqual(["r0"]);
    expect(await outcome(world)).toEqual({ outcome: "failed", detail: expect.stringContaining(detail) });
  });
});

describe("sweep", () => {
  const IDS = [..."abcdef"];

  async function withSweep(options, settings = {}) {
    const polled = [];
    async function run(context) {
      const poll = (id, signal) => polled.push(id) && options.poll?.(id, { ...context, signal });
      await sweep(context, { ids: IDS, ...options, poll });
    }
    const world = await createWorld({ settings, options: { jobs: [{ name: "m", schedule: "every 1m", run }] } });
    const counters = () => world.events("job.completed").find(({ job }) => job === "m").counters;
    return { world, counters, polled: () => polled.join("") };
  }

  test.each([
    ["fails", () => Promise.reject(new Error("no"))],
    ["hangs", hang],
  ])("an item that always %s starves nobody", async (_, fault) => {
    const { world, polled, counters } = await withSweep({ maxCalls: 2, poll: (id, call) => id === "a" && fault(call) });
    await world.ticks(4);
    expect(polled()).toBe("abcdefab");
    expect(counters()).toMatchObject({
      sweep_polled: 1,
      sweep_polls_failed: 1,
      sweep_remaining: 4,
      sweep_truncated: 1,
    });
  });

  test("a page stamps its items only if it succeeds", async () => {
    const page = (cursor) => (cursor ? Promise.reject(new Error("no")) : { ids: ["a", "b", "stranger"], next: "2" });
    const { world, polled, counters } = await withSweep({ page });
    await world.tick();
    expect(polled()).toBe("cdef");
    expect(counters()).toMatchObject({ sweep_pages: 1, sweep_pages_failed: 1, sweep_paged: 2, sweep_truncated: 0 });
  });

  test("a new item goes before the oldest, and endless pages leave room for both", async () => {
    const ids = [...IDS];
    const { world, polled } = await withSweep({ ids, maxCalls: 8, page: () => ({ ids: [], next: "on" }) });
    await world.tick();
    ids.push("z");
    await world.tick();
    expect(polled()).toBe("abcdefza");
  });

  test("nothing starts after the deadline", async () => {
    const { world, polled } = await withSweep({ deadlineMs: 2500, poll: () => world.time.sleep(SECOND) });
    await world.tick();
    expect(polled()).toBe("abc");
  });

  test("its stamps are stored even when it spends the whole budget", async () => {
    const ids = range(70).map((id) => `${id},`);
    const poll = (id, { fetch }) => fetch(`https://api.example.com/${id}`);
    const { world, polled } = await withSweep({ ids, poll }, { PLAN: "free" });
    await world.ticks(3);
    expect(polled().startsWith(ids.join(""))).toBe(true);
    expect(world.events("job.failed")).toEqual([]);
  });
});
