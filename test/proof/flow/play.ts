// Plays traffic against the real Worker, with its runs overlapping as they would, and notes when each thing happened.

import { withD1Latency } from "../../delivery/traffic.ts";
import { createWorld, currentInvocation, email, HOUR, hook, MINUTE, slack, T0 } from "../../support/world.ts";

const MOST_TICKS = 30;
const MOST_IN_A_TRICKLE = 100;
/** The first tick is scheduled within the minute after T0, which is 09:01. */
const WINDOWS = {
  opens: { send_window: "09:03-18:00", opensAt: T0 + 3 * MINUTE },
  closes: { send_window: "08:00-09:01", closesAt: T0 + 2 * MINUTE },
};
const DESTINATIONS = { email: (name) => email(`${name}@example.com`), slack: () => slack(), host: () => hook() };

function rowsOf(stream, number) {
  const { lane, gapMs, tenant, priority, extra } = stream;
  const count = gapMs > 0 ? Math.min(stream.rows, MOST_IN_A_TRICKLE, MINUTE / gapMs) : stream.rows;
  return Array.from({ length: count }, (_, index) => ({
    ...{ id: `s${number}-${index}`, tenant, rank: ["high", "normal", "low"].indexOf(priority) },
    // A tenant's webhooks have a lane of their own.
    lane: lane === "host" ? `host ${tenant}` : lane,
    isSuppressed: extra === "suppressions" && lane === "email" && index % 3 === 0,
    ...{ opensAt: -Infinity, closesAt: Infinity, ...WINDOWS[stream.window] },
  }));
}

/** Gives each row with its times, each run, and each request. */
export async function play({ streams, d1Ms, providerMs, cronSecond, lateMs, settings, hasConsumer }) {
  const world = await createWorld({ settings });
  const { time } = world;
  const firstTick = T0 + MINUTE + cronSecond * 1000;
  const until = (at) => time.sleep(Math.max(0, at - time.now));
  const [rows, runs, requests] = [new Map(), [], []];
  const track = (invocation, facts) => {
    const run = Object.assign(invocation, { startedAt: time.now, ...facts });
    runs.push(run);
    return run.done.then(() => Object.assign(run, { endedAt: time.now }));
  };

  withD1Latency(world, d1Ms);
  world.onFetch = async (request, proceed) => {
    const [at, run] = [time.now, currentInvocation.getStore()];
    const carried = [...new Set((await request.clone().text()).match(/s\d-\d+/g))].map((id) => rows.get(id));
    for (const row of carried) Object.assign(row, { sentAt: at, sentBy: run, sends: (row.sends ?? 0) + 1 });
    requests.push({ lane: carried[0]?.lane, from: at, to: at + providerMs });
    return time.sleep(providerMs).then(proceed);
  };

  async function insert(stream, some) {
    for (const { id } of some.filter(({ isSuppressed }) => isSuppressed))
      await world.sql("INSERT INTO duebell_suppressions (address) VALUES (?)", `${id}@example.com`);
    const fallback = stream.extra === "fallback" ? [{ ...slack("CFALLBACK"), fallback: "1h" }] : [];
    for (const [index, row] of some.entries()) {
      rows.set(row.id, Object.assign(row, { insertedAt: time.now, dueAt: time.now - some.length + index }));
    }
    await world.insert(
      ...some.map(({ id, dueAt, tenant, send_window = null }) => ({
        ...{ id, title: id, next_fire_at: dueAt, priority: stream.priority, send_window, ...(tenant && { tenant }) },
        ...(stream.extra === "codes" && { on_expiry: "discard", expires_after_ms: HOUR }),
        channels: [DESTINATIONS[stream.lane](id), ...fallback],
      })),
    );
  }

  async function flow(stream, number) {
    const all = rowsOf(stream, number);
    const requested = [];
    for (const [index, some] of (stream.gapMs > 0 ? all.map((row) => [row]) : [all]).entries()) {
      await until(firstTick + stream.startMs + index * stream.gapMs);
      await insert(stream, some);
      const ids = some.map(({ id }) => id);
      const sendNow = (env) => world.worker.sendNow(ids, env);
      if (stream.sendsNow) requested.push(track(world.start(sendNow), { kind: "request", ids }));
    }
    await Promise.all(requested);
  }

  async function tickUntilDone() {
    const started = [];
    const isPending = ({ sentAt, isSuppressed, closesAt }) => !sentAt && !isSuppressed && closesAt === Infinity;
    for (let tick = 0; tick < MOST_TICKS && (tick < 3 || [...rows.values()].some(isPending)); tick++) {
      const scheduledAt = firstTick + tick * MINUTE;
      await until(scheduledAt + lateMs);
      started.push(track(world.startTick(scheduledAt), { kind: "tick", scheduledAt }));
      const consume = (env) => world.worker.queue({ messages: [{ body: {} }] }, env);
      if (hasConsumer) started.push(track(world.start(consume), { kind: "consumer" }));
    }
    await Promise.all(started);
  }

  await time.until(Promise.all([...streams.map(flow), tickUntilDone()]));
  return { rows: [...rows.values()], runs, requests, settings };
}
