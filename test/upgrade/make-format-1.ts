// Makes fixtures/format-1.json. It is run as a test inside a copy of that release, by
// `npm run check:release -- --write`, and so uses that release's source and test support.

import { expect, test } from "vitest";
import { createWorld, DAY, email, HOUR, hook, MINUTE, SECRET, slack, status, T0 } from "../support/world.ts";

test("leave a database in every state, and then deliver it", async ({ task }) => {
  const world = await createWorld({ settings: { TICK_BUDGET_MS: 8000 } });
  const accepted = [];
  const accept = async (request, proceed) => {
    const { url, method, headers } = request;
    accepted.push({
      url,
      method,
      headers: Object.fromEntries(headers),
      body: await request.clone().text(),
      at: Date.now(),
    });
    return proceed();
  };
  const named = (name, count, row) =>
    world.insertMany(count, (index) => ({ id: `${name}-${index}`, title: `${name} ${index}`, ...row(index) }));

  await named("slot", 30, (index) => ({ channels: [slack("C1")], next_fire_at: T0 - 30 + index }));
  await named("held-host", 12, () => ({ channels: [hook("in", "down.example.com")] }));
  await named("held-secret", 3, () => ({ channels: [{ ...hook("secret"), secret: "LATE" }] }));
  await named("two-lanes", 2, () => ({
    channels: [hook("in", "down.example.com"), { ...hook("secret"), secret: "LATE" }],
  }));
  await named("throttled", 2, () => ({ channels: [hook("busy", "busy.example.com"), hook()] }));
  await named("retry", 1, () => ({ channels: [hook("missing")] }));
  await named("dead", 1, () => ({ channels: [hook("gone"), hook()] }));
  await named("window", 2, () => ({ send_window: "12:00-13:00" }));
  await named("paused", 1, () => ({ paused: 1 }));
  await named("future", 1, () => ({ next_fire_at: T0 + HOUR }));
  const series = { recurrence: "every 1m", ends_at: T0 + MINUTE, on_partial: "retry" };
  await named("leftover", 1, () => ({
    ...series,
    channels: [hook(), hook("in", "down.example.com"), hook("missing")],
  }));
  await named("doubt-batch", 3, (index) => ({ channels: [email(`${index}@example.com`)], next_fire_at: T0 + MINUTE }));
  await named("doubt-post", 1, () => ({ channels: [slack("C2")], next_fire_at: T0 + MINUTE }));
  await named("claimed", 2, () => ({ channels: [hook("fatal", "last.example.com")], next_fire_at: T0 + 2 * MINUTE }));

  const refusals = { "down.example": 503, "/missing": 404, "/gone": 410, "/busy": 429 };
  world.onFetch = async (request, proceed, invocation) => {
    const refusal = Object.entries(refusals).find(([part]) => request.url.includes(part));
    if (refusal) return status(refusal[1], refusal[1] === 429 ? { "retry-after": "1800" } : {});
    const text = await request.clone().text();
    if (request.url.includes("conversations.") || (text.includes("doubt") && Date.now() >= T0 + 2 * MINUTE))
      return status(500);
    const response = await accept(request, proceed);
    if (text.includes("doubt")) throw new Error("Network connection lost.");
    if (request.url.endsWith("fatal")) invocation.kill();
    return response;
  };
  await world.ticks(3);

  const tables = {};
  const names =
    "SELECT name FROM sqlite_master WHERE type = 'table' AND (name GLOB 'duebell_*' OR name = 'notifications')";
  for (const { name } of await world.sql(names)) {
    tables[name] = (await world.sql(`SELECT * FROM ${name}`)).map(({ rank, ...columns }) => columns);
  }

  world.onFetch = (_, proceed) => proceed();
  world.env.WEBHOOK_SECRET_LATE = SECRET;
  await world.sql("UPDATE notifications SET paused = 0");
  await world.sql("UPDATE notifications SET next_fire_at = ? WHERE next_fire_at IS NULL", T0);
  for (let at = T0 + 5 * MINUTE; at < T0 + DAY / 4; at += 5 * MINUTE) await world.tick(at);
  expect(await world.rows()).toEqual([]);
  const delivered = await world.sql("SELECT delivery_key FROM delivery_log WHERE outcome = 'delivered' ORDER BY 1");
  task.meta.fixture = { tables, accepted, deliveryKeys: delivered.map(({ delivery_key }) => delivery_key) };
});
