import { expect, test } from "vitest";
import extending from "../../docs/extending.md?raw";
import readme from "../../README.md?raw";
import { cli } from "../operations/callers.ts";
import { createWorld, DAY, HOUR, hook, T0 } from "../support/world.ts";

const guides = import.meta.glob("../../docs/guides/*.md", { query: "?raw", import: "default", eager: true });
const examples = import.meta.glob("../../examples/**/*.ts", { query: "?raw", import: "default", eager: true });

const blocks = (guide) =>
  [...guides[`../../docs/guides/${guide}.md`].matchAll(/```(\w*)\n(.+?)```/gs)].map(([, kind, code]) => ({
    kind,
    code,
  }));

test.each([
  ["booking", "booking/bookings.ts"],
  ["bounces", "newsletter/newsletter.ts"],
  ["digests", "digest/front-desk.ts"],
  ["escalation", "escalation/escalation.ts"],
  ["login-code", "login-code/worker.ts"],
  ["quiet-hours", "quiet-hours/worker.ts"],
  ["testing", "reminder/reminder.test.ts"],
  ["webhooks", "tenant-webhooks/sender.ts"],
])("the guide %s opens with code from the tested example %s", (guide, example) => {
  expect(examples[`../../examples/${example}`]).toContain(blocks(guide)[0].code);
});

test("the webhook guide's code for disabling and sending again is the tested example's", () => {
  const [, disabling, sendingAgain] = blocks("webhooks");
  expect(examples["../../examples/tenant-webhooks/sender.ts"]).toContain(disabling.code);
  expect(examples["../../examples/tenant-webhooks/history.ts"]).toContain(sendingAgain.code);
});

test("all the code of the guide to reminders is the tested example's", () => {
  const example = examples["../../examples/medication/medication.ts"];
  expect(blocks("reminders").map(({ code }) => example.includes(code))).toEqual([true, true, true, true]);
});

test("the recipe for an announcement is a tested example", () => {
  expect(examples["../../examples/announcement/announcement.ts"]).toContain(blocks("email").at(-1).code);
});

test("the code for a second provider, and for an unsubscribe page, is that of tested examples", () => {
  expect(guides["../../docs/guides/login-code.md"]).toContain(examples["../../examples/login-code/second-provider.ts"]);
  expect(extending).toContain(examples["../../examples/newsletter/page.ts"]);
});

test("the README's Worker is a tested example", () => {
  expect(readme).toContain(examples["../../examples/reminder/worker.ts"]);
});

test("the commands that open the guide to replaying find a dead letter and send it again", async () => {
  const world = await createWorld();
  await world.insert({ id: "booking:42:1h", channels: [hook("status/500")], backoff: "1m" });
  await world.tick();
  await world.tick(T0 + HOUR);

  const answers = [];
  for (const line of blocks("replaying")[0].code.match(/^npx .*/gm)) {
    const [words, ...flags] = line.replace("npx duebell ", "").split(" --");
    const values = flags.map((flag) => flag.split(" ")).map(([name, value = true]) => [name, value]);
    answers.push((await cli(world, words.split(" "), Object.fromEntries(values))).out);
  }

  expect(answers).toEqual([
    expect.stringContaining("it is a dead letter"),
    expect.stringContaining("http_500"),
    "Would replay 1 dead letter.",
    expect.stringContaining("1 dead letter replayed."),
  ]);
  expect(await world.deadLetters()).toEqual([]);
});

test("the statement for after a restore parks the one-shots that are due, and nothing else", async () => {
  const world = await createWorld();
  const past = Date.parse("2020-01-01");
  await world.insert(
    { id: "due", next_fire_at: past },
    { id: "event", next_fire_at: past, tag: "duebell.outcomes" },
    { id: "later", next_fire_at: T0 + DAY },
    { id: "series", next_fire_at: past, recurrence: "0 9 * * *" },
  );

  await world.sql(blocks("upgrading").find(({ kind }) => kind === "sql").code);

  expect((await world.deadLetters()).map(({ id }) => id)).toEqual(["due"]);
  await cli(world, ["replay"], { "error-code": "parked" });
  await world.tick();
  expect(world.receiver.requests.map(({ body }) => body.data.id)).toContain("due");
});
