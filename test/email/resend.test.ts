import { describe, expect, test } from "vitest";
import { fateAfter, json } from "../channels/answers.ts";
import { createWorld, DAY, email, HOUR, T0 } from "../support/world.ts";

describe("e-mail", () => {
  const to = (index) => ({ channels: [email(`user${index}@example.com`)] });

  test("every field goes through, under the delivery key, and no header or HTML comes out of text", async () => {
    const world = await createWorld();
    const fields = {
      from: "Bell <b@example.org>",
      reply_to: "r@example.com",
      cc: ["c@example.com"],
      headers: { "X-A": "1" },
    };
    await world.insert({
      title: `Hi\r\nBcc: x@example.com${"!".repeat(3000)}`,
      body: "<b>x</b>",
      channels: [{ ...email(), ...fields }],
    });
    await world.tick();
    const [sent] = world.resend.emails;
    expect(sent).toMatchObject({
      ...fields,
      text: "<b>x</b>",
      idempotencyKey: (await world.deliveryLog())[0].delivery_key,
    });
    expect(sent.subject).toMatch(/^Hi Bcc: x@example.com!{900,980}… \[cut\]$/);
    expect(sent.html).toBeUndefined();
  });

  test.each([
    [400, "validation_error", "API key is invalid", "held invalid_credential"],
    [401, "missing_api_key", "", "held invalid_credential"],
    [403, "validation_error", "The domain is not verified", "held sender_refused"],
    [404, "not_found", "", "dead not_found"],
    [409, "concurrent_idempotent_requests", "", "deferred concurrent_idempotent_requests"],
    [409, "invalid_idempotent_request", "", "dead invalid_idempotent_request"],
    [422, "validation_error", "Invalid to", "dead validation_error"],
    [429, "rate_limit_exceeded", "", "deferred rate_limited"],
    [429, "monthly_quota_exceeded", "", "held monthly_quota_exceeded"],
    [500, "application_error", "", "retried http_500"],
  ])("%i %s (%s): %s", async (statusCode, name, message, fate) => {
    expect(await fateAfter(email(), () => json({ statusCode, name, message }, statusCode))).toBe(fate);
  });

  test("mail goes in batches of 100, within the rate limit, and one bad address fails alone", async () => {
    const world = await createWorld();
    world.resend.rejectedAddresses.add("user7@example.com");
    await world.insertMany(1500, to);
    expect(await world.tick()).toMatchObject({ delivered: 1499, failed: 1 });
    expect(world.resend.requests.map((request) => request.status)).toEqual(Array(15).fill(200));
    const ids = new Map(world.resend.emails.map((sent) => [sent.to, sent.id]));
    for (const record of await world.deliveryLog())
      expect(record.provider_id ?? undefined).toBe(ids.get(record.destination));
    expect(await world.deadLetters()).toMatchObject([
      { reason: "permanent", channels: expect.stringContaining("user7@") },
    ]);
  });

  test("a batch that is refused as a whole is sent one by one", async () => {
    const world = await createWorld();
    world.resend.rejectedAddresses.add("user1@example.com");
    world.onFetch = (request, proceed) =>
      request.url.endsWith("/batch") ? json({ name: "validation_error", message: "Invalid to" }, 422) : proceed();
    await world.insertMany(4, to);
    expect(await world.tick()).toMatchObject({ delivered: 3, failed: 1 });
    expect(world.resend.emails).toHaveLength(3);
  });

  test("the largest rows make batches that D1 can hold", async () => {
    const world = await createWorld();
    for (let index = 0; index < 12; index++) await world.insert({ ...to(index), body: '"'.repeat(250_000) });
    expect(await world.tick()).toMatchObject({ delivered: 12 });
  });

  test("a spent quota holds mail until midnight, and one cancelled meanwhile is not sent", async () => {
    const world = await createWorld();
    world.resend.dailyQuota = 2;
    await world.insertMany(3, (index) => ({ id: `n${index}`, ...to(index) }));
    await world.ticks(2);
    await world.tick(T0 + 2 * HOUR);
    expect(world.resend.requests).toHaveLength(1);

    await world.sql("DELETE FROM notifications WHERE id = 'n1'");
    await world.tick(T0 - 9 * HOUR + DAY);
    expect(world.resend.emails.map((sent) => sent.to).sort()).toEqual(["user0@example.com", "user2@example.com"]);
    expect(await world.holds()).toEqual([]);
  });

  test("one row's unverified sender holds nobody else's mail", async () => {
    const world = await createWorld();
    world.onFetch = async (request, proceed) =>
      (await request.clone().text()).includes("unverified")
        ? json({ name: "validation_error", message: "No" }, 403)
        : proceed();
    await world.insert({ channels: [{ ...email(), from: "a@unverified.example" }] }, to(1));
    expect(await world.tick()).toMatchObject({ delivered: 1, deferred: 1 });
    expect(await world.holds()).toMatchObject([{ lane: "email:unverified.example" }]);
  });
});
