// Plays a history of digests: items arrive, are cancelled and are erased, between ticks and in the middle of one.

import { createClient } from "../../../src/client/index.ts";
import { tablesHolding } from "../../support/database.ts";
import { createWorld, email, hook, MINUTE, slack, T0 } from "../../support/world.ts";
import { createInvocations } from "./invocations.ts";
import { createNetwork } from "./network.ts";

const MAX_TICKS_TO_DRAIN = 60;

/** An item's number decides its key and its user, so that some digests have one user and some have several. */
const GROUPS = [
  { digest: "desk", channels: [slack("C1"), email("desk@example.com"), hook("desk")] },
  { digest: "ward", channels: [email("ward@example.com")] },
];
const userOf = (number) => `user-${number % 3}`;
const itemsIn = (text) => [...new Set(text.match(/item-\d+-text/g))];

function createOwner(world, step) {
  const client = createClient(world.db);
  const items = [];
  const callOff = (some) => {
    for (const item of some) item.calledOffAt ??= step();
  };
  const acts = {
    async arrive({ minutes = 0 }) {
      const number = items.length;
      const item = {
        id: `item-${number}`,
        title: `item-${number}-text`,
        user_id: userOf(number),
        ...GROUPS[Number(number % 4 === 3)],
      };
      await client.schedule({ ...item, next_fire_at: world.time.now + minutes * MINUTE, on_partial: "retry" });
      items.push(item);
    },
    async cancel({ row }) {
      const some = items.filter((_, number) => number === row);
      for (const { id } of some) await client.cancel({ id });
      callOff(some);
    },
    async erase({ row }) {
      await client.eraseUser(userOf(row));
      const some = items.filter(({ user_id }) => user_id === userOf(row));
      for (const item of some) item.erased = true;
      callOff(some);
    },
    replay: () =>
      world.sql(
        "UPDATE notifications SET next_fire_at = ?, error_count = 0 WHERE id IN (SELECT id FROM dead_letters)",
        world.time.now,
      ),
  };
  let turn = Promise.resolve();
  return {
    items,
    act(action) {
      turn = turn.then(() => acts[action.act](action));
      return turn;
    },
  };
}

/** `arrivals` are the minutes until each of the first items is due. Gives the promises that were broken. */
export async function playDigests({ settings, arrivals, rounds, fates = [] }) {
  const events = [];
  const world = await createWorld({ settings, options: { onOutcome: (event) => void events.push(event) } });
  const violations = [];
  const reached = new Set();
  const count = (state) => state && reached.add(state);
  let steps = 0;
  const step = () => ++steps;
  const owner = createOwner(world, step);
  // The network tells its model of single notifications. Here the messages are read at the end instead.
  const model = { violations, step, checkWanted() {}, accept() {}, presumeSent() {}, debts: () => [] };
  const network = createNetwork(world, model, fates, count);
  const { invocations, start, playRounds } = createInvocations(world, { model, network, owner, count });

  const carry = world.onFetch;
  world.onFetch = async (request, proceed, invocation) => {
    for (const title of itemsIn(new TextDecoder().decode(await request.clone().arrayBuffer()))) {
      const { calledOffAt } = owner.items.find((item) => item.title === title);
      if (calledOffAt < invocation.startedAt) violations.push(`${title} was sent after it was called off`);
    }
    return carry(request, proceed, invocation);
  };

  async function drain() {
    for (let ticks = 0; ticks < MAX_TICKS_TO_DRAIN; ticks++) {
      const [{ due }] = await world.sql(
        "SELECT min(coalesce(next_attempt_at, 0)) AS due FROM duebell_status WHERE state <> 'dead'",
      );
      if (due === null) return;
      const minute = Math.ceil(Math.max(world.time.now + 1, due) / MINUTE) * MINUTE;
      await world.time.until(start({ kind: "tick" }, minute).ended);
    }
    violations.push("the queue did not drain");
  }

  world.time.jumpTo(T0);
  for (const minutes of arrivals) await owner.act({ act: "arrive", minutes });
  await playRounds(rounds);
  await drain();
  await owner.act({ act: "replay" });
  await drain();

  // If Resend has failed a key, duebell cannot learn what that key has sent. It says so, and sends the digest again.
  const usedUp = world.events("delivery.repeat_possible").filter(({ reason }) => reason === "idempotency_key_used_up");
  const listedRepeats = usedUp.map(({ delivery_key }) =>
    world.resend.emails.findLast(({ idempotencyKey }) => idempotencyKey.startsWith(delivery_key)),
  );
  const isNoListedRepeat = (mail, index, all) => {
    const hadItsItems = ({ to, text }) => to === mail.to && itemsIn(mail.text).every((one) => text.includes(one));
    const hasFailedAKey = fates.includes("500 from behind the key");
    return !(hasFailedAKey && listedRepeats.includes(mail) && all.slice(0, index).some(hadItsItems));
  };
  const arrived = {
    slack: world.slack.messages.map(({ text }) => text),
    email: world.resend.emails.filter(isNoListedRepeat).map(({ subject, text }) => `${subject} ${text}`),
    webhook: world.receiver.events.map(({ raw }) => raw),
  };
  // Resend forgets a key after a day.
  const mayRepeatEmail = rounds.slice(1).some(({ minutesLater }) => minutesLater > 24 * 60);
  for (const { id, title, channels, calledOffAt, erased } of owner.items) {
    for (const { type } of channels) {
      const digests = arrived[type].filter((text) => text.includes(title));
      if (digests.some((text) => itemsIn(text).length > 1)) count("digest of several");
      if (digests.length > 1 && !(type === "email" && mayRepeatEmail))
        violations.push(`${id} is in ${digests.length} digests by ${type}`);
      if (digests.length === 0 && !calledOffAt) violations.push(`${id} is in no digest by ${type}`);
    }
    const told = new Set(
      events.filter((one) => one.notification_id === id && one.type.endsWith("delivered")).map(({ key }) => key),
    );
    if (told.size > 1 || (told.size === 0 && !calledOffAt))
      violations.push(`${id} was told as delivered under ${told.size} keys`);
    const tables = await tablesHolding(world, erased ? new RegExp(`${id}\\b`) : new RegExp(title));
    if (calledOffAt && tables.length > 0) violations.push(`${id} is still in ${tables}`);
  }
  return { violations: [...new Set(violations)], reached, invocations };
}
