// Drives the console in a real Chromium, against the real Worker: npm run test:browser

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { launchChromium } from "./chromium.ts";
import { deploy } from "./deployment.ts";
import { fillWithSamples, insert } from "./sample-data.ts";

const MARKUP = `"><img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`;
const ODD_ID = `../${MARKUP}?#&${"w".repeat(150)}`;

let browser;
let deployment;

before(async () => {
  browser = await launchChromium();
  deployment = await deploy({ settings: { KEEP_SENT_DAYS: "7" } });
  const channels = [
    { type: "webhook", url: `https://hooks.example.com/${"w".repeat(300)}/status/410` },
    { type: MARKUP },
  ];
  await insert(deployment, { id: ODD_ID, title: MARKUP, body: MARKUP, tag: MARKUP, user_id: MARKUP, channels });
  await fillWithSamples(deployment);
});

after(() => Promise.all([browser?.close(), deployment?.stop()]));

/** A test in a browser profile of its own. It also fails on a CSP violation, a script error or an outside request. */
function browse(name, options, steps) {
  test(name, async () => {
    const page = await browser.newPage({ baseURL: deployment.origin, ...options });
    const problems = [];
    page.setDefaultTimeout(15_000);
    page.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && problems.push(message.text()));
    page.on("pageerror", (error) => problems.push(error.message));
    await page.route(
      (url) => url.origin !== deployment.origin,
      (route) => {
        problems.push(route.request().url());
        return route.abort();
      },
    );
    try {
      await steps(page);
      assert.deepEqual(problems, []);
    } finally {
      await page.close();
    }
  });
}

async function signIn(page) {
  await page.goto("/console");
  await page.getByLabel("API token").fill(deployment.token);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.waitForURL("**/console");
}

const heading = (page, name) => page.getByRole("heading", { name, exact: true }).waitFor();

async function tabTo(page, target) {
  await page.waitForLoadState();
  for (let presses = 0; presses < 60; presses++) {
    await page.keyboard.press("Tab");
    if (!(await target.evaluate((element) => element === document.activeElement))) continue;
    assert.equal(await target.evaluate((element) => getComputedStyle(element).outlineStyle), "solid");
    return;
  }
  assert.fail(`Tab never reached ${target}`);
}

function everyPage() {
  const odd = new URLSearchParams({ id: ODD_ID });
  const paths = ["", "?range=24h", "?range=7d", "/dead-letters", `/dead-letters/discard?${odd}`, "/search", "/nowhere"];
  const timelines = [odd, "id=booking-41", "id=booking-42", "id=invoice-1047"].map((query) => `/notification?${query}`);
  const forms = ["edit", "edit?as=json&", "resume"].map(
    (name) => `/notification/${name}${name.includes("?") ? "" : "?"}${odd}`,
  );
  return [
    ...paths,
    ...timelines,
    ...forms,
    "/notification?id=standup",
    "/notification/move?id=standup&occurrence=2090-01-02T09:30",
    "/suppressions",
    "/actions",
    "/search?q=exports",
    "/search?q=ada@example.com",
    `/search?${new URLSearchParams({ q: MARKUP })}`,
  ].map((path) => `/console${path}`);
}

browse("signs in and out, over plain HTTP on loopback", {}, async (page) => {
  await page.goto("/console/dead-letters");
  await page.getByLabel("API token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByRole("alert").waitFor();
  await page.getByLabel("API token").fill(deployment.token);
  await page.keyboard.press("Enter");
  await heading(page, "Dead letters");
  assert.equal(await page.evaluate(() => document.cookie), "");

  await page.getByRole("button", { name: "Sign out" }).click();
  await heading(page, "Sign in");
  assert.deepEqual(await page.context().cookies(), []);
});

browse("shows users' markup as text", {}, async (page) => {
  await signIn(page);
  for (const path of everyPage()) {
    await page.goto(path);
    assert.equal(await page.locator("script, img[onerror]").count(), 0, path);
  }
  assert.equal(await page.getByRole("searchbox").inputValue(), MARKUP);
  await page.getByRole("link", { name: MARKUP }).first().click();
  await heading(page, MARKUP);
  assert.equal(new URL(page.url()).searchParams.get("id"), ODD_ID);
});

for (const width of [320, 768]) {
  browse(`never scrolls sideways at ${width} pixels`, { viewport: { width, height: 700 } }, async (page) => {
    await signIn(page);
    for (const path of everyPage()) {
      await page.goto(path);
      for (const summary of await page.locator("summary").all()) await summary.click();
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, path);
    }
  });
}

