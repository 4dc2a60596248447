import { describe, expect, test } from "vitest";
import { slackList } from "../../src/mirrors/index.ts";
import { createWorld } from "../support/world.ts";
import { calls, crashAfter, outcome, range, twiceAtOnce } from "./helpers.ts";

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
