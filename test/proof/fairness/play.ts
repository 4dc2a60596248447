// Plays a load against the real Worker, and holds each row's time of arrival against the bound.

import { createWorld, email, hang, hook, MINUTE, SECOND, slack, status, T0 } from "../../support/world.ts";
import { deadline } from "./bound.ts";
import { TICKS } from "./load.ts";

function destinationOf({ kind }, number) {
  if (kind === "slack") return slack(`C${number}`);
  if (kind === "email") return email();
  return { ...hook("in", `burst${number}.example.com`), secret: kind === "missing secret" ? "NONE" : undefined };
}

/** An earlier burst's rows are older than a later one's, so that each has all those before it in its way. */
function rowsOf({ rows, rejected = { rows: 0 }, minute, urgentEvery }, number) {
  return Array.from({ length: rows + rejected.rows }, (_, index) => ({
    title: `t${number}-${index}`,
    at: T0 + (minute - 1) * MINUTE + number * 5000 + index,
    urgent: Boolean(urgentEvery) && index % urgentEvery === urgentEvery - 1,
    rejected: rejected.place === "first" ? index < rejected.rows : index >= rows,
  }));
}

/** Gives the promises that were broken, and how many rows had a deadline to meet. */
export async function play(load) {
  const world = await createWorld();
  const { time } = world;
  const bursts = load.bursts.map((burst, number) => ({ ...burst, number, own: rowsOf(burst, number) }));
  const rejected = new Set(bursts.flatMap(({ own }) => own.filter((row) => row.rejected).map(({ title }) => title)));
  const tickNow = () => Math.floor((time.now - T0) / MINUTE);
  const sentInTick = new Map();

  world.onFetch = async (request, proceed) => {
    const burst = bursts[/burst(\d)/.exec(request.url)?.[1]];
    if (burst?.kind === "hung host") return hang(request);
    const [titles, tick] = [(await request.clone().text()).match(/t\d-\d+/g) ?? [], tickNow()];
    await time.sleep(burst?.latencyMs ?? 100);
    if (tick < burst?.outage || rejected.has(titles[0])) return status(500);
    for (const title of titles) if (!sentInTick.has(title)) sentInTick.set(title, tick);
    return proceed();
  };

  for (let tick = 0; tick < TICKS; tick++) {
    for (const burst of bursts.filter(({ minute }) => minute === tick)) {
      await world.insertMany(burst.own.length, (index) => ({
        title: burst.own[index].title,
        next_fire_at: burst.own[index].at,
        priority: burst.own[index].urgent ? "high" : "normal",
        channels: [destinationOf(burst, burst.number)],
        send_window: burst.opensAt ? `09:0${burst.opensAt}-18:00` : null,
      }));
    }
    const runs = [world.startTick(T0 + tick * MINUTE)];
    if (tick === load.killedTick) time.sleep(3 * SECOND).then(runs[0].kill);
    while (runs.length <= load.consumers) {
      runs.push(world.start((env) => world.worker.queue({ messages: [{ body: {} }] }, env)));
    }
    await time.until(Promise.all(runs.map(({ done }) => done)));
  }

  const violations = [];
  let checked = 0;
  for (const burst of bursts) {
    const due = burst.own
      .map((row) => ({ ...row, by: deadline(row, burst, burst.own, load) }))
      .filter(({ by }) => by < TICKS);
    const late = due.filter(({ title, by }) => !(sentInTick.get(title) <= by));
    checked += due.length;
    if (late.length > 0) {
      const [{ title, by }] = late;
      violations.push(
        `${late.length} rows were late: ${title} was owed by tick ${by}, and went in ${sentInTick.get(title) ?? "none"}`,
      );
    }
  }
  const visible = [
    ...world.slack.messages.map(({ text }) => text),
    ...world.resend.emails.map(({ subject }) => subject),
  ];
  if (new Set(visible).size < visible.length) violations.push("a Slack message or an e-mail was sent twice");
  const lost = (await world.deadLetters()).filter(({ title }) => !rejected.has(title));
  if (lost.length > 0) violations.push(`${lost.length} rows that nobody rejects are dead letters`);
  return { violations, checked };
}
