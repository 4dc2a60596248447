import { Hono } from "hono";
import { describe, expect, test } from "vitest";
import { createWorker } from "../../src/package.ts";
import { withoutDevVars } from "../../src/testing/dev-vars.ts";
import { createApp, MAIL } from "./app.ts";

const echo = () => new Hono().all("*", async (c) => c.text(`app ${c.req.method} ${c.req.path} ${await c.req.text()}`));
const bearer = (queue) => ({ authorization: `Bearer ${queue.env.API_TOKEN}` });

describe("requests", () => {
  test.each([
    [
      "/_duebell/",
      ["/_duebell/health", "/_duebell/v1/notifications/1"],
      ["/health", "/console", "/v1/notifications", "/_duebellx/health"],
    ],
    [
      "",
      ["/health/", "/console/sign-in", "/openapi.json", "/unsubscribe/x"],
      ["/", "/v1/users", "/console/mine", "/unsubscribe", "/openapi-json"],
    ],
  ])("below %j, only duebell's own routes are taken", async (basePath, ours, theirs) => {
    const { queue } = await createApp(echo(), { options: { basePath } });
    for (const path of ours) expect((await queue.fetch(path)).headers.get("served-by")).toBe("duebell");
    for (const path of theirs)
      expect(await (await queue.fetch(path, { method: "POST", body: "b" })).text()).toBe(`app POST ${path} b`);
  });

  test("the API's paths have the base path", async () => {
    const { queue } = await createApp(echo());
    const created = await queue.fetch("/_duebell/v1/notifications", {
      method: "POST",
      headers: bearer(queue),
      body: JSON.stringify(MAIL),
    });
    expect(created.headers.get("location")).toBe("/_duebell/v1/notifications/1");
    const { paths } = await (await queue.fetch("/_duebell/openapi.json", { headers: bearer(queue) })).json();
    expect(Object.keys(paths).filter((path) => !path.startsWith("/_duebell/"))).toEqual([]);
  });

  test("so have the console's cookie, redirects and links, and users' text is left as it is", async () => {
    const { duebell, queue } = await createApp(echo());
    await duebell.client(queue.env).schedule({ ...MAIL, title: 'a="/console', next_fire_at: 4e12 });
    const signIn = (await queue.fetch("/_duebell/console/notification?id=1")).headers.get("location");
    const body = new URLSearchParams({ token: queue.env.API_TOKEN });
    const { headers } = await queue.fetch(signIn, { method: "POST", body, headers: { origin: queue.env.PUBLIC_URL } });
    expect(headers.get("set-cookie")).toContain("Path=/_duebell/console;");
    expect(headers.get("location")).toBe("/_duebell/console/notification?id=1");

    const cookie = headers.get("set-cookie").split(";")[0];
    const page = await (await queue.fetch(headers.get("location"), { headers: { cookie } })).text();
    expect(page).toContain("a=&quot;/console");
    const links = [...page.matchAll(/(?:href|src|action)="(\/[^"]*)"/g)].map(([, link]) => link);
    expect(links.length).toBeGreaterThan(5);
    for (const link of links)
      expect((await queue.fetch(link, { headers: { cookie } })).headers.get("served-by")).toBe("duebell");
  });

  test.each([
    ["https://a.example", "/_duebell", "/_duebell"],
    ["https://a.example/_duebell/", "/_duebell", "/_duebell"],
    ["https://a.example/app", "/_duebell", "/app/_duebell"],
    ["https://a.example/app", "", "/app"],
  ])("with PUBLIC_URL %s and the base path %j, unsubscribing and bounces work", async (PUBLIC_URL, basePath, path) => {
    const { duebell, queue } = await createApp(echo(), { options: { basePath }, settings: { PUBLIC_URL } });
    await duebell.client(queue.env).schedule({ ...MAIL, topic: "news", body: "{{unsubscribe_url}}" });
    await queue.advance("1m");
    expect(queue.emails[0].text).toMatch(new RegExp(`^https://a.example${path}/unsubscribe/[^/]+$`));
    await queue.unsubscribe("ada@example.com");
    await queue.bounce("ada@example.com");
    const reasons = await queue.env.DB.prepare("SELECT reason FROM duebell_suppressions ORDER BY 1").raw();
    expect(reasons.flat()).toEqual(["bounced", "unsubscribed"]);
  });
});

test.each([
  ["* * * * *", false, 1, []],
  ["*/1 * * * *", false, 1, []],
  ["* * * * *", true, 1, ["* * * * *"]],
  ["0 3 * * *", false, 0, ["0 3 * * *"]],
])("the cron %s, with everyMinute %s, sends %i and gives the app %j", async (cron, everyMinute, sent, seen) => {
  const app = {
    crons: [],
    scheduled(controller) {
      this.crons.push(controller.cron);
      throw new Error("the app's own");
    },
  };
  const { duebell, worker, queue } = await createApp(app, { everyMinute });
  await duebell.client(queue.env).schedule(MAIL);
  const thrown = await queue.run((env, ctx) =>
    worker.scheduled({ cron, scheduledTime: queue.now }, env, ctx).catch(String),
  );
  expect([queue.emails.length, app.crons, thrown]).toEqual([
    sent,
    seen,
    seen.length > 0 ? "Error: the app's own" : undefined,
  ]);
});

test("a queue's messages go to whoever they are for, and neither side can settle the other's", async () => {
  const batches = [];
  const { duebell, worker, queue } = await createApp({
    queue(batch) {
      batches.push(batch);
      batch.retryAll();
    },
  });
  const message = (body) => {
    const one = { body, ack: () => (one.end ??= "ack"), retry: () => (one.end ??= "retry") };
    return one;
  };
  await duebell.client(queue.env).schedule(MAIL);
  const own = { messages: [message({ asked_at: 1 }), message(null)], retryAll() {} };
  await queue.run((env, ctx) => worker.queue(own, env, ctx));
  expect([batches[0] === own, queue.emails]).toEqual([true, []]);

  const messages = [message({ duebell: "drain" }), message("theirs")];
  await queue.run((env, ctx) => worker.queue({ queue: "q", messages }, env, ctx));
  expect(batches[1].messages).toEqual([messages[1]]);
  expect([queue.emails.length, ...messages.map(({ end }) => end)]).toEqual([1, "ack", "retry"]);
});

test("other handlers and methods stay, whether on the object or its class", () => {
  class App {
    #answer = "mail";
    add = (a, b) => a + b;
    email() {
      return this.#answer;
    }
  }
  const wrapped = createWorker().wrap(new App());
  expect([wrapped.email(), wrapped.add(1, 2)]).toEqual(["mail", 3]);
  expect(() => createWorker().wrap(App)).toThrow("app: must be an object");
});

test("a test queue drops duebell's settings that came from .dev.vars, and no other", () => {
  const env = { PUBLIC_URL: "http://localhost:5173", API_TOKEN: "mine", BACKOFF: "1m", JWT_KEY: "k" };
  const file = 'PUBLIC_URL="http://localhost:5173" # local\r\nexport API_TOKEN = mine\n# BACKOFF=1m\nJWT_KEY=k';
  expect(withoutDevVars(env, file)).toEqual({ BACKOFF: "1m", JWT_KEY: "k" });
});
