import { slack } from "../support/world.ts";

export const item = (id, more) => ({
  id,
  title: `Title ${id}`,
  body: `Body ${id}`,
  digest: "desk",
  channels: [slack()],
  ...more,
});
export const texts = (world) => world.slack.messages.map(({ text }) => text);
