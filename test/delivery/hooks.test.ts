import { describe, expect, test } from "vitest";
import { createWorld, email, HOUR, hook, MINUTE, SECRET, slack, status, T0 } from "../support/world.ts";

describe("prepare", () => {
  test("is asked once an occurrence, and every destination and retry gets its answer", async () => {
    const asked = [];
    const prepare = (due) => ({ title: `Fresh ${asked.push(due)}`, data: { n: asked.length } });
    const world = await createWorld({ options: { prepare } });
    world.onFetch = (request, proceed) =>
      request.url.endsWith("/ok") && world.time.now < T0 + MINUTE ? status(500) : proceed();
    await world.insert({
      id: "s",
      data: { a: 1 },
      recurrence: "every 1h",
      on_partial: "retry",
      channels: [slack(), email(), hook()],
    });
    await world.ticks(2);
    await world.tick(T0 + HOUR);

    expect(asked).toMatchObject(
      [T0, T0 + HOUR].map((at) => ({ id: "s", data: { a: 1 }, occurrence_at: new Date(at) })),
    );
    expect(world.slack.messages.map(({ text }) => text)).toEqual(["Fresh 1", "Fresh 2"]);
    expect(world.receiver.events.map(({ body }) => body.data)).toMatchObject([
      { title: "Fresh 1", data: { n: 1 } },
      { title: "Fresh 2" },
    ]);
    expect((await world.row("s")).title).toBe("Hello");
  });

  test("that changes nothing is not asked again on a retry", async () => {
    let asked = 0;
    const world = await createWorld({ options: { prepare: () => void asked++ } });
    await world.insert({ channels: [hook("status/404")] });
    await world.ticks(2);
    expect([asked, world.fetches.length]).toEqual([1, 2]);
  });

  test("may skip, which leaves a record and advances a series", async () => {
    const world = await createWorld({ options: { prepare: () => ({ skip: "already done" }) } });
    await world.insert({ id: "s", recurrence: "every 1h", channels: [slack(), hook()] });
    await world.tick();
    expect(world.fetches).toEqual([]);
    expect((await world.row("s")).next_fire_at).toBe(T0 + HOUR);
    expect(await world.deliveryLog()).toMatchObject([
      { outcome: "skipped", error_code: "prepare", error: "already done" },
    ]);
  });

  test.each([
    ["throws", () => Promise.reject(new Error("upstream down"))],
    ["hangs", () => new Promise(() => {})],
    ["gives no title", () => ({ title: "" })],
    ["gives too much", () => ({ body: "x".repeat(300_000) })],
  ])("that %s sends its row through backoff, and stops no other", async (_, bad) => {
    const world = await createWorld({ options: { prepare: ({ id }) => (id === "bad" ? bad() : undefined) } });
    await world.insert({ id: "bad" }, { id: "good" });
    expect(await world.tick()).toMatchObject({ delivered: 1, failures_by_code: { prepare_failed: 1 } });
    expect(await world.rows()).toMatchObject([{ id: "bad", error_count: 1, next_fire_at: T0 + MINUTE }]);
  });
});

describe("resolveSecret", () => {
  test("supplies named secrets, once a tick, and one that it lacks or throws on holds that tenant alone", async () => {
    const asked = [];
    const resolveSecret = async ({ kind, name }) => {
      asked.push(`${kind} ${name}`);
      if (name === "broken") throw new Error("vault is down");
      return name === "acme" ? { WEBHOOK_SECRET: SECRET, SLACK_BOT_TOKEN: "xoxb-acme" }[kind] : undefined;
    };
    const world = await createWorld({ options: { resolveSecret } });
    for (const secret of ["acme", "acme", "unknown", "broken"])
      await world.insert({ channels: [{ ...hook(), secret }] });
    await world.insert({ channels: [{ ...slack(), token: "acme" }] });
    expect(await world.tick()).toMatchObject({ delivered: 3, deferred: 2 });
    expect(world.slack.messages).toMatchObject([{ token: "xoxb-acme" }]);
    expect(asked.filter((secret) => secret === "WEBHOOK_SECRET acme")).toHaveLength(1);
    expect((await world.holds()).map((hold) => hold.error_code)).toEqual([
      "secret_lookup_failed",
      "missing_credential",
    ]);
  });
});
