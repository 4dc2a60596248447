import { createExecutionContext, waitOnExecutionContext } from "cloudflare:test";
import { createEntrypoint, createWorker } from "duebell";
import { describe, expect, test } from "vitest";
import { fromJSONSchema } from "zod";
import { createApp } from "../../src/app.ts";
import { createWorld, DAY, email, HOUR, hook, slack, T0 } from "../support/world.ts";

const ALL = "/v1/notifications";
const iso = (time) => new Date(time).toISOString();
const note = (fields = {}) => ({ title: "Hello", channels: [hook()], next_fire_at: T0 + HOUR, ...fields });

async function createApi(setup) {
  const world = await createWorld(setup);
  async function call(method, path, json, init = {}) {
    const response = await world.request(path, { method, json, ...init });
    return { status: response.status, headers: response.headers, body: await response.json() };
  }
  return { world, call };
}

describe("notifications", () => {
  test("one is created, left alone, read, changed, replaced and deleted", async () => {
    const { call } = await createApi();
    const id = "a/b c%é";
    const created = await call("POST", ALL, note({ id, tag: "t" }));
    expect(created).toMatchObject({ status: 201, body: { id, created: true, next_fire_at: iso(T0 + HOUR) } });
    const one = created.headers.get("location");

    expect(await call("POST", ALL, note({ id, title: "Other" }))).toMatchObject({
      status: 200,
      body: { created: false },
    });
    expect(await call("GET", one)).toMatchObject({ status: 200, body: { id, title: "Hello" } });
    expect(await call("PATCH", one, { paused: true })).toMatchObject({ status: 200, body: { paused: true, tag: "t" } });
    expect(await call("PUT", one, note())).toMatchObject({ status: 200, body: { paused: false, tag: null } });
    expect(await call("DELETE", one)).toMatchObject({ status: 200, body: { deleted: 1 } });
    for (const [method, json] of [["GET"], ["PATCH", { paused: true }], ["DELETE"]]) {
      expect(await call(method, one, json)).toMatchObject({ status: 404 });
    }
    expect(await call("PUT", one, note())).toMatchObject({ status: 201, body: { created: true } });
  });

  test("a list is created, paged through and deleted by its tag", async () => {
    const { world, call } = await createApi();
    const list = ["a", "b", "c"].map((id) => note({ id, tag: id === "b" ? null : "x y" }));
    expect(await call("POST", ALL, list)).toMatchObject({ status: 201, body: Array(3).fill({ created: true }) });
    expect(await call("POST", ALL, list)).toMatchObject({ status: 200, body: Array(3).fill({ created: false }) });
    const first = await call("GET", `${ALL}?tag=x%20y&limit=1`);
    const second = await call("GET", `${ALL}?tag=x+y&limit=1&cursor=${first.body.next_cursor}`);
    expect([first.body, second.body]).toMatchObject([
      { notifications: [{ id: "a" }] },
      { notifications: [{ id: "c" }], next_cursor: null },
    ]);
    expect(await call("DELETE", `${ALL}?tag=x+y`)).toMatchObject({ body: { deleted: 2 } });
    expect(await world.rows()).toMatchObject([{ id: "b" }]);
  });

  test("a 64-bit number in data reaches its webhook digit for digit", async () => {
    const { world, call } = await createApi();
    const body = `\uFEFF{"title":"Hi","channels":${JSON.stringify([hook()])},"data":{"n":12345678901234567891}}`;
    await call("POST", ALL, undefined, { body });
    expect(world.receiver.requests[0].raw).toContain('{"n":12345678901234567891}');
  });
});

describe("a notification that is due", () => {
  const due = (fields) => note({ id: "a", next_fire_at: undefined, channels: [slack(), email(), hook()], ...fields });
  const sent = (world) => [world.slack.messages.length, world.resend.emails.length, world.receiver.requests.length];

  test("is sent straight away, and not again by a retried request or by the tick", async () => {
    const { world, call } = await createApi();
    await world.insert({ id: "somebody else's" });
    await call("POST", ALL, [due(), note()]);
    expect(sent(world)).toEqual([1, 1, 1]);
    await call("POST", ALL, due());
    await world.tick();
    expect(sent(world)).toEqual([1, 1, 2]);
  });

  test("is sent once though it is PUT again while its send is in flight", async () => {
    const { world, call } = await createApi();
    const put = () => call("PUT", `${ALL}/a`, due({ channels: [hook()], next_fire_at: T0 }));
    world.onFetch = async (_, proceed) => {
      world.onFetch = (_, next) => next();
      await put();
      return proceed();
    };
    await put();
    await world.ticks(2);
    expect([world.receiver.requests.length, await world.rows()]).toEqual([1, []]);
  });

  test("is sent straight away when a PATCH makes it so", async () => {
    const { world, call } = await createApi();
    await call("POST", ALL, due({ next_fire_at: T0 + DAY }));
    await call("PATCH", `${ALL}/a`, { next_fire_at: T0 });
    expect(sent(world)).toEqual([1, 1, 1]);
  });

  test.each([{ SCHEDULER_ENABLED: "false" }, { TICK_LIMIT: "many" }])(
    "is stored and waits, given %o",
    async (settings) => {
      const { world, call } = await createApi({ settings });
      expect(await call("POST", ALL, due())).toMatchObject({ status: 201 });
      expect([world.fetches, await world.rows()]).toMatchObject([[], [{ id: "a" }]]);
    },
  );
});

