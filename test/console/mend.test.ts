import { describe, expect, test } from "vitest";
import { cli } from "../operations/callers.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { fail, GONE } from "./helpers.ts";
import { signIn } from "./visitor.ts";

async function worldWith(row, settings) {
  const world = await createWorld({ settings });
  await world.insert({ id: "a", ...row });
  await world.tick();
  const visitor = await signIn(world);
  const open = (action) => visitor.open(`/console/notification/${action}?id=a`);
  const act = async (action, fields = {}) => {
    const page = await open(action);
    return page.submit(`/${action}?`, { form_token: page.form_token, ...fields });
  };
  return { world, visitor, open, act };
}

const LATER = { next_fire_at: T0 + DAY };
const channelsOf = async (world) => JSON.parse((await world.row("a")).channels);

describe("an action on a row", () => {
  test.each(["cancel", "pause", "send", "edit"])("%s is refused once the row has changed", async (action) => {
    const { world, open } = await worldWith(LATER);
    const page = await open(action);
    await world.sql("UPDATE notifications SET next_fire_at = next_fire_at + 1");
    const before = await world.row("a");
    const answer = await page.submit(`/${action}?`, { form_token: page.form_token, "0.url": "https://example.com/" });
    expect(answer.text).toContain("Nothing was done");
    expect(await world.row("a")).toEqual(before);
  });

  test("is refused if the row changes between the check and the write", async () => {
    const { world, open } = await worldWith(LATER);
    const page = await open("cancel");
    world.onD1 = async (call, proceed) => {
      if (JSON.stringify(call).includes("own.revision")) await world.sql("UPDATE notifications SET title = 'New'");
      return proceed();
    };
    expect((await page.submit("/cancel?")).text).toContain("Nothing was done");
    expect(await world.row("a")).toMatchObject({ title: "New" });
  });

  test("is not refused for a retry in between, and says the same to a double click", async () => {
    const { world, open } = await worldWith({ channels: [hook("status/500")] });
    const page = await open("cancel");
    await world.tick();
    for (let click = 0; click < 2; click++) expect((await page.submit("/cancel?")).text).toMatch(/^Cancelled\./);
    expect(await world.rows()).toEqual([]);
  });

  test("pausing holds a row back, and resuming says when it will go", async () => {
    const { world, open, act } = await worldWith({ next_fire_at: T0 + MINUTE });
    await act("pause");
    await world.ticks(2);
    expect(world.receiver.events).toEqual([]);
    expect((await open("resume")).text).toContain("It is sent at the next tick");
    await act("resume");
    await world.tick();
    expect(world.receiver.events).toHaveLength(1);
  });

  test("sending a retry now keeps its key, and spares whoever has had it", async () => {
    const world = await createWorld();
    fail(world, "hooks", () => status(500));
    await world.insert({ id: "a", channels: [slack(), hook()], on_partial: "retry", backoff: "1h" });
    await world.tick();
    world.onFetch = (_, proceed) => proceed();
    await (await (await (await signIn(world)).timeline("a")).follow("/send?")).submit("/send?");
    const keys = (await world.deliveryLog())
      .filter(({ channel }) => channel === "webhook")
      .map((one) => one.delivery_key);
    expect(keys).toEqual(Array(2).fill(world.receiver.events[0].id));
    expect([world.slack.messages.length, await world.rows()]).toEqual([1, []]);
  });

  test("sending a series now leaves it on its rule, and a held row cannot be sent now", async () => {
    const { world, visitor, act } = await worldWith({ recurrence: "0 12 * * *" }, { RESEND_API_KEY: undefined });
    await act("send");
    expect(world.receiver.events).toHaveLength(1);
    expect(await world.row("a")).toMatchObject({ next_fire_at: T0 + 3 * HOUR });

    await world.insert({ id: "held", channels: [email()] });
    await world.tick();
    expect((await visitor.timeline("held")).link("/send?")).toBeUndefined();
    expect((await cli(world, ["send-now", "held"])).err).toContain("its lane is held");
  });

  test("a kept copy is sent again once, to one destination or to all", async () => {
    const { world, visitor } = await worldWith({ channels: [email(), slack()] }, { KEEP_SENT_DAYS: "7" });
    const preview = await (await visitor.timeline("a")).follow("/resend?");
    for (let click = 0; click < 2; click++) await preview.submit("only=1");
    expect((await preview.submit("/resend?")).text).toContain("Nothing was done");
    expect([world.resend.emails.length, world.slack.messages.length]).toEqual([1, 2]);
    world.time.jumpTo(T0 + MINUTE);
    await (await visitor.open(preview.path)).submit("/resend?");
    expect([world.resend.emails.length, world.slack.messages.length]).toEqual([2, 3]);
  });
});

