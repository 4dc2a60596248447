// Plays a history against the real Worker, then lets the faults stop, and holds the outcome against the model.

import { createWorld, DAY, MINUTE } from "../../support/world.ts";
import { checkEvents } from "./events.ts";
import { GONE, INCOMING_PATH, REJECTED } from "./history.ts";
import { createInvocations } from "./invocations.ts";
import { addressOf, Model } from "./model.ts";
import { createNetwork } from "./network.ts";
import { createOwner, stampOccurrence } from "./owner.ts";

const MAX_TICKS_TO_DRAIN = 60;
const UNREACHABLE = [GONE, REJECTED].map(addressOf);

/** Gives the promises that were broken, the states that were reached, and each invocation's `calls`. */
export async function play({
  settings = {},
  historyScope = true,
  keyAfterFailure = "free",
  rows,
  rounds,
  fates = [],
  tellsOutcomes = false,
  ...platform
}) {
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
  const { invocations, start, playRounds } = createInvocations(world, { model, network, owner, count, ...platform });

  if (!historyScope) world.slack.scopes.delete("channels:history");
  world.resend.rejectedAddresses.add(REJECTED.to);
  world.resend.keyAfterFailure = keyAfterFailure;
  /** Ticks until no row is pending. It passes over the minutes in which nothing is due and no row awaits a probe. */
  async function drain() {
    for (let ticks = 0; ; ticks++) {
      const snapshot = await owner.look();
      model.checkNothingLost(snapshot);
      const pending = snapshot.rows.filter(({ next_fire_at }) => next_fire_at !== null);
      if (snapshot.rows.some(({ parent_id }) => parent_id)) count("leftover");
      const states = await world.sql("SELECT state, next_attempt_at FROM duebell_status WHERE state <> 'dead'");
      if (states.some(({ state }) => ["queued", "held"].includes(state))) count("row in line");
      for (const { reason } of snapshot.deadLetters) count(`dead letter: ${reason}`);
      if (pending.length === 0) return snapshot;
      if (ticks === MAX_TICKS_TO_DRAIN) {
        model.violations.push(`the queue did not drain: ${JSON.stringify(pending)}`);
        return snapshot;
      }
      // Resend may answer a key with its failure until it forgets it.
      if (keyAfterFailure === "failed" && ticks === MAX_TICKS_TO_DRAIN / 2) await time.until(time.sleep(DAY));
      const paused = pending.filter(({ paused, parent_id }) => paused && !parent_id);
      for (const { id } of paused) await owner.act({ act: "resume", row: Number(id.slice(1)) });
      const due = Math.min(...states.map(({ next_attempt_at }) => next_attempt_at ?? 0));
      const minute = Math.ceil(Math.max(time.now + 1, due) / MINUTE) * MINUTE;
      await time.until(start({ kind: "tick" }, minute).ended);
    }
  }

  await owner.insertAll();
  await playRounds(rounds);
  let snapshot = await drain();
  // With the providers well again, a replay must pay every debt that can be paid.
  const isReachable = ({ address }) => !UNREACHABLE.includes(address) && !model.suppressedAt.has(address);
  const payable = () => model.debts().filter((debt) => model.standing(debt, snapshot) === "dead" && isReachable(debt));
  if (
    payable().length > 0 ||
    snapshot.deadLetters.some(({ error_code, tag }) => error_code === "crashed" || tag === "duebell.outcomes")
  ) {
    await owner.act({ act: "replay" });
    snapshot = await drain();
    // A series that was itself a dead letter can only now get to its later occurrences, and find them expired.
    if (payable().length > 0) snapshot = await owner.act({ act: "replay" }).then(drain);
  }
  if (payable().length > 0 && keyAfterFailure !== "free") {
    await time.until(time.sleep(DAY));
    snapshot = await owner.act({ act: "replay" }).then(drain);
  }
  for (const { id, address } of payable()) model.violations.push(`a replay did not get ${id} to ${address}`);
  if (tellsOutcomes) model.violations.push(...checkEvents(events, model, snapshot, count));

  for (const { event, reason, source } of world.logs) {
    if (event === "tick.skipped") count(`tick skipped: ${reason}`);
    if (source === "poll") count("poll");
    if (/^(destination\.|occurrence|delivery\.dedup)/.test(event)) count(event);
  }
  if (invocations.some(({ outlivedLease }) => outlivedLease)) count("zombie");
  return { violations: [...new Set(model.violations)], reached, invocations, world, events };
}