browse("follows the system's light or dark scheme", {}, async (page) => {
  await signIn(page);
  const redOfBackground = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    return Number(/\d+/.exec(await page.evaluate(() => getComputedStyle(document.body).backgroundColor)));
  };
  assert.ok((await redOfBackground("light")) > 200);
  assert.ok((await redOfBackground("dark")) < 50);
});

browse("finds a dead letter, previews and replays it, by keyboard alone", {}, async (page) => {
  deployment.hostsDown.add("shop.example.com");
  const channels = ["shop", "audit"].map((host) => ({ type: "webhook", url: `https://${host}.example.com/hooks` }));
  await insert(deployment, { id: "order-7", title: "Order shipped", channels });
  await deployment.tick();
  deployment.hostsDown.delete("shop.example.com");
  const isDead = async () => (await deployment.sql("SELECT 1 FROM dead_letters WHERE id = 'order-7'")).length === 1;
  const choose = async (target, then) => {
    await tabTo(page, target);
    await page.keyboard.press("Enter");
    await heading(page, then);
  };

  await page.goto("/console");
  await page.locator("#token:focus").waitFor();
  await page.keyboard.type(`${deployment.token}\n`);
  await heading(page, "Activity");
  await tabTo(page, page.getByRole("link", { name: "Skip to content" }));
  await tabTo(page, page.getByRole("searchbox"));
  await page.keyboard.type("order-7\n");
  await heading(page, "Dead letter");
  await choose(page.getByRole("link", { name: "Replay order-7" }), "Replay 1 dead letter?");
  assert.ok(await isDead());
  await choose(page.getByRole("button", { name: "Replay 1 dead letter" }), "Due");

  await deployment.tick();
  await page.reload();
  await heading(page, "Delivered");
  const sent = deployment.receiver.requests.filter(({ body }) => body.data.id === "order-7");
  assert.deepEqual(sent.map(({ url }) => url).sort(), channels.map(({ url }) => url).sort());
});

browse("discards a group after its preview, and releases a hold", {}, async (page) => {
  await signIn(page);
  await page.getByRole("button", { name: "Release hold on webhook:billing.example.com" }).click();
  await page.getByText("No lane is held").waitFor();

  await page.getByRole("link", { name: "Dead letters" }).click();
  await page.getByRole("link", { name: /Discard all \d+: http_410.*old.example.com/ }).click();
  await page.getByRole("button", { name: /Discard \d+ dead letters/ }).click();
  await page.getByRole("status").waitFor();
  const left = await deployment.sql("SELECT lane FROM duebell_status WHERE state = 'dead' AND error_code = 'http_410'");
  assert.deepEqual(left, [{ lane: "webhook:hooks.example.com" }]);
});

/** Follows a link to a preview, double-clicks its button, and waits for what the next page says. */
async function act(page, link, button, notice) {
  await page.getByRole("link", { name: link }).click();
  await page.getByRole("button", { name: button, exact: true }).dblclick();
  await page.getByRole("status").filter({ hasText: notice }).waitFor();
}

const mailsTo = (address) => deployment.resend.emails.filter(({ to }) => [to].flat().includes(address));

async function untilMailed(address, count) {
  for (let waits = 0; waits < 100 && mailsTo(address).length < count; waits++) await setTimeout(100);
  assert.equal(mailsTo(address).length, count);
}

browse("pauses, resumes, sends now and sends a copy again", {}, async (page) => {
  const channels = [{ type: "email", to: "later@example.com" }];
  await insert(deployment, { id: "later", title: "Later", channels, next_fire_at: Date.now() + 86_400_000 });
  await signIn(page);
  await page.goto("/console/notification?id=later");
  await act(page, "Pause…", "Pause", "Paused.");
  await heading(page, "Paused");
  await act(page, "Resume…", "Resume", "Resumed.");
  await act(page, "Send now…", "Send now", "It is due now.");
  await untilMailed("later@example.com", 1);

  const again = page.getByRole("link", { name: "Send again" });
  for (let reloads = 0; reloads < 50 && !(await again.count()); reloads++) await page.reload();
  await act(page, "Send again", "Send again", "It is being sent again.");
  await untilMailed("later@example.com", 2);
});

