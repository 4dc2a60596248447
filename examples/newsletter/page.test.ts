import { env } from "cloudflare:workers";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import { sendNewsletter } from "./newsletter.ts";
import worker from "./page.ts";

test("the page's two forms unsubscribe a reader and undo that", async () => {
  const queue = await createTestQueue(worker, env);
  async function sendIssue(issue) {
    await queue.run((env) => sendNewsletter(worker.client(env), issue, [{ id: "ada", email: "ada@example.com" }]));
    await queue.advance("1m");
  }
  await sendIssue(1);
  const [link] = /https:\S+/.exec(queue.emails[0].text);
  const open = async (init) => (await queue.fetch(link, { ...init, headers: { "accept-language": "de-DE" } })).text();
  function submit(page) {
    const fields = Array.from(page.matchAll(/name="(\w+)" value="(\w+)"/g), ([, name, value]) => [name, value]);
    return open({ method: /<form method="(\w+)">/.exec(page)[1], body: new URLSearchParams(fields) });
  }

  const asking = await open();
  expect(asking).toContain("unseren Newsletter abbestellen?");
  const done = await submit(asking);
  expect(done).toContain("abbestellt");
  await sendIssue(2);
  expect(await submit(done)).toBe(asking);
  await sendIssue(3);

  expect(queue.emails.map(({ subject }) => subject)).toEqual(["Our news, issue 1", "Our news, issue 3"]);
  expect(await (await queue.fetch(link)).text()).toContain("Unsubscribe?");
});
