import { createClient, createStatements } from "../../src/client/index.ts";
import { startOfMinute } from "../../src/schedule/time.ts";
import { PLACEMENT } from "../support/database.ts";
import { createWorld, hook, MINUTE, T0 } from "../support/world.ts";

/** A time in UTC, in the year of T0, such as `01-02T09:00`. That one is a Monday. */
export const utc = (time) => (typeof time === "number" ? time : Date.parse(`2090-${time}Z`));
export const short = (time) => new Date(time).toISOString().slice(5, 16);
export const reminder = (fields) => ({
  id: "s",
  title: "Take it",
  channels: [hook()],
  user_id: "ada",
  next_fire_at: /DTSTART/i.test(fields.recurrence) ? undefined : T0,
  ...fields,
});

/** A world with a client, in which weeks pass quickly. */
export async function calendarWorld(start = "01-02T09:00", options = {}) {
  const world = await createWorld({ options });
  const client = createClient(world.db, PLACEMENT);
  let tickAt = utc(start);
  world.time.jumpTo(tickAt);
  await world.setSqlClock();

  return Object.assign(world, {
    client,
    statements: createStatements(world.db, PLACEMENT),

    /** Runs each tick up to this time that has something to do. */
    async goTo(time) {
      for (;;) {
        const [{ next }] = await world.sql(`SELECT min(coalesce(review_at, next_fire_at)) AS next FROM notifications
          WHERE next_fire_at IS NOT NULL AND NOT paused`);
        const at = Math.max(tickAt, Math.ceil((next ?? Infinity) / MINUTE) * MINUTE);
        if (at > utc(time)) break;
        await world.tick(at);
        tickAt = at + MINUTE;
      }
      world.time.jumpTo(utc(time));
      tickAt = startOfMinute(utc(time)) + MINUTE;
      await world.setSqlClock();
    },

    sentAt: () => world.fetches.map(({ at }) => short(at)),
    sent: () => world.receiver.events.map(({ body }, index) => `${world.sentAt()[index]} ${body.data.title}`),
    notSent: async () =>
      (await world.deliveryLog()).flatMap(({ outcome, error_code, occurrence_at }) =>
        outcome === "delivered" ? [] : `${short(occurrence_at)} ${outcome} ${error_code}`,
      ),
    upcoming: async (which = "s", limit = 3) =>
      (await client.upcoming(which, { limit })).map(
        ({ occurrence, at }) => `${occurrence.slice(5)} ${at && short(at)}`,
      ),
  });
}

/** What a call is refused with. */
export async function refusalOf(call) {
  try {
    await call();
  } catch (error) {
    return `${error.name} ${error.message}`;
  }
}
