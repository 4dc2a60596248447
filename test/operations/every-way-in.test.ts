import { createExecutionContext } from "cloudflare:test";
import { expect, test } from "vitest";
import * as z from "zod/mini";
import { Api } from "../../cli/api.ts";
import { COMMANDS } from "../../cli/run.ts";
import { SERVED } from "../../src/api/routes.ts";
import { createClient } from "../../src/client/index.ts";
import { ENTRIES } from "../../src/operations/list.ts";
import { PLACEMENT } from "../support/database.ts";
import { createWorld, DAY, email, hook, T0 } from "../support/world.ts";
import { call, cli } from "./callers.ts";

const note = (id) => ({ id, title: "Private words", channels: [hook()], next_fire_at: T0 + DAY });

/** For each operation, arguments with which it has something to do in `busyWorld`. */
const CALLS = {
  schedule: [note("new")],
  scheduleMany: [[note("new")]],
  replace: [note("later")],
  list: [{ tag: "t" }],
  get: ["later"],
  update: ["later", { title: "Other private words" }],
  reschedule: ["later", T0 + 2 * DAY],
  send: ["later"],
  cancel: [{ id: "later" }],
  pause: [{ tag: "t" }],
  resume: [{ id: "paused" }],
  upcoming: [{ user_id: "ada" }, { limit: 2 }],
  skip: [{ tag: "t" }, { from: "2090-01-03", until: "2090-01-04" }],
  restore: ["later", "2090-01-03T09:00"],
  move: ["later", "2090-01-03T09:00", "2090-01-03T11:00"],
  acknowledge: ["later"],
  setTimezone: [{ user_id: "ada" }, "Asia/Tokyo"],
  deliveries: [{ tenant: "acme" }],
  stats: [{ tag: "t" }],
  resend: ["sent"],
  deadLetters: [],
  deadLetterCauses: [{ by_lane: true }],
  replay: [{ ids: ["dead"] }],
  discard: [{ all: true }],
  waiting: [],
  holds: [],
  release: ["email:EMAIL_FROM"],
  suppressions: [],
  suppress: [{ address: "bob@example.com" }],
  unsuppress: [{ address: "eve@example.com" }],
  history: ["ada"],
  exportUser: ["ada", { tenant: "acme" }],
  eraseUser: ["ada"],
  pauseTenant: ["acme"],
  resumeTenant: ["idle"],
  pausedTenants: [],
  actions: [],
  preview: [{ recurrence: "@daily", count: 2 }],
};

async function busyWorld(options) {
  const world = await createWorld({ settings: { KEEP_SENT_DAYS: 1, EMAIL_FROM: undefined }, options });
  const labels = { tag: "t", user_id: "ada", tenant: "acme" };
  await world.insert(
    { id: "sent", ...labels },
    { id: "dead", ...labels, channels: [hook("status/410")] },
    { id: "held", ...labels, channels: [email()] },
    { ...note("later"), ...labels },
    { id: "paused", paused: 1 },
  );
  await world.tick();
  const client = createClient(world.db, PLACEMENT);
  await client.suppress({ address: "eve@example.com" });
  await client.pauseTenant("idle");
  return world;
}

function apiOf(world, token = world.env.API_TOKEN) {
  const fetch = (url, { signal: _, ...init }) =>
    world.time.until(world.start((env, context) => world.worker.fetch(new Request(url, init), env, context)).done);
  return new Api(`https://bell.example.com${PLACEMENT.basePath}`, token, fetch);
}

/** As JSON, without what depends on the real clock. A count is the one field of an HTTP answer. */
function comparable(result) {
  const json = JSON.parse(
    JSON.stringify(result, (key, value) =>
      /^(created|updated|paused)_at$|^duration_ms$/.test(key) ? undefined : value,
    ),
  );
  const values = Object.values(Object(json));
  return typeof json === "boolean"
    ? Number(json)
    : values.length === 1 && typeof values[0] === "number"
      ? values[0]
      : json;
}

test("each operation has a sample call here", () => {
  expect(Object.keys(CALLS)).toEqual(ENTRIES.map(([name]) => name));
});

test.each(ENTRIES)("%s gives the same by the client, RPC and HTTP, and has a command", async (name, definition) => {
  let world = await busyWorld();
  const byClient = await world.time.until(createClient(world.db, PLACEMENT)[name](...CALLS[name]));
  expect(byClient).toBeTruthy();

  world = await busyWorld();
  world.env.SCHEDULER_ENABLED = "false";
  const Service = world.worker.entrypoint();
  expect(Object.hasOwn(Service.prototype, name)).toBe(true);
  const byRpc = await world.time.until(new Service(createExecutionContext(), world.env)[name](...CALLS[name]));
  expect(await world.sql("SELECT * FROM duebell_actions")).toEqual([]);

  world = await busyWorld();
  const byHttp = await apiOf(world).call(name, ...CALLS[name]);
  expect([comparable(byRpc), comparable(byHttp)]).toEqual([comparable(byClient), comparable(byClient)]);
  expect(z.safeParse(definition.output, byHttp).error).toBeUndefined();

  const actions = await world.sql("SELECT * FROM duebell_actions");
  expect(actions).toMatchObject(definition.access === "write" ? [{ actor: "token", operation: name }] : []);
  expect(actions.every(({ changed }) => changed > 0)).toBe(true);
  expect(JSON.stringify(actions)).not.toMatch(/private words/i);
  expect([...COMMANDS.values()].filter(({ operations }) => operations?.includes(name))).toHaveLength(1);
});