browse("mends an address, after the client has refused a wrong one, and replays", {}, async (page) => {
  await insert(deployment, { id: "typo", title: "Typo", channels: [{ type: "email", to: "typo@example,com" }] });
  await deployment.tick();
  await signIn(page);
  await page.goto("/console/notification?id=typo");
  await page.getByRole("link", { name: "Edit…" }).click();
  await page.getByLabel("To", { exact: true }).fill("typo@example");
  await page.getByRole("button", { name: "Save and replay" }).click();
  await page.getByRole("alert").filter({ hasText: "must end in a whole domain" }).waitFor();
  await page.getByLabel("To", { exact: true }).fill("typo@example.com");
  await page.getByRole("button", { name: "Save and replay" }).dblclick();
  await page.getByRole("status").filter({ hasText: "Saved and replayed." }).waitFor();
  await deployment.tick();
  await untilMailed("typo@example.com", 1);
});

browse("moves a time, refuses to cancel a row that has changed, and then cancels it", {}, async (page) => {
  await signIn(page);
  await page.goto("/console/notification/edit?id=standup");
  await page.getByLabel("Due at, in Europe/Paris").fill("2090-01-02 08:50");
  await page.getByRole("button", { name: "Save" }).click();
  await page.getByText("2090-01-02 07:50:00 UTC").first().waitFor();

  await page.getByRole("link", { name: "Cancel…" }).click();
  await page.getByRole("button", { name: "Cancel the notification" }).waitFor();
  await deployment.sql("UPDATE notifications SET title = 'Stand-up' WHERE id = 'standup'");
  await page.getByRole("button", { name: "Cancel the notification" }).click();
  await page.getByRole("status").filter({ hasText: "Nothing was done" }).waitFor();
  await act(page, "Cancel…", "Cancel the notification", "Cancelled.");
  assert.deepEqual(await deployment.sql("SELECT 1 FROM notifications WHERE id = 'standup'"), []);
});

browse("finds, pauses and resumes a tenant, and lifts a suppression", {}, async (page) => {
  const channels = [{ type: "email", to: "owner@example.com" }];
  await insert(deployment, { title: "Renewal", tenant: "initech", channels, next_fire_at: Date.now() + 86_400_000 });
  const paused = () => deployment.sql("SELECT tenant FROM duebell_status WHERE state = 'paused'");
  await signIn(page);
  await page.getByRole("searchbox").fill("initech");
  await page.keyboard.press("Enter");
  await act(page, "Pause…", "Pause the tenant", "Paused.");
  assert.deepEqual(await paused(), [{ tenant: "initech" }]);
  await act(page, "Resume…", "Resume the tenant", "Resumed.");
  assert.deepEqual(await paused(), []);

  await page.goto("/console/suppressions?q=ada");
  await act(page, "Lift for ada@example.com", "Lift the suppression", "Lifted.");
});

const PHONE = { viewport: { width: 320, height: 640 }, hasTouch: true };

async function signInAs(page, role) {
  await page.context().addCookies([{ name: "role", value: role, url: deployment.origin }]);
}

browse(
  "an operator mends a dead letter on a phone, under a base path, although the login ends meanwhile",
  PHONE,
  async (page) => {
    const channels = [{ type: "email", to: "one@example.com, two@example.com" }];
    await insert(deployment, { id: "pair", title: "Pair", channels });
    await deployment.tick();
    await signInAs(page, "operator");
    await page.goto("/_duebell/console/notification?id=pair");
    await page.getByRole("link", { name: "Edit…" }).tap();
    await page.getByLabel("Cc", { exact: true }).fill("three@example.com");
    await page.context().clearCookies();
    await page.keyboard.press("Enter");
    await page.getByLabel("API token").fill(deployment.token);
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: "Send the form again" }).tap();
    await page.getByRole("status").filter({ hasText: "Saved and replayed." }).waitFor();
    await deployment.tick();
    await untilMailed("two@example.com", 1);
    assert.equal(mailsTo("two@example.com")[0].cc, "three@example.com");

    await page.getByRole("button", { name: "Sign out" }).tap();
    await heading(page, "Sign in");
    await signInAs(page, "operator");
    await page.goto("/_duebell/console/notification?id=trial-17");
    await act(page, "Pause…", "Pause", "Paused.");
    await page.getByText("by the-operator-on-call").waitFor();
  },
);

browse("a viewer sees every page on a phone, under a base path, and no button that writes", PHONE, async (page) => {
  await signInAs(page, "viewer");
  for (const path of everyPage().filter((one) => !one.endsWith("nowhere"))) {
    const response = await page.goto(`/_duebell${path}`);
    const isAction = /\/(discard|edit|resume|move)\?/.test(path);
    assert.equal(response.status(), isAction ? 403 : 200, path);
    assert.equal(await page.locator("form[method=post], a.button:has-text('…')").count(), 0, path);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 320, path);
  }
  await page.getByRole("link", { name: "Actions" }).tap();
  await page.getByText("by the-operator-on-call").first().waitFor();
});
