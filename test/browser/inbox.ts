// Drives the local inbox in a real Chromium: npm run test:browser. With a folder as its argument, it saves screenshots.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { freePort } from "../../cli/dev/free-port.ts";
import { LOOPBACK, serveInbox } from "../../cli/inbox/server.ts";
import { receiptEmail } from "../../examples/demo/receipt.ts";
import { launchChromium } from "./chromium.ts";

const [folder] = process.argv.slice(2);
const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
let browser;
let origin;

before(async () => {
  browser = await launchChromium();
  const port = await freePort(0);
  origin = `http://${LOOPBACK}:${port}`;
  await serveInbox({ resendKey: "re_test", webhookSecret: SECRET, resendWebhookSecret: SECRET }, () => origin, port);
});
after(() => browser?.close());

async function post(path, body) {
  const headers = { authorization: "Bearer re_test", "content-type": "application/json", "user-agent": "test" };
  const answer = await fetch(origin + path, { method: "POST", headers, body: JSON.stringify(body) });
  assert.equal(answer.status, 200, await answer.text());
}

const mail = (subject, fields) => ({
  from: "bell@example.com",
  to: "you@example.com",
  subject,
  text: "Hello",
  ...fields,
});

test("shows an e-mail whole, with its inline image and a link that opens, and stays still as others arrive", async () => {
  const { type: _, html, ...receipt } = receiptEmail("you@example.com");
  const long = `<p style="height: 900px"><a href="${origin}/inbox.css">Open me</a></p><script>document.title = "ran"</script>`;
  await post("/resend/emails", mail("Your receipt", { ...receipt, html: html.replace("</div>", `${long}</div>`) }));
  const button = (text, style) => ({ type: "button", text: { type: "plain_text", text }, style });
  const blocks = [
    { type: "section", text: { type: "mrkdwn", text: "*Ada* asks for <https://example.com|a day off>" } },
    { type: "actions", elements: [button("Approve", "primary"), button("Deny", "danger")] },
  ];
  await post("/slack/api/chat.postMessage", { channel: "C0123", text: "A request", blocks });

  const page = await browser.newPage({ viewport: { width: 1400, height: 700 } });
  await page.goto(origin);
  const frame = page.frameLocator("iframe");
  assert.equal(await frame.getByAltText("Logo").evaluate((image) => image.naturalWidth), 32);
  const shown = await frame
    .locator("html")
    .evaluate((root) => [root.scrollHeight - innerHeight, innerWidth >= 600, document.title]);
  assert.deepEqual(shown, [0, true, ""]);
  const [opened] = await Promise.all([page.context().waitForEvent("page"), frame.getByText("Open me").click()]);
  await opened.waitForURL("**/inbox.css");
  await opened.close();

  await page.mouse.wheel(0, 300);
  await page.waitForFunction(() => scrollY >= 300);
  const place = () => page.locator("iframe").boundingBox();
  const before = await place();
  await post(
    "/resend/emails/batch",
    Array.from({ length: 55 }, (_, index) => mail(`Later ${index}`)),
  );
  await page.getByRole("button", { name: "Show 50 new" }).waitFor();
  assert.deepEqual(await place(), before);
  if (folder) await page.screenshot({ path: join(folder, "inbox-light.png"), fullPage: true });

  await page.getByRole("button", { name: "Show 50 new" }).click();
  await page.getByRole("link", { name: "Show earlier ones (6)" }).click();
  await page.getByRole("heading", { name: "Your receipt" }).waitFor();

  await page.setViewportSize({ width: 375, height: 740 });
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
  await page.getByRole("heading", { name: "Your receipt" }).scrollIntoViewIfNeeded();
  if (folder) await page.screenshot({ path: join(folder, "inbox-phone.png") });
});

test("shows all of an e-mail that has no doctype", async () => {
  await post("/resend/emails", mail("Bare", { html: '<p style="height: 500px">Hello</p>' }));
  const page = await browser.newPage();
  await page.goto(origin);
  await page.waitForFunction(() => document.querySelector("iframe").clientHeight > 500);
  assert.ok((await page.locator("iframe").first().boundingBox()).height < 600);
});
