import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { sms } from "./channel.ts";

const ACCOUNT = { TWILIO_ACCOUNT_SID: "AC123", TWILIO_AUTH_TOKEN: "token", TWILIO_FROM: "+15550100000" };
const REFUSED_NUMBERS = { "+15550100001": 21211, "+15550100004": 21610, "+15550100009": 21614 };

/** Twilio's Messages resource, as its documentation describes it. */
async function twilio(request) {
  const refuse = (status, code) => Response.json({ code, message: `Error ${code}`, status }, { status });
  if (request.url !== "https://api.twilio.com/2010-04-01/Accounts/AC123/Messages.json") return refuse(404, 20404);
  if (request.headers.get("authorization") !== `Basic ${btoa("AC123:token")}`) return refuse(401, 20003);
  const isForm = request.headers.get("content-type")?.startsWith("application/x-www-form-urlencoded");
  const { From, To } = isForm ? Object.fromEntries(await request.formData()) : {};
  if (!To) return refuse(400, 21604);
  if (From !== ACCOUNT.TWILIO_FROM) return refuse(400, 21606);
  if (REFUSED_NUMBERS[To]) return refuse(400, REFUSED_NUMBERS[To]);
  return Response.json({ sid: "SM1", status: "queued" }, { status: 201 });
}

const createQueue = (settings) =>
  createTestQueue(createWorker({ channels: [sms] }), env, { settings: { ...ACCOUNT, ...settings }, fetch: twilio });
const select = async (sql) => (await env.NOTIFICATIONS_DB.prepare(sql).all()).results;

function post(queue, to, ...others) {
  const body = JSON.stringify({ title: "Hi", channels: [{ type: "sms", to }, ...others] });
  return queue.fetch("/v1/notifications", {
    method: "POST",
    headers: { authorization: `Bearer ${queue.env.API_TOKEN}` },
    body,
  });
}

test("the API refuses a bad number", async () => {
  expect(await (await post(await createQueue(), "555")).json()).toMatchObject({ status: 400, field: "channels[0]" });
});

test("a text is held while the token is refused, and then delivered", async () => {
  const queue = await createQueue();
  queue.fail("other", { status: 401 });
  await post(queue, "+15550100123");
  await queue.advance("5m");
  expect(queue.logs).toContainEqual({ event: "destination.held", lane: "sms", error_code: "invalid_credential" });
  queue.recover();
  await queue.advance("1m");
  expect(queue.requests.map(({ raw }) => raw)).toEqual(["From=%2B15550100000&To=%2B15550100123&Body=Hi"]);
  expect(await select("SELECT provider_id FROM delivery_log WHERE outcome = 'delivered'")).toEqual([
    { provider_id: "SM1" },
  ]);
});

test.each([{ TWILIO_AUTH_TOKEN: "old" }, { TWILIO_FROM: "+15550100007" }])("%j holds the lane", async (settings) => {
  const queue = await createQueue(settings);
  await post(queue, "+15550100123");
  await queue.advance("1m");
  expect(await select("SELECT lane FROM held_destinations")).toEqual([{ lane: "sms" }]);
});

test.each(Object.entries(REFUSED_NUMBERS))("%s, refused with %i, gets its fallback at once", async (to, code) => {
  const queue = await createQueue();
  await post(queue, to, { type: "email", to: "ada@example.com", fallback: "5m" });
  await queue.advance(0);
  expect(queue.emails).toHaveLength(1);
  expect(await select("SELECT outcome, error_code FROM delivery_log WHERE channel = 'sms'")).toEqual([
    { outcome: "skipped", error_code: `twilio_${code}` },
  ]);
  expect(await select("SELECT * FROM notifications")).toEqual([]);
});
