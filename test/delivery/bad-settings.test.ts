import { expect, test } from "vitest";
import { listeningWorld } from "../support/feedback.ts";
import { createWorld, DAY, email, hook, slack, T0 } from "../support/world.ts";

const ROWS = {
  webhook: { channels: [hook()] },
  slack: { channels: [slack()] },
  incoming: { channels: [{ type: "slack", webhook: "OPS" }] },
  email: { channels: [email()] },
  newsletter: { channels: [email()], topic: "news", body: "{{unsubscribe_url}}" },
};

test.each([
  ["PUBLIC_URL", "queue.example.com", ["newsletter"]],
  ["RESEND_BASE_URL", "resend.com", ["email", "newsletter"]],
  ["RESEND_REQUESTS_PER_SECOND", "2/s", ["email", "newsletter"]],
  ["SLACK_API_URL", "slack.com", ["slack"]],
  ["SLACK_MESSAGES_PER_MINUTE", "0", ["slack"]],
  ["WEBHOOK_ALLOWED_HOSTS", "https://hooks.example.com", ["webhook"]],
  ["OUTCOME_WEBHOOK_URL", "app.example.com", []],
  ["HEARTBEAT_URL", "hc-ping.com/1", []],
  ["ALERT_CHANNELS", "C0123", []],
  ["BACKOFF", "1m,soon", []],
  ["MAX_WAIT", "24", []],
  ["MAX_WAIT", "5s", []],
  ["MAX_CONSUMERS", "251", []],
  ["RETENTION_DAYS", "-1", []],
  ["DEAD_LETTER_RETENTION_DAYS", "a week", []],
])("%s = %s is named, and keeps %j waiting until it is mended", async (name, value, waiting) => {
  const world = await listeningWorld({ settings: { SLACK_WEBHOOK_OPS: "https://hooks.slack.com/services/T/B/x" } });
  const mended = name === "OUTCOME_WEBHOOK_URL" ? hook().url : world.env[name];
  world.env[name] = value;
  await world.insert(...Object.entries(ROWS).map(([id, row]) => ({ id, ...row })));
  await world.ticks(3);
  const left = await world.sql("SELECT id FROM notifications WHERE tag IS NULL AND error_count = 0 ORDER BY id");
  expect([left.map(({ id }) => id), await world.deadLetters()]).toEqual([waiting, []]);
  expect(world.events("setting.invalid")[0]).toMatchObject({ name, level: "error" });
  const { checks } = await (await world.request("/v1/diagnosis")).json();
  expect(checks).toContainEqual({ name: "settings", result: "failed", detail: expect.stringContaining(name) });
  expect(await (await world.request("/health")).json()).toMatchObject({ status: "degraded" });

  world.env[name] = mended;
  await world.ticks(2);
  expect(await world.rows()).toEqual([]);
  expect([world.resend.emails.length, world.slack.messages.length]).toEqual([2, 2]);
});

test("nothing is given up or pruned by a setting that cannot be read", async () => {
  const settings = { BACKOFF: "soon", MAX_WAIT: "long", RETENTION_DAYS: "a year", DEAD_LETTER_RETENTION_DAYS: "1y" };
  const world = await createWorld({ settings });
  await world.insert(
    { channels: [hook("status/404")] },
    { channels: [{ ...hook(), secret: "NONE" }] },
    { channels: [hook("status/410")] },
  );
  for (const days of [0, 1, 2, 3, 4, 60]) await world.tick(T0 + days * DAY);
  expect([(await world.rows()).length, await world.deadLetters()]).toMatchObject([3, [{ error_code: "http_410" }]]);
  expect((await world.deliveryLog())[0].attempted_at).toBe(T0);
});