describe("editing", () => {
  test("mends one address, keeps the rest, and replays only to whom it owes", async () => {
    const html = "<p>Hello</p>";
    const { world, act } = await worldWith({ channels: [slack(), { ...email("ada@example,com"), html }] });
    const refused = await act("edit", { "1.to": "ada@example", replay: "1" });
    expect([refused.status, refused.html.includes('value="ada@example"')]).toEqual([400, true]);
    expect(refused.text).toContain("“To” of destination 2 must end in a whole domain");

    await act("edit", { "1.to": " Lovelace, Ada <ada@example.com>; bob@example.com,", "1.cc": "" });
    expect(await world.deadLetters()).toHaveLength(1);
    await act("edit", { replay: "1" });
    await world.tick();
    expect(world.resend.emails).toMatchObject([{ to: ['"Lovelace, Ada" <ada@example.com>', "bob@example.com"], html }]);
    expect(world.slack.messages).toHaveLength(1);
  });

  test("offers no change to a destination that has accepted, and a mended row outlasts its old cause", async () => {
    const { world, visitor, open, act } = await worldWith({ channels: [email(), ...GONE] });
    await world.insert({ id: "b", channels: [email(), ...GONE] });
    await world.tick();
    expect((await open("edit")).html.match(/(?<=name=")\d\.\w+/g)).toEqual(["1.url", "1.remove"]);
    const stale = await visitor.open("/console/dead-letters/discard?id=a");
    await act("edit", { "1.url": hook().url });
    await stale.submit("discard");
    await cli(world, ["discard"], { "error-code": "http_410" });
    expect(await world.deadLetters()).toMatchObject([{ id: "a" }]);
    await cli(world, ["replay"], { "error-code": "http_410" });
    await world.tick();
    expect([await world.rows(), world.resend.emails.length]).toEqual([[], 2]);
  });

  test("shows a row whose fields are no text", async () => {
    const { open } = await worldWith({ channels: [{ type: { toString: 1 } }, { type: "email", to: { toString: 1 } }] });
    expect((await open("edit")).status).toBe(200);
  });

  test("removes and adds destinations, as fields or as JSON, under the Worker's own guard", async () => {
    const { world, act } = await worldWith(LATER);
    expect((await act("edit", { "0.url": "http://10.0.0.1/" })).text).toContain(
      "Nothing was saved. “URL” of destination 1",
    );
    expect((await act("edit", { "0.remove": "on" })).text).toContain(
      "Nothing was saved. Keep at least one destination",
    );
    expect((await act("edit", { json: "[{" })).text).toContain("channels: is not JSON");
    await act("edit", { "0.remove": "on", "new.type": "slack", "new.address": " C0123 " });
    expect(await channelsOf(world)).toEqual([slack()]);
    await act("edit", { json: JSON.stringify([email()], null, 2).replaceAll("\n", "\r\n") });
    expect(await channelsOf(world)).toEqual([email()]);
  });

  test("reads a time in the row's zone, and leaves one that was not changed", async () => {
    const { world, open, act } = await worldWith({ timezone: "Asia/Tokyo", channels: [hook("status/500")] });
    expect((await open("edit")).html).toContain('value="2090-01-02 18:00:00"');
    await act("edit", { time: "2090-01-02 18:00:00", "0.url": hook().url });
    expect(await world.row("a")).toMatchObject({ occurrence_at: T0, error_count: 1 });
    await act("edit", { time: "2090-01-03 18:00" });
    expect(await world.row("a")).toMatchObject({ next_fire_at: T0 + DAY, occurrence_at: null });
  });
});

test("a tenant is paused and resumed, and every page that bears on it says so", async () => {
  const { world, visitor } = await worldWith({ next_fire_at: T0 + MINUTE, tenant: "acme" });
  await world.insert({ id: "b", next_fire_at: T0 + MINUTE, tenant: "initech" });
  const after = await (await (await visitor.search("acme")).follow("/tenant/pause")).submit("/tenant/pause");
  await world.tick();
  expect(after.text).toContain("This tenant is paused");
  expect((await visitor.timeline("a")).text).toMatch(/Paused.*Its tenant, acme, is paused/);
  const overview = (await visitor.open("/console")).text;
  expect(overview).toMatch(/Some tenants are paused.*Paused tenants.*acme/);
  expect(overview).not.toContain("nothing that is due");

  await (await after.follow("/tenant/resume")).submit("/tenant/resume");
  await world.tick();
  expect(world.receiver.events.map(({ body }) => body.data.id)).toEqual(["b", "a"]);
});

test("Release and Lift say what they changed, and suppressions are found by a part", async () => {
  const { world, visitor } = await worldWith(LATER);
  expect((await (await visitor.open("/console/holds/release?lane=email")).submit("release")).text).toContain(
    "Nothing changed",
  );

  await world.sql(
    `INSERT INTO duebell_suppressions (address, topic, expires_at)
     VALUES ('ada@example.com', '', NULL), ('ada@example.com', 'offers', NULL), ('bob@example.com', '', ${T0 - HOUR})`,
  );
  const list = await visitor.open("/console/suppressions?q=Example.com");
  expect(list.text).toMatch(/ada@.*manual.*ada@.*manual.*bob@.*Expired/);
  const lifted = await (await list.follow("topic=offers")).submit("lift");
  expect(lifted.text).toContain("still blocked by another suppression");
  expect((await (await lifted.follow("/lift?")).submit("lift")).text).toMatch(/^Lifted\.Suppressions/);
});

describe("the command line", () => {
  test("pauses, resumes, sends now, sends again and cancels", async () => {
    const { world } = await worldWith({ ...LATER, tenant: "acme" }, { KEEP_SENT_DAYS: "7" });
    await world.insert({ id: "b", ...LATER, tenant: "acme" });
    const said = async (...args) => (await cli(world, ...args)).out;
    expect(await said(["pause"], { tenant: "acme" })).toBe("2 notifications paused.");
    expect(await said(["resume", "a"])).toBe("1 notification resumed.");
    await said(["send-now", "a"]);
    await said(["resend", "a"]);
    expect(new Set(world.receiver.events.map(({ id }) => id)).size).toBe(2);
    expect((await cli(world, ["cancel"])).code).toBe(2);
    expect(await said(["cancel", "b"])).toBe("1 notification cancelled.");
    expect(await world.rows()).toEqual([]);
  });

  test("changes one recipient of several only when it is named, and sends a copy to one", async () => {
    const mail = { ...email(["ada@example.com", "bob@example.com"]), cc: "eve@example.com" };
    const { world } = await worldWith({ ...LATER, channels: [mail] }, { KEEP_SENT_DAYS: "7" });
    const change = (flags) => cli(world, ["edit", "a"], { email: ["new@example.com"], ...flags });
    expect((await change({})).code).toBe(2);
    await change({ to: "eve@example.com" });
    await change({ to: "bob@example.com", email: ["rob@example.com"] });
    expect(await channelsOf(world)).toEqual([
      { ...email(["ada@example.com", "rob@example.com"]), cc: "new@example.com" },
    ]);
    await cli(world, ["send-now", "a"]);
    await cli(world, ["resend", "a"], { to: "Rob@example.com" });
    expect(world.resend.emails.map(({ to, cc }) => [to, cc]).at(-1)).toEqual(["rob@example.com", undefined]);
  });

  test("gives a row that is under way a new time only if that is meant", async () => {
    const { world } = await worldWith({ channels: [hook("status/500")] });
    expect((await cli(world, ["edit", "a"], { at: String(T0 + DAY) })).err).toContain("Add --yes");
    await cli(world, ["edit", "a"], { at: String(T0 + DAY), yes: true });
    expect(await world.row("a")).toMatchObject({ next_fire_at: T0 + DAY });
  });

  test("edits the one destination that is named, and replays only when told to", async () => {
    const { world } = await worldWith({ channels: [slack(), { ...GONE[0], headers: { "x-app": "1" } }] });
    const webhook = [hook().url];
    expect((await cli(world, ["edit", "a"], { webhook })).err).toContain("say which one destination");
    expect((await cli(world, ["edit", "a"], { at: String(T0) })).err).toContain("add --replay");
    expect((await cli(world, ["edit", "a"], { webhook, to: GONE[0].url, replay: true })).out).toBe(
      "Saved and replayed.",
    );
    await world.tick();
    expect(world.receiver.requests.at(-1)).toMatchObject({ url: hook().url, headers: { "x-app": "1" } });
    expect([world.slack.messages.length, await world.rows()]).toEqual([1, []]);
  });
});

test("the form's mistakes ask only for what the form can do", async () => {
  const world = await createWorld();
  await world.insert({ id: "a", channels: [email()], next_fire_at: T0 + DAY });
  const visitor = await signIn(world);
  const said = async (typed) => {
    const form = await visitor.open("/console/notification/edit?id=a");
    return (await form.submit("/edit?", { form_token: form.form_token, ...typed })).text;
  };
  expect(await said({ "0.to": "a@example.com b@example.com" })).toContain("separate them with commas.");
  expect(/The time.*?\./.exec(await said({ time: "2090-02-01 09:00" }))[0]).toBe(
    'The time "2090-02-01 09:00" has no offset; add one, as in 2027-01-31T09:00:00Z.',
  );
});
