import { expect, test } from "vitest";
import { createWorld, email } from "../support/world.ts";

test("held_destinations follows the lanes, refuses other writes, and releases a hold when its row is deleted", async () => {
  const world = await createWorld({ settings: { RESEND_API_KEY: undefined } });
  await world.insert({ channels: [email()] });
  await world.tick();
  world.env.RESEND_API_KEY = "re_wrong";
  await world.tick();
  expect(await world.holds()).toMatchObject([{ lane: "email", error_code: "invalid_credential" }]);

  for (const statement of [
    "INSERT INTO held_destinations VALUES ('slack', 'x', 1, 0)",
    "UPDATE held_destinations SET not_before = 5",
  ]) {
    await expect(world.sql(statement)).rejects.toThrow("only the queue writes here");
  }
  await world.sql("DELETE FROM held_destinations");
  expect(await world.sql("SELECT lane FROM duebell_lanes WHERE held_since IS NOT NULL")).toEqual([]);
});

test("no view has a trigger, which would keep an export from being imported", async () => {
  const world = await createWorld();
  expect(await world.sql("SELECT name FROM sqlite_master WHERE type = 'trigger' AND sql LIKE '%INSTEAD OF%'")).toEqual(
    [],
  );
});
