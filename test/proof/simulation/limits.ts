// Plays a history under a limit: rows for two people arrive, are cancelled and are replayed, between runs and in the middle of one.

import { createWorld, email, hook, MINUTE, slack, T0 } from "../../support/world.ts";
import { createInvocations } from "./invocations.ts";
import { createNetwork } from "./network.ts";

const MOST = 3;
const MAX_TICKS_TO_DRAIN = 60;
const CHANNELS = [[hook("a")], [email()], [hook("b", "other.example.com"), slack("C1")], [hook("status/410")]];

function createOwner(world) {
  const ids = [];
  const acts = {
    arrive() {
      const number = ids.length;
      const row = { id: `row-${number}`, user_id: `user-${Number(number % 3 === 0)}`, channels: CHANNELS[number % 4] };
      ids.push(row.id);
      return world.insert({ ...row, topic: "tips", next_fire_at: world.time.now });
    },
    cancel: ({ row }) => world.sql("DELETE FROM notifications WHERE id = ?", `row-${row}`),
    replay: () => world.sql("UPDATE notifications SET next_fire_at = ? WHERE next_fire_at IS NULL", world.time.now),
  };
  return { ids, act: (action) => acts[action.act](action) };
}

/** The limit's period is longer than any history. Gives the promises that were broken. */
export async function playLimits({ settings, arrivals, rounds, fates = [] }) {
  const world = await createWorld({ settings, options: { limits: [{ topics: ["tips"], most: MOST, within: "30d" }] } });
  const violations = [];
  const reached = new Set();
  const count = (state) => state && reached.add(state);
  const owner = createOwner(world);
  const model = { violations, step() {}, checkWanted() {}, accept() {}, presumeSent() {}, debts: () => [] };
  const network = createNetwork(world, model, fates, count);
  const { invocations, start, playRounds } = createInvocations(world, { model, network, owner, count });

  async function drain() {
    for (let ticks = 0; ticks < MAX_TICKS_TO_DRAIN; ticks++) {
      const [{ due }] = await world.sql(
        "SELECT min(coalesce(next_attempt_at, 0)) AS due FROM duebell_status WHERE state <> 'dead'",
      );
      if (due === null) return;
      await world.time.until(
        start({ kind: "tick" }, Math.ceil(Math.max(world.time.now + 1, due) / MINUTE) * MINUTE).ended,
      );
    }
    violations.push("the queue did not drain");
  }

  world.time.jumpTo(T0);
  await world.setSqlClock();
  for (let row = 0; row < arrivals; row++) await owner.act({ act: "arrive" });
  await playRounds(rounds);
  await drain();
  await owner.act({ act: "replay" });
  await drain();
  // These fill any places that are left, so one that was never given back shows too.
  for (let row = 0; row < 16; row++) {
    await owner.act({ act: "arrive" });
    if (row % 4 === 3) await drain();
  }

  const tallies = await world.sql(`SELECT user_id, count(DISTINCT notification_id) AS delivered FROM delivery_log
    WHERE outcome = 'delivered' GROUP BY user_id`);
  if (tallies.length !== 2 || tallies.some(({ delivered }) => delivered !== MOST))
    violations.push(`the limit is ${MOST}, but: ${JSON.stringify(tallies)}`);
  const known = (await world.sql("SELECT notification_id FROM delivery_log")).map((record) => record.notification_id);
  for (const id of owner.ids.filter((one) => !known.includes(one))) violations.push(`${id} has no record`);
  return { violations, reached, invocations };
}
