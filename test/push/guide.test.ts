import { expect, test } from "vitest";
import extending from "../../docs/extending.md?raw";
import guide from "../../docs/guides/push.md?raw";
import example from "../../examples/push/worker.ts?raw";
import sms from "../../examples/sms/channel.ts?raw";

const blocks = (page) => [...page.matchAll(/```ts\n(.+?)```/gs)].map(([, code]) => code);

test("the Worker in the guide to Web Push is the tested example", () => {
  expect(blocks(guide).join("\n")).toBe(example);
});

test("the channel for Twilio in the manual is the tested example", () => {
  expect(sms).toContain(blocks(extending).find((code) => code.includes("export const sms")));
});
