import { describe, expect, test } from "vitest";
import { batched } from "../../src/package.ts";
import { createWorld, email, hook, SECRET } from "../support/world.ts";

/** A hook that makes one query, and notes how many it was given. */
function counting(answer) {
  const sizes = [];
  const hook = batched(async (items, context) => {
    sizes.push(items.length);
    await (context.env ?? context).NOTIFICATIONS_DB.prepare("SELECT 1").run();
    return items.map(answer);
  });
  return { hook, sizes };
}

const failsOn = (isBad, answer) => (item) => {
  if (isBad(item)) throw new Error("a bad row");
  return answer;
};

describe("a batched hook", () => {
  test("prepare takes up to 100 e-mails at a time, and each gets its own answer", async () => {
    const { hook, sizes } = counting(({ id }) => (id === "m7" ? { skip: true } : { title: `For ${id}` }));
    const world = await createWorld({ options: { prepare: hook } });
    await world.insertMany(1200, (index) => ({ id: `m${index}`, channels: [email(`m${index}@example.com`)] }));
    const { d1_queries } = await world.tick();
    expect(world.resend.emails.filter(({ to, subject }) => `For ${to}` === `${subject}@example.com`)).toHaveLength(
      1199,
    );
    expect([Math.max(...sizes), sizes.length < 20, d1_queries < 70]).toEqual([100, true, true]);
  });

  test("resolveSecret and onOutcome take 1,200 tenants' webhooks through one tick", { timeout: 60_000 }, async () => {
    const heard = new Set();
    const secrets = counting(({ name, tenant }) => (name === tenant ? SECRET : undefined));
    const outcomes = counting(({ tenant }) => void heard.add(tenant));
    const world = await createWorld({ options: { resolveSecret: secrets.hook, onOutcome: outcomes.hook } });
    await world.insertMany(1200, (index) => ({ tenant: `t${index}`, channels: [{ ...hook(), secret: `t${index}` }] }));
    expect(await world.tick()).toMatchObject({ delivered: 1200, events_delivered: 1200 });
    expect([heard.size, secrets.sizes.length < 60, outcomes.sizes.length < 60]).toEqual([1200, true, true]);
  });

  test.each([
    ["prepare", ({ id }) => id === "r3", undefined, "notification_id NOT GLOB 'evt*'"],
    ["resolveSecret", ({ name }) => name === "r3", SECRET, "notification_id NOT GLOB 'evt*'"],
    ["onOutcome", ({ notification_id }) => notification_id === "r3", undefined, "notification_id GLOB 'evt*'"],
  ])("one row that %s throws for fails no other", async (name, isBad, answer, counted) => {
    const world = await createWorld({
      settings: Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`WEBHOOK_SECRET_r${index}`, SECRET])),
      options: { [name]: counting(failsOn(isBad, answer)).hook },
    });
    await world.insertMany(20, (index) => ({ id: `r${index}`, channels: [{ ...hook(), secret: `r${index}` }] }));
    await world.ticks(3);
    expect(await world.sql(`SELECT 1 FROM delivery_log WHERE outcome = 'delivered' AND ${counted}`)).toHaveLength(19);
  });

  test("an answer of the wrong length fails, and says so", async () => {
    const world = await createWorld({ options: { prepare: batched(() => []) } });
    await world.insert({ id: "a" });
    await world.tick();
    expect((await world.row("a")).last_error).toContain("a list of 1, and must answer with as many");
  });
});
