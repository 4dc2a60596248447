import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { tablesHolding } from "../support/database.ts";
import { createWorld, email, HOUR, MINUTE, status, T0 } from "../support/world.ts";

const itemFor = (user) => ({
  id: user,
  title: `Text of ${user}`,
  user_id: user,
  digest: "daily",
  channels: [email(`${user}@example.com`)],
});
const codeFor = (user, lives) => ({ ...itemFor(user), digest: null, on_expiry: "discard", expires_after_ms: lives });
const recipients = (world) => world.resend.emails.map(({ to }) => to.split("@")[0]).sort();
const sizes = (world) => world.resend.requests.map(({ body }) => [JSON.parse(body)].flat().length);

function failOnce(world, how) {
  world.onFetch = async (_, proceed) => {
    world.onFetch = (_, next) => next();
    return how(proceed);
  };
}

test("digests and codes are batched like any other mail", async () => {
  const world = await createWorld();
  await world.insert(codeFor("a", HOUR), codeFor("b", HOUR), { channels: [email()] });
  await world.tick();
  await world.insertMany(150, (n) => itemFor(`u${n}`));
  await world.tick();
  expect(sizes(world)).toEqual([3, 100, 50]);
});

test.each([
  ["erased", (user) => itemFor(user), (world) => createClient(world.db).eraseUser("bob")],
  ["cancelled", (user) => itemFor(user), (world) => world.sql("DELETE FROM notifications WHERE id = 'bob'")],
  ["expired", (user) => codeFor(user, user === "bob" ? MINUTE / 2 : HOUR), () => {}],
])("a member of a failed batch that is %s leaves no text, and the others are sent", async (_, rowFor, leave) => {
  const world = await createWorld();
  await world.insert(...["ada", "bob", "cyd"].map(rowFor));
  failOnce(world, () => status(500));
  await world.tick();
  await leave(world);
  await world.tick();
  expect([recipients(world), await tablesHolding(world, /Text of/)]).toEqual([["ada", "cyd"], []]);
});

test("a digest that is cancelled after its batch's answer was lost costs the others nothing", async () => {
  const world = await createWorld();
  await world.insert(...["ada", "bob", "cyd"].map(itemFor));
  failOnce(world, (proceed) => proceed().then(() => Promise.reject(new Error("Network connection lost."))));
  await world.tick();
  await world.sql("DELETE FROM notifications WHERE id = 'bob'");
  await world.ticks(2);
  expect([recipients(world), await world.rows()]).toEqual([["ada", "bob", "cyd"], []]);
  expect(await tablesHolding(world, /Text of/)).toEqual([]);
});

test("a digest in doubt whose stored e-mail was erased keeps its key, and does not join a batch", async () => {
  const world = await createWorld();
  const desk = (user, digest) => ({ ...itemFor(user), digest, channels: [email(`${digest}@example.com`)] });
  await world.insert(desk("ada", "one"), desk("bob", "one"), desk("cyd", "one"));
  failOnce(world, (proceed) => proceed().then(() => Promise.reject(new Error("Network connection lost."))));
  await world.tick();
  await createClient(world.db).eraseUser("bob");
  await world.insert(desk("dan", "two"), desk("eve", "two"));
  failOnce(world, () => status(429, { "retry-after": "90" }));
  await world.ticks(5);
  expect(recipients(world)).toEqual(["one", "two"]);
});

test("erasure finds the stored text of an item that was cancelled before", async () => {
  const world = await createWorld();
  await world.insert(itemFor("bob"), { ...itemFor("eve"), channels: itemFor("ada").channels }, itemFor("ada"));
  failOnce(world, () => status(500));
  await world.tick();
  await world.sql("DELETE FROM notifications WHERE id IN ('bob', 'eve')");
  for (const user of ["bob", "eve"]) await createClient(world.db).eraseUser(user);
  expect(await tablesHolding(world, /Text of (bob|eve)/)).toEqual([]);
});

test("a digest that a neighbour's repeat has delivered gives its items their records", async () => {
  const world = await createWorld();
  await world.insert(itemFor("ada"), { ...itemFor("bob"), backoff: "1h" });
  failOnce(world, (proceed) => proceed().then(() => Promise.reject(new Error("Network connection lost."))));
  await world.ticks(2);
  await world.tick(T0 + HOUR);
  const records = await world.sql(
    "SELECT notification_id, provider_id FROM delivery_log WHERE outcome = 'delivered' AND notification_id NOT GLOB 'digest:*'",
  );
  expect(records.map(Object.values).sort()).toEqual(
    world.resend.emails.map(({ to, id }) => [to.split("@")[0], id]).sort(),
  );
  expect([recipients(world), await world.rows()]).toEqual([["ada", "bob"], []]);
});

test.each([
  ["the client", (world, items) => createClient(world.db).scheduleMany(items)],
  ["SQL", (world, items) => world.insert(...items)],
])("items that %s is given in one list, with one time, keep their order", async (_, insert) => {
  const world = await createWorld();
  await insert(
    world,
    [..."fbeadc"].map((id) => ({ id, title: id, digest: "k", channels: [email()], next_fire_at: T0 })),
  );
  await world.tick();
  expect(world.resend.emails[0].text.replaceAll("\n", "")).toBe("fbeadc");
});
