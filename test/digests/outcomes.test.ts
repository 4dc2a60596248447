import { expect, test } from "vitest";
import { listeningWorld, report } from "../support/feedback.ts";
import { email, T0 } from "../support/world.ts";
import { item } from "./items.ts";

test("each item has an outcome event of its own, and the digest has none", async () => {
  const world = await listeningWorld();
  await world.insert(...["a", "b"].map((id) => item(id, { data: { id }, user_id: id })));
  await world.tick();
  expect(world.told.toSorted((a, b) => a.user_id.localeCompare(b.user_id))).toMatchObject(
    ["a", "b"].map((id) => ({
      type: "notification.delivered",
      notification_id: id,
      data: { id },
      destinations: [{ channel: "slack", outcome: "delivered", provider_id: world.slack.messages[0].ts }],
    })),
  );
});

test("a bounce of a digest is recorded and told for each item, once", async () => {
  const world = await listeningWorld();
  await world.insert(...["a", "b"].map((id) => item(id, { channels: [email()], tag: id, next_fire_at: T0 - 1 })));
  await world.tick();
  for (const _ of [1, 2]) await report(world, world.resend.emails[0], "bounced");
  await world.tick();
  const bounces = world.told.filter(({ type }) => type === "email.bounced").sort((a, b) => a.tag.localeCompare(b.tag));
  const occurrence_at = new Date(T0 - 1).toISOString();
  expect(bounces).toMatchObject(["a", "b"].map((id) => ({ notification_id: id, tag: id, occurrence_at })));
  expect(await world.sql("SELECT tag FROM delivery_log WHERE outcome = 'bounced' ORDER BY 1")).toEqual([
    { tag: null },
    { tag: "a" },
    { tag: "b" },
  ]);
});
