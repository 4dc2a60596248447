// Plays a history against the real Worker, then lets the faults stop, and holds the outcome against the model.

import { currentInvocation } from "../../support/virtual-time.ts";
import { createWorld, MINUTE, SECOND, T0 } from "../../support/world.ts";
import { checkEvents } from "./events.ts";
import { GONE, INCOMING_PATH, REJECTED } from "./history.ts";
import { addressOf, Model } from "./model.ts";
import { connectionLost, createNetwork } from "./network.ts";
import { createOwner, stampOccurrence } from "./owner.ts";

const LONGEST_LEASE_MS = 65 * SECOND;
const MAX_TICKS_TO_DRAIN = 60;
const UNREACHABLE = [GONE, REJECTED].map(addressOf);

/** Gives the promises that were broken, the states that were reached, and each invocation's `calls`. */
export async function play({ settings = {}, historyScope = true, rows, rounds, fates = [], tellsOutcomes = false }) {
  const events = [];
  const onOutcome = tellsOutcomes ? (event) => void events.push(event) : undefined;
  const world = await createWorld({
    settings: { SLACK_WEBHOOK_OPS: `https://hooks.slack.com${INCOMING_PATH}`, ...settings },
    options: { onOutcome, prepare: rows.some(({ everyMinutes }) => everyMinutes) ? stampOccurrence : undefined },
  });
  const { time } = world;
  const reached = new Set();
  const count = (state) => state && reached.add(state);
  const model = new Model(world.logs);
  const owner = createOwner(world, model, rows);
  const network = createNetwork(world, model, fates, count);
  const invocations = [];
  const waitUntil = (at) => at > time.now && time.until(time.sleep(at - time.now));

  if (!historyScope) world.slack.scopes.delete("channels:history");
  world.resend.rejectedAddresses.add(REJECTED.to);
  world.onD1 = (_, proceed, invocation) => intercept("d1", invocation, proceed);
  world.onFetch = (request, proceed, invocation) =>
    intercept("fetch", invocation, () => network.carry(request, proceed, invocation));
  // Freezing cannot stop code that is already running. What that goes on to send is dropped, not held for later.
  const send = globalThis.fetch;
  globalThis.fetch = (...args) =>
    currentInvocation.getStore()?.frozen?.promise.then(() => Promise.reject(connectionLost())) ?? send(...args);

  async function intercept(kind, invocation, proceed) {
    const call = invocation.calls.push(kind) - 1;
    const strike = async (when) => {
      for (const { what } of invocation.mishaps.filter((mishap) => mishap.call === call && mishap.when === when)) {
        count(`${what.kind === "owner" ? `${what.action.act} mid-flight` : what.kind}`);
        await befall(what, invocation);
      }
    };
    await strike("before");
    if (invocation.killed) return undefined;
    if (kind === "d1") await invocation.frozen?.promise;
    if (kind === "d1" && invocation.d1Down) throw new Error("D1_ERROR: internal error");
    const answer = await proceed();
    await strike("after").catch((error) => {
      if (answer.sending) answer.sending.heard = false;
      throw error;
    });
    if (kind === "d1" && invocation.d1Down) throw new Error("D1_ERROR: internal error");
    return answer;
  }

  async function befall(what, invocation) {
    if (what.kind === "disconnect") throw connectionLost();
    if (what.kind === "owner") await owner.act(what.action);
    if (what.kind === "d1 down") Object.assign(invocation, { d1Down: true, failed: true });
    if (what.kind === "kill") Object.assign(invocation, { failed: true }).kill();
    if (what.kind === "freeze" && !invocation.frozen) {
      Object.assign(invocation, { wasFrozen: true }).freeze();
      const thaw = () => Object.assign(invocation, { outlivedLease: what.ms >= LONGEST_LEASE_MS }).thaw();
      currentInvocation.run(undefined, () => time.sleep(what.ms).then(thaw));
    }
  }

  function start({ kind, mishaps = [] }, minute) {
    if (invocations.some(({ endedAt, frozen }) => !endedAt && !frozen)) count("overlapping runs");
    const invocation =
      kind === "tick"
        ? world.startTick(minute)
        : world.start((env) => world.worker.queue({ messages: [{ body: {} }] }, env));
    Object.assign(invocation, { mishaps, calls: [], startedAt: model.step() });
    invocation.ended = invocation.done
      .catch((error) => {
        const hasCause = mishaps.some(({ what }) => what.kind === "d1 down" || what.kind === "freeze");
        if (!hasCause) model.violations.push(`an invocation threw ${error.stack}`);
      })
      .then(() => {
        invocation.endedAt = model.step();
      });
    invocations.push(invocation);
    return invocation;
  }

  /** Ticks until no row is pending. It passes over the minutes in which nothing is due and no row awaits a probe. */
  async function drain() {
    for (let ticks = 0; ; ticks++) {
      const snapshot = await owner.look();
      model.checkNothingLost(snapshot);
      const pending = snapshot.rows.filter(({ next_fire_at }) => next_fire_at !== null);
      if (snapshot.rows.some(({ parent_id }) => parent_id)) count("leftover");
      if (snapshot.rows.some(({ waiting_on }) => waiting_on)) count("row in line");
      for (const { reason } of snapshot.deadLetters) count(`dead letter: ${reason}`);
      if (pending.length === 0) return snapshot;
      if (ticks === MAX_TICKS_TO_DRAIN) {
        model.violations.push(`the queue did not drain: ${JSON.stringify(pending)}`);
        return snapshot;
      }
      const paused = pending.filter(({ paused, parent_id }) => paused && !parent_id);
      for (const { id } of paused) await owner.act({ act: "resume", row: Number(id.slice(1)) });
      const probing = pending.some(({ waiting_on }) => waiting_on);
      const due = probing ? 0 : Math.min(...pending.map(({ next_fire_at }) => next_fire_at));
      const minute = Math.ceil(Math.max(time.now + 1, due) / MINUTE) * MINUTE;
      await time.until(start({ kind: "tick" }, minute).ended);
    }
  }

  await owner.insertAll();
  let minute;
  for (const { minutesLater = 1, actions = [], outage = null, first, others = [] } of rounds) {
    minute = minute === undefined ? T0 : minute + minutesLater * MINUTE;
    await waitUntil(minute);
    network.outage = outage;
    for (const action of actions) await owner.act(action);
    for (const invocation of [first, ...others]) {
      await waitUntil(time.now + (invocation.afterMs ?? 0));
      start(invocation, minute);
    }
  }
  await time.until(Promise.all(invocations.map(({ ended }) => ended)));
  await time.until(time.sleep(0).then(network.quiet));

  Object.assign(network, { outage: null, fates: [] });
  let snapshot = await drain();
  // With the providers well again, a replay must pay every debt that can be paid.
  const payable = () =>
    model.debts().filter((debt) => model.standing(debt, snapshot) === "dead" && !UNREACHABLE.includes(debt.address));
  if (
    payable().length > 0 ||
    snapshot.deadLetters.some(({ error_code, tag }) => error_code === "crashed" || tag === "duebell.outcomes")
  ) {
    await owner.act({ act: "replay" });
    snapshot = await drain();
    // A series that was itself a dead letter can only now get to its later occurrences, and find them expired.
    if (payable().length > 0) snapshot = await owner.act({ act: "replay" }).then(drain);
  }
  for (const { id, address } of payable()) model.violations.push(`a replay did not get ${id} to ${address}`);
  if (tellsOutcomes) model.violations.push(...checkEvents(events, model, snapshot, count));

  for (const { event, reason } of world.logs) {
    if (event === "tick.skipped") count(`tick skipped: ${reason}`);
    if (/^(destination\.|occurrence|delivery\.dedup)/.test(event)) count(event);
  }
  if (invocations.some(({ outlivedLease }) => outlivedLease)) count("zombie");
  return { violations: [...new Set(model.violations)], reached, invocations, world, events };
}
