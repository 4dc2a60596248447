import { expect, test } from "vitest";
import { call, cli } from "../operations/callers.ts";
import { tablesHolding } from "../support/database.ts";
import { createWorld, hook, MINUTE, status, T0 } from "../support/world.ts";

const SETTINGS = { WEBHOOK_AUTHORIZATION_PARTNER: "https://Partner.example.com/ Bearer s3cr3t" };
const partner = (path = "ok", host = "partner.example.com") => ({ ...hook(path, host), authorization: "PARTNER" });

async function expectNoToken(world) {
  expect(await tablesHolding(world, /s3cr/)).toEqual([]);
  expect(JSON.stringify(world.logs)).not.toContain("s3cr");
}

test("plain headers and the named token go out beside the signature", async () => {
  const world = await createWorld({ settings: SETTINGS });
  await world.insert({ channels: [{ ...partner(), headers: { "X-Tenant": "7", "User-Agent": "clinic" } }] });
  await world.tick();
  expect(world.receiver.events).toMatchObject([
    { headers: { authorization: "Bearer s3cr3t", "x-tenant": "7", "user-agent": "clinic" } },
  ]);
  await expectNoToken(world);
});

test("no row, and no redirect, takes the token to another origin", async () => {
  const world = await createWorld({ settings: SETTINGS });
  const elsewhere = ["evil.example.com", "partner.example.com:8443", "partner.example.com.evil.example.com"];
  await world.insert(
    ...[...elsewhere.map((host) => partner("ok", host)), partner("status/307")].map((one) => ({ channels: [one] })),
  );
  await world.tick();
  expect(world.fetches.map(({ url }) => url)).toEqual([partner("status/307").url]);
  expect(await world.deadLetters()).toMatchObject(
    elsewhere.map(() => ({
      reason: "invalid",
      last_error: expect.stringContaining("authorization: WEBHOOK_AUTHORIZATION_PARTNER is for another origin"),
    })),
  );
  await expectNoToken(world);
});

test("a receiver that quotes the token leaves it nowhere, and its Retry-After still counts", async () => {
  const world = await createWorld({ settings: SETTINGS });
  world.onFetch = ({ headers }) => status(401, { "retry-after": "600" }, `bad token ${headers.get("authorization")}`);
  await world.insert({ id: "a", channels: [partner()] });
  await world.tick();
  expect(await world.row("a")).toMatchObject({ last_error: "webhook: HTTP 401", next_fire_at: T0 + 10 * MINUTE });
  await expectNoToken(world);
});

test.each([
  ["", "missing_credential"],
  ["Bearer s3cr3t", "invalid_credential"],
  ["https://partner.example.com/api Bearer s3cr3t", "invalid_credential"],
  ["https://partner.example.com Bearer s3cr\n3t", "invalid_credential"],
])("the secret %j holds its own rows alone, until it is mended", async (secret, error_code) => {
  const world = await createWorld({ settings: { WEBHOOK_AUTHORIZATION_PARTNER: secret } });
  await world.insert({ channels: [partner()] }, { channels: [hook("plain", "partner.example.com")] });
  await world.tick();
  expect([world.receiver.events.length, await world.holds()]).toMatchObject([1, [{ error_code }]]);
  expect((await cli(world, ["doctor"])).out).not.toContain("s3cr");
  await expectNoToken(world);
  Object.assign(world.env, SETTINGS);
  await world.tick();
  expect(world.receiver.events).toHaveLength(2);
});

test("resolveSecret can supply it", async () => {
  const resolveSecret = ({ kind, name }) =>
    kind === "WEBHOOK_AUTHORIZATION" && `https://partner.example.com Token ${name}`;
  const world = await createWorld({ options: { resolveSecret } });
  await world.insert({ channels: [partner()] });
  await world.tick();
  expect(world.receiver.events[0].headers.authorization).toBe("Token PARTNER");
});

test.each([
  ...["Authorization", "HOST", "Content-Type", "webhook-id", "Transfer-Encoding", "a b"].map((name) => [
    { headers: { [name]: "s3cr3t" } },
    `headers.${name}: `,
  ]),
  [{ headers: { "X-A": "s3cr3t\r\nHost: evil" } }, "headers.X-A: "],
  [{ authorization: "Bearer s3cr3t" }, "authorization: must be a secret's name"],
])("%j is refused by name, without its value", async (fields, message) => {
  const world = await createWorld();
  const { http, detail } = await call(world, "/v1/notifications", {
    title: "Hello",
    channels: [{ ...hook(), ...fields }],
  });
  expect([http, detail]).toEqual([400, expect.stringContaining(`channels[0].${message}`)]);
  expect(detail).not.toContain("s3cr");
});
