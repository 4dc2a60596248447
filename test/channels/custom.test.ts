import { describe, expect, test } from "vitest";
import { failed, held, throttled } from "../../src/channels/outcome.ts";
import { createWorld, MINUTE, T0 } from "../support/world.ts";

describe("a channel of one's own", () => {
  async function withSms(send, rows = 1, to = "+15550100") {
    const sent = [];
    const sms = {
      type: "sms",
      perSecond: 2,
      address: (entry) => entry.to,
      send: async (message) => send(sent.push(message)),
    };
    const world = await createWorld({ options: { channels: [sms] } });
    await world.insertMany(rows, () => ({ data: { a: 1 }, channels: [{ type: "sms", to }] }));
    await world.tick();
    return { world, sent };
  }

  test("is paced, and retried under the same key", async () => {
    const { world, sent } = await withSms((count) => (count === 1 ? failed("retryable", "busy") : undefined), 2);
    expect(world.time.now).toBeGreaterThanOrEqual(T0 + 500);
    await world.tick();
    expect(sent).toHaveLength(3);
    expect(sent[2]).toMatchObject({
      key: sent[0].key,
      title: "Hello",
      data: { a: 1 },
      destination: { to: "+15550100" },
    });
    expect(await world.rows()).toEqual([]);
  });

  test.each([
    [() => failed("permanent", "opted_out"), { dead: 8, holds: 0, sent: 8 }],
    [() => Promise.reject(new Error("down")), { dead: 0, holds: 1, sent: 5 }],
    [() => new Response("not an outcome"), { dead: 0, holds: 1, sent: 5 }],
    [() => held("bad_key"), { dead: 0, holds: 1, sent: 1 }],
    [() => throttled(MINUTE), { dead: 0, holds: 0, sent: 1 }],
  ])("gets dead letters, holds and deferral: %s", async (send, expected) => {
    const { world, sent } = await withSms(send, 8);
    expect({
      dead: (await world.deadLetters()).length,
      holds: (await world.holds()).length,
      sent: sent.length,
    }).toEqual(expected);
  });

  test.each([
    [() => Promise.reject(new TypeError("to is not iterable")), "channel_failed", "to is not iterable"],
    [() => ({ kind: "failed" }), "channel_failed", "must answer with an outcome"],
  ])("that has a fault of its own is not taken for a network's: %s", async (send, error_code, error) => {
    const { world } = await withSms(send, 1);
    expect(await world.deliveryLog()).toMatchObject([{ error_code, error: expect.stringContaining(error) }]);
  });

  test.each([
    [() => throttled(Number.NaN), { error_count: 0, next_fire_at: T0 }],
    [() => throttled(Number("Fri, 31 Dec")), { error_count: 0, next_fire_at: T0 }],
    [() => ({ kind: "deferred", code: "later" }), { error_count: 0, next_fire_at: T0 }],
    [() => ({ ...failed("retryable", "busy"), retryAfterMs: Infinity }), { next_fire_at: T0 + MINUTE }],
  ])("that asks for a wait which is no number waits a minute: %s", async (answer, row) => {
    const { world, sent } = await withSms((count) => (count === 1 ? answer() : undefined), 1);
    expect(await world.rows()).toMatchObject([row]);
    await world.tick();
    expect([sent.length, await world.rows()]).toEqual([2, []]);
  });

  test("has an entry with no address dead-lettered as invalid", async () => {
    const { world, sent } = await withSms(() => undefined, 1, null);
    expect(sent).toEqual([]);
    expect(await world.deadLetters()).toMatchObject([{ reason: "invalid", last_error: "channels[0]: has no address" }]);
  });
});
