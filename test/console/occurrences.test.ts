import { expect, test } from "vitest";
import { calendarWorld, reminder } from "../series/calendar-world.ts";
import { signIn, visit } from "./visitor.ts";

const SERIES = { recurrence: "0 12 * * *", timezone: "Europe/Berlin" };

async function withSeries(fields) {
  const world = await calendarWorld();
  await world.client.schedule(reminder({ ...SERIES, ...fields }));
  await world.goTo("01-02T11:05");
  const visitor = await signIn(world);
  const act = async (action, occurrence, fields) => {
    const form = await (await visitor.timeline("s")).follow(
      `/${action}?id=s&occurrence=${encodeURIComponent(occurrence)}`,
    );
    return form.submit(`/${action}?`, { form_token: form.form_token, ...fields });
  };
  return { world, act };
}

test("an operator skips, moves and restores occurrences, and the page shows each", async () => {
  const { world, act } = await withSeries();
  await act("skip", "2090-01-03T12:00");
  await act("skip", "2090-01-05T12:00");
  const { text } = await act("move", "2090-01-04T12:00", { to: "2090-01-04 15:00" });
  expect(text).toMatch(/Tue 2090-01-03 12:00:00 Skipped.*Wed 2090-01-04 15:00:00 Moved from 2090-01-04 12:00/);
  expect(text).toContain("at 2090-01-04 14:00:00 UTC");
  await act("restore", "2090-01-05T12:00");
  await world.goTo("01-06T00:00");
  expect(world.sentAt()).toEqual(["01-02T11:00", "01-04T14:00", "01-05T11:00"]);
  expect(await world.sql("SELECT selected FROM duebell_actions WHERE operation = 'move'")).toEqual([
    { selected: '{"id":"s","occurrence":"2090-01-04T12:00","to":"2090-01-04 15:00"}' },
  ]);
});

test("a move past a neighbour is refused, and the form keeps what was typed", async () => {
  const { world, act } = await withSeries();
  const page = await act("move", "2090-01-03T12:00", { to: "2090-01-09 15:00" });
  expect([page.status, (await world.row("s")).exceptions]).toEqual([400, null]);
  expect(page.text).toContain("The new time is not before the occurrence 2090-01-04T12:00");
  expect(page.html).toContain('value="2090-01-09 15:00"');
  expect((await page.submit("/move?", { form_token: page.form_token, to: "2090-01-03 15:00" })).text).toContain(
    "Moved.",
  );
});

test("a follow-up links to its occurrence", async () => {
  const { world } = await withSeries({ follow_ups: [{ after: "2d" }] });
  await world.goTo("01-03T12:00");
  const page = await (await signIn(world)).timeline("s+1@2090-01-02T11:00:00.000Z");
  expect(page.text).toContain("Follow-up ofs, at 2090-01-02T12:00");
  const timeline = (await page.follow("id=s&before=")).text.split("Timeline")[1].split("Details")[0];
  expect([timeline.includes("Mon 2090-01-02"), timeline.includes("Tue 2090-01-03")]).toEqual([true, false]);
});

test("a viewer sees the exceptions, and no link to change them", async () => {
  const world = await calendarWorld(undefined, { authorize: () => ({ name: "vi", role: "viewer" }) });
  await world.client.schedule(reminder({ ...SERIES, exceptions: [{ skip: "2090-01-03T12:00" }] }));
  const page = await visit(world).timeline("s");
  expect([page.text.includes("12:00:00 Skipped"), page.link("occurrence=")]).toEqual([true, undefined]);
});