test.each(ENTRIES)("a viewer may call %s only if it reads", async (name, { access }) => {
  const world = await busyWorld({ authorize: () => ({ name: "vi", role: "viewer" }) });
  const before = await world.rows();
  const status = await apiOf(world, "")
    .call(name, ...CALLS[name])
    .then(
      () => 200,
      (error) => error.problem.status,
    );
  expect([status, await world.rows()]).toEqual([access === "read" ? 200 : 403, before]);
});

test("every route is in the OpenAPI document, and those that share an address agree on who may use it", async () => {
  const { paths } = await call(await createWorld(), "/openapi.json");
  for (const [at, sharing] of SERVED) {
    const [method, path] = at.split(" ");
    const { summary } = paths[PLACEMENT.basePath + path.replace(/:(\w+)/g, "{$1}")][method.toLowerCase()];
    for (const { definition } of sharing) expect(summary).toContain(definition.summary);
    expect(new Set(sharing.map(({ definition }) => definition.access === "read")).size).toBe(1);
  }
});

test("plain commands take arguments and flags of each kind, and print what comes back", async () => {
  const world = await busyWorld();
  const said = async (...args) => {
    const { out, err } = await cli(world, ...args);
    return out || err;
  };
  expect(await said(["stats"], { tag: "t" })).toMatch(/^pending +2\ndead +1\ndelivered +1\n/);
  expect(await said(["holds"])).toMatch(/^LANE .*\nemail:EMAIL_FROM +missing_credential +2090-01-02T09:00:00Z/);
  expect(
    await said(["update", "later"], { data: '{"n": 12345678901234567890}', tag: "", "expires-after-ms": "5000" }),
  ).toMatch(/^id +later/);
  expect(await world.row("later")).toMatchObject({
    data: '{"n": 12345678901234567890}',
    tag: null,
    expires_after_ms: 5000,
  });
  expect(await said(["reschedule", "later", String(T0 + 3 * DAY)])).toContain("2090-01-05T09:00:00Z");
  expect(await said(["schedule-many", JSON.stringify([note("x")])])).toMatch(/^ID +CREATED.*\nx +true/);
  expect(await said(["list"], { limit: "1" })).toContain("For more, add --cursor");
  expect(await said(["pause-tenant", "a/b"])).toBe("changed  1");
  expect(await said(["actions"])).toMatch(/token +pauseTenant +\{"tenant":"a\/b"\}/);
  expect(await said(["update", "later"], { channels: "[" })).toContain("--channels must be JSON");
  expect(await said(["release", "nowhere"])).toContain("no lane of this name is held");
  expect(await said(["erase-user"])).toContain("usage: duebell erase-user <user_id>");
  expect(await said(["erase-user"], { help: true })).toContain("--tenant");
});

test("pausing by id over HTTP reaches the leftovers of a series that has ended, as in the client", async () => {
  const world = await createWorld();
  const channels = [hook(), hook("status/500", "other.example.com")];
  await world.insert({ id: "s", recurrence: "FREQ=DAILY;COUNT=1", on_partial: "retry", channels });
  await world.tick();
  const response = await world.request("/v1/notifications/s", { method: "PATCH", json: { paused: true } });
  expect([await response.json(), await world.rows()]).toMatchObject([{ matched: 1 }, [{ parent_id: "s", paused: 1 }]]);
  expect((await cli(world, ["resume", "s"])).out).toBe("1 notification resumed.");
});

test("an edit that names the row as it was read is refused once the row has changed", async () => {
  const world = await busyWorld();
  const client = createClient(world.db, PLACEMENT);
  const { updated_at } = await client.get("later");
  await world.tick();
  await client.update("later", { title: "First", if_updated_at: updated_at });
  await expect(client.update("later", { title: "Second", if_updated_at: updated_at })).rejects.toMatchObject({
    name: "Conflict",
  });

  await world.tick();
  world.onD1 = async (made, proceed) => {
    if (JSON.stringify(made).includes("own.revision"))
      await world.sql("UPDATE notifications SET body = 'New' WHERE id = 'later'");
    return proceed();
  };
  expect((await cli(world, ["edit", "later"], { at: String(T0 + 5 * DAY) })).err).toContain(
    "has changed since it was read",
  );
  expect(await world.row("later")).toMatchObject({ title: "First", next_fire_at: T0 + DAY });
});
