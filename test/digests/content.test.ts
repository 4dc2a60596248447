import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { createWorld, email, hook, slack } from "../support/world.ts";
import { item } from "./items.ts";

test("prepare is given the items and the destinations, and can lay a digest out for each channel", async () => {
  const asked = [];
  const prepare = (notification) => {
    asked.push(notification);
    return { html: "<p>Two</p>", blocks: [{ type: "divider" }] };
  };
  const world = await createWorld({ options: { prepare } });
  await world.insert(...["a", "b"].map((id) => item(id, { data: { id }, channels: [slack(), email()] })));
  await world.tick();
  expect(asked).toMatchObject([
    {
      title: "Title a (+1 more)",
      digest: "desk",
      channels: [slack(), email()],
      items: [{ id: "a", data: { id: "a" } }, { id: "b" }],
    },
  ]);
  expect([world.slack.messages[0].blocks, world.resend.emails[0].html]).toEqual([[{ type: "divider" }], "<p>Two</p>"]);
});

test.each([
  [{ recurrence: "every 5m" }, /recurrence: an item/],
  [{ channels: [{ ...email(), html: "<p>Hi</p>" }] }, /channels.*html/],
  [{ channels: [{ ...slack(), blocks: [{ type: "divider" }] }] }, /channels.*blocks/],
  [{ channels: [{ ...email(), attachments: [{ filename: "a.txt", text: "a" }] }] }, /channels.*attachments/],
  [{ digest: "" }, /digest:/],
])("an item with %j is refused by SQL, the client and an update", async (changes, message) => {
  const world = await createWorld();
  const client = createClient(world.db);
  await expect(world.insert(item("a", changes))).rejects.toThrow(message);
  await expect(client.schedule(item("a", changes))).rejects.toThrow(message);
  await client.schedule(item("a", { channels: [{ ...hook(), headers: { html: "fine" } }] }));
  await expect(client.update("a", changes)).rejects.toThrow(message);
});