describe("refusals", () => {
  const text = (json) => JSON.stringify(json);
  test.each([
    ["POST", ALL, text(note({ colour: "red" })), 400, "colour: is not a field"],
    ["POST", ALL, text(note({ next_fire_at: 1798794000 })), 400, "next_fire_at: 1798794000 looks like seconds"],
    ["POST", ALL, text([note(), note({ title: 5 })]), 400, "[1].title: must be text"],
    ["POST", ALL, text([note(), null]), 400, "[1]: must be an object"],
    ["POST", ALL, text(Array(1001).fill(note())), 400, "at most 1000"],
    ["POST", ALL, text(note({ channels: [hook("in", "localhost")] })), 400, "channels[0].url: must name a public host"],
    ["POST", ALL, '{"__proto__":{"title":"x"},"channels":[]}', 400, ""],
    ["POST", ALL, "", 400, "empty"],
    ["POST", ALL, "{title:1}", 400, "not JSON"],
    ["POST", ALL, new Uint8Array([0x22, 0xe9, 0x22]), 400, "UTF-8"],
    ["POST", ALL, "[".repeat(100_000), 400, "nested"],
    ["POST", ALL, " ".repeat(9_000_000), 413, "8 MB"],
    ["PUT", `${ALL}/kept`, text(note({ id: "other" })), 400, "id: differs"],
    ["PATCH", `${ALL}/kept`, text({ error_count: 0 }), 400, "error_count: is not a field"],
    ["GET", `${ALL}?limit=lots`, undefined, 400, "limit: must be"],
    ["GET", `${ALL}?user=7`, undefined, 400, "user: is not a field"],
    ["DELETE", ALL, undefined, 400, "every notification"],
    ["DELETE", `${ALL}/`, undefined, 400, "every notification"],
    ["DELETE", `${ALL}?tag=`, undefined, 400, "tag: must not be empty"],
    ["DELETE", `${ALL}?tag=t&userid=7`, undefined, 400, "userid: is not a field"],
    ["DELETE", `${ALL}?tag=t&tag=u`, undefined, 400, "tag: is given twice"],
    ["POST", "/v1/preview", text({ recurrence: "@daily", count: 5000 }), 400, "count: must be at most 1000"],
    ["PUT", ALL, "{}", 405, "POST, GET, PATCH, DELETE"],
    ["GET", "/v2/notifications", undefined, 404, "no such route"],
  ])(
    "%s %s (case %#) is a problem that names the cause, and changes nothing",
    async (method, path, body, status, detail) => {
      const { world, call } = await createApi();
      await world.insert({ id: "kept", tag: "t" });
      const before = await world.rows();
      const answer = await call(method, path, undefined, { body });
      expect(answer).toMatchObject({ status, body: { status, detail: expect.stringContaining(detail) } });
      expect(answer.headers.get("content-type")).toBe("application/problem+json");
      expect(await world.rows()).toEqual(before);
    },
  );

  test("a webhook must be on the allowed hosts, and a bad list of them holds it", async () => {
    const { world, call } = await createApi({ settings: { WEBHOOK_ALLOWED_HOSTS: "other.example.com" } });
    expect(await call("POST", ALL, note())).toMatchObject({ status: 400, body: { field: "channels[0].url" } });
    world.env.WEBHOOK_ALLOWED_HOSTS = "https://hooks.example.com";
    expect(await call("POST", ALL, note())).toMatchObject({ status: 201 });
    expect(world.fetches).toEqual([]);
  });

  test("a failure is logged by its route, without the id, and not shown", async () => {
    const { world, call } = await createApi();
    world.onD1 = () => Promise.reject(new Error("D1_ERROR: out of disk"));
    const { status, body } = await call("GET", `${ALL}/ada@example.com`);
    expect([status, JSON.stringify(body).includes("disk")]).toEqual([500, false]);
    expect(world.events("request.failed")).toMatchObject([{ route: `${ALL}/:id`, reason: "D1_ERROR: out of disk" }]);
  });

  test.each([
    [{}, ""],
    [{}, "Bearer test-token-of-some-lengt"],
    [{}, "test-token-of-some-length"],
    [{ API_TOKEN: undefined }, "Bearer undefined"],
    [{ API_TOKEN: "" }, "Bearer "],
  ])("given %o and the header %j, every route but /health refuses", async (settings, authorization) => {
    const { world } = await createApi({ settings });
    for (const route of apiRoutes()) {
      const [method, path] = route.split(" ");
      const { status } = await world.request(path, { method, headers: { authorization } });
      expect([route, status === 401]).toEqual([route, path !== "/health"]);
    }
  });
});

