import { describe, expect, test } from "vitest";
import { slackBoard } from "../../src/mirrors/index.ts";
import { createWorld, MINUTE, SECOND, status, T0 } from "../support/world.ts";
import { calls, crashAfter, outcome, range, twiceAtOnce } from "./helpers.ts";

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
