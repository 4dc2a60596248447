// What the console says must be so.

import { describe, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { cli } from "../operations/callers.ts";
import { listeningWorld } from "../support/feedback.ts";
import { createWorld, DAY, email, HOUR, hook, MINUTE, slack, status, T0 } from "../support/world.ts";
import { fail, GONE } from "./helpers.ts";
import { signIn } from "./visitor.ts";

async function after(rows, settings) {
  const world = await createWorld({ settings });
  await world.insert(...[rows].flat().map((row) => ({ id: "a", ...row })));
  await world.tick();
  const visitor = await signIn(world);
  const open = (action) => visitor.open(`/console/notification/${action}?id=a`);
  const act = async (action, fields) => {
    const page = await open(action);
    return page.submit(`/${action}?`, { form_token: page.form_token, ...fields });
  };
  return {
    world,
    visitor,
    open,
    act,
    client: createClient(world.db),
    page: async (id = "a") => (await visitor.timeline(id)).text,
  };
}

describe("Send now", () => {
  const LATER = { next_fire_at: T0 + DAY + 3 * HOUR, expires_after_ms: HOUR };

  test("is refused while the row's window is closed, by every way in", async () => {
    const { world, visitor, open, client } = await after({ ...LATER, send_window: "12:00-13:00" });
    expect((await visitor.timeline("a")).link("/send?")).toBeUndefined();
    expect((await open("send")).text).toMatch(/It cannot be sent now.*12:00-13:00 \(UTC\), is closed/);
    expect((await cli(world, ["send-now", "a"])).err).toContain("is closed");
    await expect(client.send("a")).rejects.toMatchObject({ name: "Conflict" });
    expect(await world.row("a")).toMatchObject(LATER);
  });

  test("is refused if the row would expire behind a hold, and otherwise foretells the wait", async () => {
    const mail = { channels: [email()] };
    const rows = [
      { ...LATER, ...mail },
      { id: "first", ...mail },
    ];
    const { world, open, client } = await after(rows, { RESEND_API_KEY: undefined });
    expect((await open("send")).text).toContain("could expire first");
    expect((await cli(world, ["send-now", "a"])).err).toContain("could expire first");
    await client.update("a", { expires_after_ms: null });
    expect((await open("send")).text).toContain(
      "It is sent once the lane email works again. If it still waits at 2090-01-03 09:00",
    );
  });

  test("says what it foretells for the row as it would be, and when it spends the last attempt", async () => {
    const { world, open, act } = await after({ channels: [hook("status/500")], backoff: "1h,1h" });
    expect((await open("send")).text).toMatch(/It is sent at once.*it has 1 retry left/);
    await act("send");
    expect((await open("send")).text).toContain("This is its last attempt");
    await act("send");
    expect(await world.deadLetters()).toHaveLength(1);
  });
});

describe("Edit", () => {
  test("shows a replay's own time, and moving that spares whoever has accepted", async () => {
    const { world, open, act } = await after({ channels: [slack(), ...GONE] });
    await act("edit", { "1.url": hook().url, time: "2090-01-03 10:00Z", replay: "1" });
    expect((await open("edit")).html).toContain('value="2090-01-03 10:00:00Z"');
    await act("edit", { time: "2090-01-03 11:00Z" });
    expect((await cli(world, ["edit", "a"], { at: String(T0 + DAY + 3 * HOUR) })).code).toBe(0);
    await world.tick(T0 + DAY + 2 * HOUR);
    expect(world.receiver.events).toEqual([]);
    await world.tick(T0 + DAY + 3 * HOUR);
    expect([world.receiver.events.length, world.slack.messages.length]).toEqual([1, 1]);
  });

  test.each([["a@x.com, b@x.com"], [["a@x.com, b@x.com"]]])("mends %j just by saving it", async (to) => {
    const { world, open, act } = await after({ channels: [email(to)] });
    expect(/<button[^>]*>([^<]*)/.exec((await open("edit")).html.split("<main")[1])[1]).toBe("Save and replay");
    await act("edit", { "0.to": "a@x.com, b@x.com", replay: "1" });
    expect(world.resend.emails).toMatchObject([{ to: ["a@x.com", "b@x.com"] }]);
  });

  test.each([
    [{ channels: [email("a@x")] }, { "0.to": "a@x" }, "“To” of destination 1 must end in a whole domain"],
    [{ channels: [...GONE, email("a@x")] }, { "0.remove": "on" }, "“To” of destination 2"],
    [{ channels: GONE }, { "new.type": "webhook", "new.address": "nonsense" }, "The new destination"],
    [{ channels: GONE }, { time: "soon" }, "The time"],
    [{ recurrence: "0 25 * * *" }, {}, "The notification's recurrence cannot be used"],
  ])("does not replay %j with %j, and names the form's field", async (row, fields, mistake) => {
    const { world, act } = await after(row);
    expect((await act("edit", { ...fields, replay: "1" })).text).toContain(`Nothing was saved. ${mistake}`);
    expect(await world.deadLetters()).toHaveLength(1);
  });

  test("outlasts its session", async () => {
    const { world, open } = await after({ next_fire_at: T0 + DAY });
    const form = await open("edit");
    world.time.jumpTo(T0 + 13 * HOUR);
    const signInForm = await form.submit("/edit?", { form_token: form.form_token, "0.url": hook("new").url });
    const hidden = ({ html }) =>
      Object.fromEntries(
        Array.from(
          html.split("<main")[1].matchAll(/type="hidden" name="([^"]*)" value="([^"]*)"/g),
          ([, name, value]) => [name, value],
        ),
      );
    const again = await signInForm.submit("sign-in", { ...hidden(signInForm), token: "wrong" });
    const kept = await again.submit("sign-in", { ...hidden(again), token: world.env.API_TOKEN });
    expect((await world.row("a")).channels).not.toContain("/new");
    expect((await kept.submit("/edit?", hidden(kept))).text).toMatch(/^Saved/);
    expect((await world.row("a")).channels).toContain("/new");
  });
});

describe("what became of it", () => {
  test("a mended dead letter is to be replayed", async () => {
    const { visitor, act, page } = await after({ channels: GONE });
    await act("edit", { "0.url": hook().url });
    for (const text of [await page(), (await visitor.open("/console/dead-letters")).text]) {
      expect(text).toContain("has not been replayed. Replay it.");
      expect(text).not.toContain("discard the dead letter");
    }
  });

  test("an item has failed if its digest has", async () => {
    const rows = [
      { digest: "d", channels: GONE },
      { id: "b", digest: "d", channels: [hook("status/500")] },
    ];
    const { page } = await after(rows);
    expect(await page()).toMatch(/Cure: .*Not deliveredhttp_410/);
    expect(await page("b")).toContain("To be retried");
  });

  test("a cancel that came too late says so", async () => {
    const world = await createWorld();
    const visitor = await signIn(world);
    await world.insert({ id: "a" });
    let said;
    world.onFetch = async (_, proceed) => {
      await world.time.sleep(1000);
      await world.setSqlClock();
      said = (await (await visitor.open("/console/notification/cancel?id=a")).submit("/cancel?")).text;
      return proceed();
    };
    await world.tick();
    expect(said).toMatch(/^That may have come too late/);
    expect((await visitor.timeline("a")).text).toMatch(/^a(Cancelled too late|Delivered)/);
  });

  test("sending a one-shot again makes it no series, and does not change how it ended", async () => {
    const { world, visitor, client, page } = await after({ tag: "t", channels: [email()] }, { KEEP_SENT_DAYS: 1 });
    const { id } = await client.resend("a");
    expect(await page()).toMatch(/Delivered.*A copy of it is to be sent again.*To be sent again/);
    expect(await page(id)).toContain("A copy of");
    await world.tick();
    await client.suppress({ address: "ada@example.com" });
    await client.resend("a");
    await world.tick();
    expect(await page()).toMatch(/Delivered 1 destination accepted it.*Skipped · sent again.*Delivered · sent again/);
    expect(await page()).not.toMatch(/series|leftover/i);
    expect((await visitor.search("t")).text).toMatch(/finished.*aDelivered/);
  });
});

describe("what waits", () => {
  test("the overview does not say that nothing waits while a tenant's rows are held", async () => {
    const world = fail(await listeningWorld(), "hooks", () => status(500));
    await world.insertMany(7, () => ({ tenant: "acme" }));
    await world.ticks(2);
    const { text } = await (await signIn(world)).open("/console");
    expect(text).toMatch(/Healthy.*own lanes are held/);
    expect(text).not.toContain("nothing that is due");
  });

  test("a list gives the date of a row that is weeks away, although its lane is held", async () => {
    const mail = { tag: "t", channels: [email()] };
    const { visitor } = await after([mail, { id: "far", ...mail, next_fire_at: T0 + 21 * DAY }], {
      RESEND_API_KEY: undefined,
    });
    expect((await visitor.search("t")).text).toMatch(
      /aHeld.*once its lane works.*farScheduledin 21 daysif its lane works by then/,
    );
  });

  test.each([
    [{}, ["Tue 08:00", "Tue 09:00", "Wed 08:00", "Wed 09:00", "Thu 08:00"]],
    [
      { recurrence: "0 7,9 * * *", expires_after_ms: MINUTE },
      ["Tue 09:00", "Wed 09:00", "Thu 09:00", "Fri 09:00", "Sat 09:00"],
    ],
  ])("next occurrences of %j are those that its window allows", async (row, times) => {
    const { page } = await after({
      recurrence: "0 */3 * * *",
      send_window: "08:00-10:00",
      next_fire_at: T0 + HOUR,
      ...row,
    });
    const listed = (await page()).split("Next occurrences")[1].split("Timeline")[0];
    expect(Array.from(listed.matchAll(/(\w{3}) \S+ (\d\d:\d\d)/g), ([, day, time]) => `${day} ${time}`)).toEqual(times);
  });
});

describe("search", () => {
  test("a tenant's deliveries have their titles and recipients, apart from a user's of that name", async () => {
    const rows = [
      { title: "Invoice", tenant: "acme", channels: [{ ...email(), cc: "bob@example.com" }] },
      { id: "b", tenant: "globex", user_id: "acme" },
    ];
    const { visitor, page } = await after(rows, { KEEP_SENT_DAYS: 1 });
    const results = await visitor.search("acme");
    expect(results.text).toMatch(
      /User acme: finished.*Hellob.*Tenant acme: finished.*InvoiceaDeliveredto ada@example.com, bob@example.com/,
    );
    expect((await results.follow("q=acme&by=tenant")).text).not.toContain("globex");
    expect(await page()).toContain("With copies to bob@example.com");
    expect((await visitor.search("bob@example.com")).text).toContain("with copies to bob@example.com");
  });

  test("an address that is also an id finds both", async () => {
    const { visitor } = await after([{ channels: [email()] }, { id: "ada@example.com" }]);
    expect((await visitor.search("ada@example.com")).text).toMatch(/That is the id of a notification.*Past messages/);
  });

  test("a finished tag shows its counts", async () => {
    const { visitor } = await after([{ tag: "launch" }, { id: "b", tag: "launch" }]);
    expect((await visitor.search("launch")).text).toContain("Pending0Dead0Delivered2Skipped0Cancelled0Bounced0");
  });

  test("a filter is trimmed, unless a tenant has those spaces", async () => {
    const rows = [
      { tenant: "acme", channels: GONE },
      { id: "b", tenant: " x", channels: GONE },
    ];
    const { visitor } = await after(rows);
    for (const tenant of [" acme ", " x"])
      expect((await visitor.open(`/console/dead-letters?${new URLSearchParams({ tenant })}`)).text).toContain(
        "1 dead letter,",
      );
  });

  test.each(["email", "slack", "webhook"])("an address of only spaces is refused for %s", async (channel) => {
    const { visitor } = await after({});
    const { form_token } = await visitor.open("/console");
    const page = await visitor.post("/console/suppressions", { form_token, address: "  ", channel });
    expect([page.status, page.text.includes("The address must not be empty")]).toEqual([400, true]);
  });
});
