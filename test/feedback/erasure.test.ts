import { expect, test } from "vitest";
import page from "../../docs/sql.md?raw";
import { createClient } from "../../src/client/index.ts";
import { destinationId } from "../../src/notification/delivery-key.ts";
import { unsubscribeLink } from "../../src/testing/providers/resend/events.ts";
import { visit } from "../console/visitor.ts";
import { tablesHolding } from "../support/database.ts";
import { FEEDBACK, report, suppressionsOf } from "../support/feedback.ts";
import { createWorld, DAY, email, hook, MINUTE, slack, status, T0 } from "../support/world.ts";

const MAIL = email("secret@example.com");
const DESTINATIONS = [MAIL, slack("USECRET"), hook("secret/status/503", "down.example.com")];
const DOCUMENTED = /## Erase a user.*?```sql\n(.+?);\n```/s.exec(page)[1].split(";\n");

const WAYS = {
  eraseUser: (world) => createClient(world.db).eraseUser("user-7"),
  "the documented statements": (world) => world.db.batch(DOCUMENTED.map((text) => world.db.prepare(text))),
};

/** The tables that hold the user's id, text, address or its hash. */
async function traces(world) {
  const hashes = await Promise.all(
    DESTINATIONS.map(({ type, to, channel, url }) => destinationId(type, to ?? channel ?? url)),
  );
  const pattern = new RegExp(["user-7", "(?<!webhook_)secret(?! is| to)", ...hashes].join("|"), "i");
  return tablesHolding(world, pattern);
}

const theirs = (id, more) => ({
  ...{ id: `secret-${id}`, title: "secret text", user_id: "user-7", channels: [MAIL], topic: "news" },
  ...{ recurrence: null, paused: 0, send_window: null, on_partial: "retry", ...more },
});

test.each(Object.keys(WAYS))(
  "after %s and a tick, nothing is left of a user whose rows were in every state",
  async (way) => {
    const world = await createWorld({
      settings: { ...FEEDBACK, KEEP_SENT_DAYS: 30 },
      options: { onOutcome: () => Promise.reject(new Error("no")) },
    });
    await world.insert(
      theirs("delivered", { channels: DESTINATIONS.slice(0, 2) }),
      theirs("scheduled", { next_fire_at: T0 + DAY }),
      theirs("paused", { paused: 1 }),
      theirs("window", { send_window: "12:00-13:00" }),
      theirs("dead", { channels: [{ ...MAIL, nonsense: 1 }] }),
      theirs("series", { recurrence: "every 1m", channels: DESTINATIONS }),
      ...Array.from({ length: 8 }, (_, index) => theirs(`held-${index}`, { channels: DESTINATIONS.slice(2) })),
    );
    await world.ticks(2);
    await report(world, world.resend.emails[0], "bounced for now");

    // Two e-mails share a batch that gets a 500. One is cancelled, and the batch is repeated for the other.
    await world.sql("DELETE FROM notifications WHERE id = 'secret-series'");
    await world.insert(theirs("batched"), {
      ...theirs("x"),
      id: "other",
      title: "Hi",
      user_id: "bob",
      channels: [email()],
    });
    world.onFetch = () => status(500);
    await world.tick();
    await world.sql("DELETE FROM notifications WHERE id = 'secret-batched'");
    world.onFetch = (_, proceed) => proceed();
    await world.tick();
    await world.insert(theirs("in-doubt"));
    world.onFetch = () => status(500);
    await world.tick();
    await visit(world).post(new URL(unsubscribeLink(world.resend.emails[0])).pathname, {});
    expect(await traces(world)).toEqual([
      "duebell_deliveries",
      "duebell_lanes",
      "duebell_sends",
      "duebell_sent",
      "duebell_suppressions",
      "notifications",
    ]);

    await WAYS[way](world);
    await report(world, world.resend.emails[0], "complained");
    await world.tick(T0 + 10 * MINUTE);
    expect(await traces(world)).toEqual(["duebell_suppressions"]);
    expect(
      await world.sql("SELECT outcome FROM delivery_log WHERE notification_id = 'other' AND outcome = 'delivered'"),
    ).toHaveLength(1);
  },
);

test.each(DESTINATIONS)(
  "a send to %j that is in flight when its user is erased leaves nothing",
  async (destination) => {
    const world = await createWorld({ options: { onOutcome() {} } });
    await world.insert(theirs("a", { channels: [destination] }));
    world.onFetch = (_, proceed) => WAYS.eraseUser(world).then(proceed);
    await world.ticks(2);
    expect([world.fetches.length, await traces(world)]).toEqual([1, []]);
  },
);

test("a late bounce or unsubscribe brings nothing of an erased user back, nor attaches to a new row of the same id", async () => {
  const world = await createWorld({
    settings: FEEDBACK,
    options: { onOutcome: () => Promise.reject(new Error("no")) },
  });
  await world.insert({ ...theirs("a"), id: "slot" });
  await world.tick();
  await WAYS.eraseUser(world);
  await world.insert({ id: "slot", user_id: "bob", next_fire_at: T0 + DAY });
  await report(world, world.resend.emails[0], "bounced");
  await visit(world).post(new URL(unsubscribeLink(world.resend.emails[0])).pathname, {});
  expect([await traces(world), await suppressionsOf(world)]).toMatchObject([
    ["duebell_suppressions"],
    [{ reason: "unsubscribed" }],
  ]);
});

test.each(Object.keys(WAYS))("%s takes the ids of their rows that have gone out of the actions", async (way) => {
  const world = await createWorld();
  await world.insert({ id: "a@b", user_id: "user-7", next_fire_at: T0 + DAY });
  const time = "2090-01-02T09:00:00.000Z";
  const others = [{ id: "a@b@example.com" }, { id: `a@b2@${time}` }, { id: "a@b+12" }];
  const named = [{ id: `a@b@${time}` }, { id: `a@b+1@${time}` }];
  if (way === "eraseUser") named.push({ ids: ["other", `a@b@${time}`] });
  for (const [at, selected] of [...others, ...named].entries())
    await world.sql(
      "INSERT INTO duebell_actions (id, at, actor, operation, selected) VALUES (?1, ?1, 'token', 'replay', ?2)",
      at,
      JSON.stringify(selected),
    );
  await WAYS[way](world);
  const left = await world.sql("SELECT selected FROM duebell_actions ORDER BY at");
  expect(left.map(({ selected }) => JSON.parse(selected))).toEqual([...others, ...named.map(() => ({ erased: true }))]);
});
