// Over generated rows and lanes: what the status and the timeline say will happen is what the following ticks do.

import { env } from "cloudflare:workers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { STATE_NAMES } from "../../src/console/parts/states.ts";
import { signIn } from "../console/visitor.ts";
import { createWorld, email, hook, MINUTE, SECOND, SECRET, status, T0 } from "../support/world.ts";

const SEEDS = Array.from(
  { length: Number(env.SIMULATION_RUNS || 8) },
  (_, run) => Number(env.SIMULATION_SEED || 1) + run,
);
const TICKS_WATCHED = 16;

const pick = (...choices) => fc.constantFrom(...choices);
const scene = fc.record({
  ticksBefore: pick(0, 1, 2, 4),
  cronSecond: pick(0, 17, 44),
  /** The missing secret is set, and its holds are released, before the forecasts are read. */
  mendsHold: fc.boolean(),
  rows: fc.array(
    fc.record({
      lane: pick("working", "working", "failing", "throttled", "held", "mail", "mail"),
      /** Each of these is suppressed in another way, but for the first. */
      reader: pick("ada", "manual", "bounced", "offers", "acme"),
      topic: pick(null, "offers"),
      tenant: pick(null, "acme", "initech"),
      fallback: pick(null, null, "4m"),
      digest: pick(null, null, "desk"),
      minutes: pick(-30, -1, 0, 0, 3, 8),
      recurrence: pick(null, null, null, "every 7m", "*/5 * * * *", "0 25 * * *"),
      send_window: pick(null, null, "09:00-09:02", "09:09-10:00"),
      expires_after_ms: pick(null, null, 3 * MINUTE, 10 * MINUTE),
      ends_at: pick(null, null, null, T0 + 2 * MINUTE),
      pause: pick("never", "never", "never", "still", "until now"),
    }),
    { minLength: 20, maxLength: 20 },
  ),
});

async function setUp({ ticksBefore, mendsHold, rows }, offsetMs) {
  const world = await createWorld();
  world.onFetch = (request, proceed) => {
    if (request.url.includes("throttled")) return status(429, { "retry-after": "300" });
    return request.url.includes("failing") ? status(404) : proceed();
  };
  await world.sql(
    `INSERT INTO duebell_suppressions (address, topic, tenant, reason) VALUES ('manual@example.com', '', '', 'manual'),
       ('bounced@example.com', '', '', 'bounced'), ('offers@example.com', 'offers', '', 'unsubscribed'),
       ('acme@example.com', '', 'acme', 'unsubscribed')`,
  );
  const destination = (lane, reader, index) => {
    if (lane === "mail") return email(`${reader}@example.com`);
    if (lane === "held") return { ...hook(), secret: "ACME" };
    return hook("ok", lane === "throttled" ? `${lane}${index}.example.com` : `${lane}.example.com`);
  };
  await world.insert(
    ...rows.map(({ lane, reader, fallback, minutes, pause, ...columns }, index) => ({
      ...columns,
      // Few items would share a digest if they differed in every way.
      ...(columns.digest && { recurrence: null, ends_at: null, send_window: null, topic: null }),
      id: `r${index}`,
      tag: pause,
      paused: Number(pause !== "never"),
      next_fire_at: T0 + minutes * MINUTE,
      channels: [
        destination(columns.digest && lane === "failing" ? "working" : lane, reader, index),
        ...(fallback && !columns.digest ? [{ ...hook("ok", "fallback.example.com"), fallback }] : []),
      ],
    })),
  );
  for (let tick = 0; tick < ticksBefore; tick++) await world.tick(T0 + tick * MINUTE + offsetMs);
  world.time.jumpTo(T0 + ticksBefore * MINUTE + offsetMs - 30 * SECOND * Math.sign(ticksBefore) + 1);
  if (ticksBefore === 0) await world.setSqlClock();
  await world.sql("UPDATE notifications SET paused = 0 WHERE tag = 'until now'");
  if (mendsHold) {
    world.env.WEBHOOK_SECRET_ACME = SECRET;
    await world.sql("DELETE FROM held_destinations");
  }
  world.onFetch = (_, proceed) => proceed();
  return world;
}