function apiRoutes() {
  const routes = createApp({}).app.routes.filter(
    ({ method, path }) => method !== "ALL" && !/^\/(console|unsubscribe)/.test(path),
  );
  return [...new Set(routes.map(({ method, path }) => `${method} ${path}`))].sort();
}

test("a preview lists occurrences from any start, up to the rule's end", async () => {
  const { call } = await createApi();
  const request = { recurrence: "FREQ=DAILY;COUNT=3", timezone: "America/New_York", next_fire_at: "2024-03-09T02:30" };
  expect((await call("POST", "/v1/preview", request)).body).toEqual({
    occurrences: ["2024-03-09T07:30:00.000Z", "2024-03-10T07:30:00.000Z", "2024-03-11T06:30:00.000Z"],
  });
  expect((await call("POST", "/v1/preview", { recurrence: "@hourly", count: 2 })).body).toEqual({
    occurrences: [iso(T0), iso(T0 + HOUR)],
  });
});

describe("the OpenAPI document", () => {
  test("has every route", async () => {
    const { call } = await createApi();
    const { paths } = (await call("GET", "/openapi.json")).body;
    const described = Object.entries(paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => `${method.toUpperCase()} ${path.replace(/{(\w+)}/g, ":$1")}`),
    );
    expect([...described, "GET /openapi.json"].sort()).toEqual(apiRoutes());
  });

  test("describes what is accepted and what is answered", async () => {
    const { call } = await createApi();
    const { body: document } = await call("GET", "/openapi.json");
    const { components, paths } = JSON.parse(JSON.stringify(document).replaceAll("#/components/schemas/", "#/$defs/"));
    const fits = ({ content }, value) =>
      fromJSONSchema({ ...content["application/json"].schema, $defs: components.schemas }).safeParse(value).success;
    const { requestBody, responses } = paths[ALL].post;

    for (const request of [note({ channels: [slack(), email(), hook()] }), [note({ next_fire_at: iso(T0 + DAY) })]]) {
      expect(fits(requestBody, request)).toBe(true);
      expect(fits(responses[201], (await call("POST", ALL, request)).body)).toBe(true);
    }
    for (const fields of [{ colour: "red" }, { title: undefined }, { channels: [{ type: "email" }] }]) {
      expect(fits(requestBody, note(fields))).toBe(false);
    }
    const { body: page } = await call("GET", ALL);
    expect(fits(paths[ALL].get.responses[200], page)).toBe(true);
    expect(Object.keys(page.notifications[0]).sort()).toEqual(
      Object.keys(components.schemas.Notification.properties).sort(),
    );
  });
});

test("the RPC entrypoint has each of the client's methods, and sends what is due", async () => {
  const world = await createWorld();
  const context = createExecutionContext();
  const service = new (createEntrypoint())(context, world.env);
  await service.schedule(note({ next_fire_at: new Date(T0) }));
  await world.time.until(waitOnExecutionContext(context));
  expect(world.receiver.requests).toHaveLength(1);

  await service.scheduleMany([note({ id: "a", user_id: "u" }), note({ id: "b" })]);
  await service.replace(note({ id: "c" }));
  await service.update("c", { title: "Changed" });
  await service.reschedule("c", T0 + DAY);
  await service.pause({ id: "c" });
  expect(await service.get("c")).toMatchObject({ title: "Changed", next_fire_at: new Date(T0 + DAY), paused: true });
  await service.resume({ id: "c" });
  await service.cancel({ id: "b" });
  await service.eraseUser("u");
  expect(await service.list()).toMatchObject({ notifications: [{ id: "c", paused: false }] });
});

describe("createWorker", () => {
  const channel = (type) => ({ type, address: () => "a", send: async () => {} });
  test.each([
    [{ channels: [channel("sms"), channel("sms")] }, 'channels[1].type: "sms" is taken'],
    [{ channels: [channel("email")] }, 'channels[0].type: "email" is taken'],
    [{ channels: [{ ...channel("sms"), send: undefined }] }, "channels[0].send"],
    [{ jobs: [{ name: "j", schedule: "now and then", run() {} }] }, "schedule"],
    [{ resolveSecrets() {} }, "resolveSecrets: is not an option"],
  ])("refuses bad options (case %#)", (options, message) => {
    expect(() => createWorker(options)).toThrow(message);
  });
});
