// The Worker under the settings that `duebell dev` gives it, with real credentials among the user's own.

import { expect, test } from "vitest";
import { chooseSettings, readReal } from "../../cli/dev/settings.ts";
import { createWorld, email, hook, SECRET, slack } from "../support/world.ts";

const ADDRESSES = { inboxUrl: "http://127.0.0.1:8025", workerUrl: "http://127.0.0.1:8787" };
const OWN = {
  RESEND_API_KEY: "re_test",
  SLACK_BOT_TOKEN: "xoxb-test",
  SLACK_BOT_TOKEN_ACME: "xoxb-acme",
  SLACK_WEBHOOK_OPS: "https://hooks.slack.com/services/T/B/x",
  WEBHOOK_SECRET: SECRET,
  WEBHOOK_ALLOWED_HOSTS: "hooks.example.com",
  OUTCOME_WEBHOOK_URL: "https://hooks.example.com/outcomes",
  HEARTBEAT_URL: "https://ping.example.com/1",
};
const PRODUCTION = { ALERT_CHANNELS: [email("oncall@example.com"), slack("CONCALL")] };

async function hostsReached(real) {
  const sms = { type: "sms", address: ({ to }) => to, send: async () => void (await fetch("https://sms.example.com")) };
  const resolveSecret = ({ name }) => (name === "STORED" ? OWN.SLACK_WEBHOOK_OPS : undefined);
  const { vars } = chooseSettings(OWN, real, ADDRESSES, PRODUCTION);
  const world = await createWorld({
    settings: { ...PRODUCTION, ...vars },
    options: { channels: [sms], resolveSecret },
  });
  const bodies = [];
  world.onFetch = async (request) => {
    bodies.push(await request.text());
    return Response.json({ ok: true, id: "1", ts: "1.1" });
  };
  const unset =
    real.length > 0
      ? []
      : [
          { ...hook("b"), secret: "UNSET", authorization: "UNSET" },
          { type: "slack", webhook: "UNSET" },
        ];
  const named = [
    { ...slack("C2"), token: "ACME" },
    { type: "slack", webhook: "OPS" },
    { type: "slack", webhook: "STORED" },
  ];
  await world.insert({ channels: [email(), slack(), hook(), { type: "sms", to: "1" }, ...named, ...unset] });
  await world.tick();
  await world.insert({ id: "dead", channels: [email("not an address")] });
  await world.ticks(3);
  expect(await world.rows()).toMatchObject([{ id: "dead" }]);
  expect(world.fetches.filter(({ url }) => url.endsWith("/webhook/alerts"))).toHaveLength(1);
  expect(bodies.join()).not.toMatch(/oncall/i);
  return [...new Set(world.fetches.map(({ url }) => new URL(url).hostname))]
    .filter((host) => host !== "127.0.0.1")
    .sort();
}

test.each([
  [[], []],
  [["email"], ["api.resend.com"]],
  [["slack"], ["hooks.slack.com", "slack.com"]],
  [["webhook"], ["hooks.example.com"]],
  [["sms"], ["sms.example.com"]],
])("with --real %j, requests leave for %j alone", async (real, hosts) => {
  expect(await hostsReached(real)).toEqual(hosts);
});

test("--real is read as people type it", () => {
  expect(readReal(["E-mail, slack", "webhooks", "SMS"])).toEqual(["email", "slack", "webhook", "SMS"]);
  expect(() => readReal([""])).toThrow("takes a channel");
});