/** Reads "What happens next" as an operator would. */
function readForecast(text, nextTick) {
  expect(text, text).toContain("What happens next");
  const [, sentence] = /What happens next: (.*?)( Cure:| Edit…| Replay…| Release hold)/.exec(text);
  const named = /(\d{4}-\S+) (\S+) UTC/.exec(sentence.replace(/.*If it is still waiting at/, ""));
  const at = named ? Date.parse(`${named[1]}T${named[2]}Z`) : nextTick;
  if (sentence.startsWith("Nothing")) return { kind: "nothing" };
  if (sentence.includes("a fallback is sent")) return { kind: "sent", at };
  if (sentence.includes("works again")) return { kind: "held", expires: sentence.includes("as expired") };
  if (sentence.includes("deletes it")) return { kind: "ended" };
  if (sentence.includes("nothing more sent")) return { kind: "skipped", at };
  if (sentence.startsWith("It is sent"))
    return { kind: "sent", at: sentence.includes("at the next tick") ? nextTick : at };
  return { kind: /dead-lettered as (\w+)/.exec(sentence)?.[1], at };
}

test.each(SEEDS)("in scene %i, ticks do what the status and the timeline said", async (seed) => {
  const [generated] = fc.sample(scene, { seed, numRuns: 1, unbiased: true });
  // Until there has been a tick, nothing shows at which second they start.
  const offsetMs = generated.ticksBefore > 0 ? generated.cronSecond * SECOND : 0;
  const world = await setUp(generated, offsetMs);
  const from = world.time.now;
  const nextTick = Math.ceil((from - offsetMs) / MINUTE) * MINUTE + offsetMs;
  const visitor = await signIn(world);
  const said = [];
  for (const row of await world.sql("SELECT * FROM duebell_status WHERE id = notification_id")) {
    const { text } = await visitor.timeline(row.id);
    expect(text).toContain(`${row.id}${STATE_NAMES[row.state][1]} `);
    const items = await world.sql("SELECT id FROM notifications WHERE digest_id = ?", row.id);
    // A digest that expires leaves its items as dead letters.
    const ids = [row, ...items].map(({ id }) => id);
    said.push({ row, ids, text, forecast: readForecast(text, nextTick) });
  }
  expect(said.length).toBeGreaterThan(3);

  for (let tick = 0; tick < TICKS_WATCHED; tick++) await world.tick(nextTick + tick * MINUTE);
  const lastTick = nextTick + (TICKS_WATCHED - 1) * MINUTE;
  const tickOf = (at) => at - ((at - offsetMs) % MINUTE);
  const [records, letters] = [await world.deliveryLog(), await world.deadLetters()];
  for (const { row, ids, text, forecast } of said) {
    const since = (list, time) => list.filter((one) => ids.includes(one.notification_id) && one[time] > from);
    const events = [
      ...since(records, "attempted_at").flatMap(({ outcome, attempted_at: at }) =>
        outcome === "delivered" ? { kind: "sent", at } : [],
      ),
      ...since(letters, "dead_at")
        .filter(({ reason, notification_id }) =>
          notification_id === row.id ? reason !== "partial" : forecast.kind === "expired",
        )
        .map(({ reason, dead_at }) => ({ kind: reason, at: dead_at })),
    ].sort((a, b) => a.at - b.at || Number(a.kind === "sent") - Number(b.kind === "sent"));
    const [first] = events.map(({ kind, at }) => ({ kind, at: tickOf(at) }));
    const context = `${JSON.stringify({ row, generated: generated.rows[row.id.slice(1)] })}\n${text}`;

    if (forecast.kind === "held") expect([undefined, forecast.expires && "expired"], context).toContain(first?.kind);
    else if (forecast.at === undefined || forecast.at > lastTick) expect(first, context).toBeUndefined();
    else if (forecast.kind === "skipped") {
      expect(first?.at ?? Infinity, context).toBeGreaterThan(forecast.at);
      const skips = since(records, "attempted_at").filter(({ outcome }) => outcome === "skipped");
      expect(
        skips.map(({ attempted_at }) => tickOf(attempted_at)),
        context,
      ).toContain(forecast.at);
    } else expect(first, context).toEqual(forecast);
    if (forecast.kind === "ended") expect(await world.row(row.id), context).toBeUndefined();
    if (first?.kind === "sent") {
      expect(["paused", "dead"], context).not.toContain(row.state);
      // An item's own time is the latest at which it goes.
      if (!text.includes("It goes with")) expect(first.at + MINUTE, context).toBeGreaterThan(row.next_attempt_at ?? 0);
    }
  }
});
