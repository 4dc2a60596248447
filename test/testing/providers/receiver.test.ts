import { Webhook } from "standardwebhooks";
import { describe, expect, it } from "vitest";
import { fakeReceiver } from "../../../src/testing/providers/webhook.ts";
import { post } from "./requests.ts";

describe("the webhook receiver", () => {
  const secret = `whsec_${btoa("a secret of thirty-two bytes, ok")}`;

  function signed(path: string, id: string, key = secret): Request {
    const [body, time] = [{ type: "notification.due" }, new Date()];
    return post(`https://receiver.test${path}`, body, {
      "webhook-id": id,
      "webhook-timestamp": String(Math.floor(time.getTime() / 1000)),
      "webhook-signature": new Webhook(key).sign(id, time, JSON.stringify(body)),
    });
  }

  it("verifies, de-duplicates on the id, and answers the status that a path asks for", async () => {
    const receiver = fakeReceiver({ secret });
    const forged = signed("/hook", "c", `whsec_${btoa("another secret, of the same size")}`);
    const statuses = [];
    for (const request of [signed("/hook", "a"), signed("/hook", "a"), signed("/hook/status/503", "b"), forged]) {
      statuses.push((await receiver.fetch(request)).status);
    }
    expect(statuses).toEqual([204, 204, 503, 401]);
    expect(receiver.requests.map((request) => request.id)).toEqual(["a", "a", "b"]);
    expect(receiver.events).toMatchObject([{ id: "a", body: { type: "notification.due" } }]);
  });
});
