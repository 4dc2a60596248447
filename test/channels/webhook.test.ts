import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { importSigningKeys, signatureHeaders } from "../../src/channels/webhook-signature.ts";
import { findUrlProblem } from "../../src/notification/url-guard.ts";
import { createWorld, hook, MINUTE, SECRET, status, T0 } from "../support/world.ts";
import { fateAfter } from "./answers.ts";

const OTHER_SECRET = `whsec_${btoa("another secret of 24 bytes or more")}`;

describe("webhooks", () => {
  test("the signature matches the specification's vector", async () => {
    const keys = await importSigningKeys("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw");
    const headers = await signatureHeaders(keys, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, '{"test": 2432232314}');
    expect(headers["webhook-signature"]).toBe("v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
  });

  test("the body is the contract's, with data as it was stored, and verifies under each rotated secret", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: `${OTHER_SECRET} ${SECRET}` } });
    await world.insert({ id: "a", title: 'Zoë "🔔"', data: '{"big":12345678901234567890}' });
    await world.tick();
    const [{ raw, headers }] = world.receiver.requests;
    expect(raw).toBe(
      '{"type":"notification.due","timestamp":"2090-01-02T09:00:00.000Z","data":{"id":"a","title":"Zoë \\"🔔\\"","body":null,"data":{"big":12345678901234567890}}}',
    );
    expect(new Webhook(OTHER_SECRET).verify(raw, headers)).toMatchObject({ type: "notification.due" });
  });

  test("the delivery key is a stored format", async () => {
    const world = await createWorld();
    await world.insert({ id: "a" });
    await world.tick();
    expect(world.receiver.requests[0].id).toBe("msg_079438c81759e3b98f574b119d1b6804");
  });

  test("a named secret signs, and a missing one holds its own sends and never falls back", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: OTHER_SECRET, WEBHOOK_SECRET_ACME: SECRET } });
    await world.insert(
      { channels: [{ ...hook(), secret: "NONE" }] },
      { channels: [{ ...hook(), secret: "ACME", event: "a.b" }] },
    );
    await world.tick();
    expect(world.fetches).toHaveLength(1);
    expect(world.receiver.events).toMatchObject([{ body: { type: "a.b" } }]);
    expect(await world.holds()).toMatchObject([
      { lane: "webhook:hooks.example.com#NONE", error_code: "missing_credential" },
    ]);
  });

  test.each([
    [204, "delivered"],
    [302, "retried http_302"],
    [400, "retried http_400"],
    [401, "retried http_401"],
    [410, "dead http_410"],
    [429, "deferred rate_limited"],
    [503, "retried http_503"],
  ])("HTTP %i: %s", async (code, fate) => {
    const answer = (request) => (request.redirect === "manual" ? status(code) : status(418));
    expect(await fateAfter(hook(), answer)).toBe(fate);
  });

  test.each([
    [200, "delivered"],
    [500, "retried http_500"],
  ])("an endless answer with HTTP %i is not read to its end", async (code, fate) => {
    const endless = () => new ReadableStream({ pull: (stream) => stream.enqueue(new Uint8Array(1024).fill(65)) });
    expect(await fateAfter(hook(), () => status(code, {}, endless()))).toBe(fate);
  });

  test("Retry-After, also as a date, lengthens a backoff step", async () => {
    const world = await createWorld();
    world.onFetch = () => status(503, { "retry-after": new Date(T0 + 10 * MINUTE).toUTCString() });
    await world.insert({ id: "a" });
    await world.tick();
    expect(await world.row("a")).toMatchObject({ error_count: 1, next_fire_at: T0 + 10 * MINUTE });
  });

  test("a malformed secret holds the lane and names the setting", async () => {
    const world = await createWorld({ settings: { WEBHOOK_SECRET: "whsec_!!" } });
    await world.insert({});
    await world.tick();
    expect(await world.deliveryLog()).toMatchObject([
      { outcome: "deferred", error: expect.stringContaining("WEBHOOK_SECRET") },
    ]);
    expect(world.fetches).toEqual([]);
  });

  test.each([
    ["https://hooks.example.com/x", undefined, true],
    ["https://93.184.216.34/", undefined, false],
    ["http://hooks.example.com/x", undefined, false],
    ["https://localhost./", undefined, false],
    ["https://printer/", undefined, false],
    ["https://db.internal/", undefined, false],
    ["https://0x7f.1/", undefined, false],
    ["https://172.31.0.1/", undefined, false],
    ["https://[::ffff:10.0.0.1]/", undefined, false],
    ["https://[fd00::1]/", undefined, false],
    ["http://127.0.0.1:9000/", ["127.0.0.1"], true],
    ["http://localhost:9000/", ["localhost:9001"], false],
    ["https://hooks.example.com/", ["example.com"], false],
  ])("the URL guard on %s with allowed hosts %j passes: %s", (url, allowed, passes) => {
    expect(findUrlProblem(new URL(url), allowed) === undefined).toBe(passes);
  });
});
