import { describe, expect, it } from "vitest";
import { type FakeResendOptions, fakeResend } from "../../../src/testing/providers/resend.ts";
import { NOON, post, times } from "./requests.ts";

const DAY = 86_400_000;

describe("the Resend stand-in", () => {
  const mail = { from: "Queue <queue@example.com>", to: "to@example.com", subject: "Due", text: "Now" };
  const keyed = { "idempotency-key": "k" };

  function setUp(options: Partial<FakeResendOptions> = {}) {
    const clock = { now: NOON };
    const resend = fakeResend({ apiKey: "re_1", now: () => clock.now, ...options });
    async function send(body: object, extraHeaders: Record<string, string> = {}) {
      const url = `https://resend.test/emails${Array.isArray(body) ? "/batch" : ""}`;
      const headers = { authorization: "Bearer re_1", "user-agent": "test", ...extraHeaders };
      const response = await resend.fetch(post(url, body, headers));
      const answer = response.headers.get("content-type")?.includes("json") ? await response.json() : {};
      return { status: response.status, retryAfter: response.headers.get("retry-after"), ...(answer as object) };
    }
    return { resend, clock, send };
  }

  it.each([
    ["a wrong key", 401, mail, { authorization: "Bearer re_2" }],
    ["no User-Agent", 403, mail, { "user-agent": "" }],
    ["a bad address", 422, { ...mail, to: "nobody" }, {}],
    ["51 recipients", 422, { ...mail, to: times(51, (n) => `${n}@example.com`) }, {}],
    ["a subject of two lines", 422, { ...mail, subject: "a\nb" }, {}],
    ["a batch of 101", 422, times(101, () => mail), {}],
  ])("refuses %s with %i", async (_, status, body, headers) => {
    const { resend, send } = setUp();
    expect(await send(body, headers)).toMatchObject({ status });
    expect(resend.emails).toEqual([]);
  });

  it("refuses a whole batch for one bad address, unless it is permissive", async () => {
    const { resend, send } = setUp();
    resend.rejectedAddresses.add("gone@example.com");
    const batch = [{ ...mail, to: "gone@example.com" }, mail];
    expect(await send(batch)).toMatchObject({ status: 422 });
    const answer = await send(batch, { "x-batch-validation": "permissive" });
    expect(answer).toMatchObject({ data: [{ id: resend.emails[0]?.id }], errors: [{ index: 0 }] });
    expect(resend.emails).toHaveLength(1);
  });

  it("holds an idempotency key to its body for 24 hours", async () => {
    const { resend, clock, send } = setUp();
    expect(await send(mail, keyed)).toEqual(await send(mail, keyed));
    expect(await send({ ...mail, text: "Later" }, keyed)).toMatchObject({ name: "invalid_idempotent_request" });
    expect(resend.emails).toHaveLength(1);
    clock.now += DAY;
    await send(mail, keyed);
    expect(resend.emails).toHaveLength(2);
  });

  it("answers 409 to a repeat while the first request is running", async () => {
    let repeat: unknown;
    const { send } = setUp({
      async onAccepted() {
        repeat = await send(mail, keyed);
      },
    });
    await send(mail, keyed);
    expect(repeat).toMatchObject({ status: 409, name: "concurrent_idempotent_requests" });
  });

  it("limits requests a second and recipients a day", async () => {
    const { resend, clock, send } = setUp({ dailyQuota: 10 });
    await Promise.all(times(10, () => send(mail)));
    expect(await send(mail)).toMatchObject({ status: 429, name: "rate_limit_exceeded", retryAfter: "1" });
    clock.now += 1000;
    expect(await send(mail)).toMatchObject({ status: 429, name: "daily_quota_exceeded" });
    clock.now += DAY / 2;
    await send(mail);
    expect(resend.emails).toHaveLength(11);
  });
});
