// Any mix of edits, across clock changes and the date line, against the calendar in model.ts.

import fc from "fast-check";
import { expect, test } from "vitest";
import { DAY, HOUR, MINUTE } from "../support/world.ts";
import { calendarWorld, reminder, short, utc } from "./calendar-world.ts";
import { Calendar, localOf, nameOf } from "./model.ts";

const HISTORIES = 35;

const zone = fc.constantFrom(
  ...[
    "Europe/Berlin",
    "America/New_York",
    "Asia/Kolkata",
    "Australia/Lord_Howe",
    "Pacific/Kiritimati",
    "Pacific/Pago_Pago",
  ],
);
const hours = fc.subarray([2, 8, 14, 20], { minLength: 1, maxLength: 3 });
const rule = fc.oneof(
  fc.record({ hours, everyDays: fc.constant(1) }),
  fc.record({ hours, everyDays: fc.integer({ min: 1, max: 3 }), count: fc.integer({ min: 8, max: 60 }) }),
);
const step = fc.record({
  edit: fc.constantFrom("zone", "zone", "rule", "skip", "restore", "holiday", "move", "reschedule", "pause", "save"),
  zone,
  rule,
  nth: fc.nat(3),
  flag: fc.boolean(),
  inSql: fc.boolean(),
  shift: fc.constantFrom(-2, -1, 1, 2),
  /** With none, the next edit comes before any tick. */
  hoursAfter: fc.oneof(fc.constant(0), fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 50 })),
});
// The clocks change on March 12 in New York, March 26 and October 29 in Berlin, and April 2 on Lord Howe.
const history = fc.record({
  day: fc.constantFrom("03-08", "03-22", "03-29", "10-25"),
  zone,
  rule,
  steps: fc.array(step, { minLength: 14, maxLength: 14 }),
});

const textOf = ({ hours, everyDays, count }) =>
  count ? `FREQ=DAILY;INTERVAL=${everyDays};BYHOUR=${hours};BYMINUTE=30;COUNT=${count}` : `30 ${hours} * * *`;

const saved = ({ rule, zone, start }) =>
  reminder({ recurrence: textOf(rule), timezone: zone, next_fire_at: nameOf(start) });

/** Makes one edit to both. */
async function edit(world, model, step, now) {
  const { client, statements } = world;
  const perform = (name, ...args) => (step.inSql ? world.db.batch(statements[name](...args)) : client[name](...args));
  const set = (column, value) =>
    step.inSql ? world.sql(`UPDATE notifications SET ${column} = ?`, value) : client.update("s", { [column]: value });
  const local = model.ahead()[step.nth];
  const [next] = model.ahead();
  const isAhead = local && model.timeOf(local) > now;

  if (step.edit === "pause" || model.paused) {
    model.paused = !model.paused;
    if (!model.paused) model.passOver(now);
    await set("paused", Number(model.paused));
  } else if (step.edit === "zone") {
    model.zone = step.zone;
    await (step.flag ? set("timezone", step.zone) : perform("replace", saved(model)));
  } else if (step.edit === "rule") {
    model.setRule(step.rule, now);
    await (step.flag ? set("recurrence", textOf(step.rule)) : perform("replace", saved(model)));
  } else if (step.edit === "save") {
    await perform("replace", { ...saved(model), ...(step.flag && { next_fire_at: undefined }) });
  } else if (step.edit === "holiday") {
    const first = localOf(now, model.zone) - (localOf(now, model.zone) % DAY) + (step.nth + 1) * DAY;
    const [from, until] = [first, first + DAY].map((day) => nameOf(day).slice(0, 10));
    model.setHoliday(first, 2, step.flag);
    await perform(step.flag ? "skip" : "restore", { user_id: "ada" }, { from, until });
  } else if (step.edit === "reschedule" && model.timeOf(next) > now) {
    model.restore(next);
    model.moves.set(next, next + step.shift * HOUR);
    await perform("reschedule", "s", model.timeOf(next));
  } else if (step.edit === "move" && isAhead) {
    model.restore(local);
    model.moves.set(local, local + step.shift * HOUR);
    await perform("move", "s", nameOf(local), nameOf(model.moves.get(local)));
  } else if (["skip", "restore"].includes(step.edit) && isAhead) {
    if (step.edit === "restore" || !model.isSkipped(local)) model.restore(local);
    if (step.edit === "skip" && !model.isSkipped(local)) model.skips.add(local);
    await perform(step.edit, "s", nameOf(local));
  }
}

test.each(fc.sample(history, { seed: 1, numRuns: HISTORIES }).map((one, index) => [index, one]))(
  "history %i: upcoming, the ticks and the model agree, and no local time is sent twice",
  async (_, { day, zone, rule, steps }) => {
    let now = utc(`${day}T00:07`);
    const world = await calendarWorld(now);
    const model = new Calendar(utc(`${day}T00:00`) + DAY, rule, zone);
    await world.client.schedule(saved(model));
    const expected = { sent: [], skipped: [], collapsed: [] };
    const story = [`${short(now)} ${textOf(rule)} ${zone}`];

    const pass = async (ms) => {
      const [first, last] = [now + MINUTE, now + ms];
      const done = model.run(first, last);
      const said = (await world.client.upcoming("s", { limit: 16 })).filter(({ at }) => at && at <= last);
      const foretold = said.map(({ occurrence, at }) => ({ occurrence, at: Math.max(at, first) }));
      expect(foretold, story.join("\n")).toEqual(done.sent);
      for (const kind of Object.keys(done)) expected[kind].push(...done[kind]);
      await world.goTo(last);
      now = last;
      expect(world.sentAt(), story.join("\n")).toEqual(expected.sent.map(({ at }) => short(at)));
    };

    for (const step of steps) {
      // A new rule goes on after now, and that is a different local time if the zone changes in the same minute.
      const isAlone = step.edit === "rule" || model.paused;
      if (isAlone) await pass(2 * MINUTE);
      if (model.ahead().length === 0) break;
      await edit(world, model, step, now);
      story.push(
        `${short(now)} ${step.edit} ${textOf(model.rule)} ${model.zone} ${[step.nth, step.flag, step.shift, model.paused]}`,
      );
      if (isAlone || step.hoursAfter > 0) await pass(step.hoursAfter * HOUR + 2 * MINUTE);
    }
    await pass(2 * DAY);

    const names = expected.sent.map(({ occurrence }) => occurrence);
    expect(names).toEqual([...new Set(names)].sort());
    const skipped = (await world.notSent()).filter((record) => record.endsWith("skipped skipped"));
    expect(skipped.sort(), story.join("\n")).toEqual(
      expected.skipped.map((at) => `${short(at)} skipped skipped`).sort(),
    );
    expect(world.events("occurrences.collapsed").length > 0).toBe(expected.collapsed.length > 0);
    expect(await world.deadLetters()).toEqual([]);
  },
);
