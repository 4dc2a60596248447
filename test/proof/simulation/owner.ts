// What owners do, in plain SQL, and what each act means to the model. Every message says which it is: the title
// holds its id and version, and the body its occurrence.

import { MINUTE } from "../../support/world.ts";

const SNAPSHOT = `SELECT
  (SELECT json_group_array(json_object('id', id, 'parent_id', parent_id, 'recurrence', recurrence, 'paused', paused,
    'next_fire_at', next_fire_at, 'occurrence_at', occurrence_at, 'channels', channels)) FROM notifications) AS rows,
  (SELECT json_group_array(json_object('notification_id', notification_id, 'occurrence_at', occurrence_at,
    'channels', channels || '', 'tag', tag, 'reason', reason, 'error_code', error_code)) FROM dead_letters) AS deadLetters,
  (SELECT json_group_array(json_object('notification_id', notification_id, 'occurrence_at', occurrence_at,
    'channel', channel, 'destination', destination, 'outcome', outcome, 'error_code', error_code)) FROM delivery_log) AS records`;
const COLUMNS = "id, title, body, channels, next_fire_at, recurrence, ends_at, on_partial, expires_after_ms";
const INTO = `INTO notifications (${COLUMNS}, tenant, priority, send_window) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`;

/** A series has one body for all its occurrences, so `prepare` writes in each one's time. */
export const stampOccurrence = ({ body, occurrence_at }) =>
  body === null ? { body: String(occurrence_at.getTime()) } : undefined;

export function createOwner(world, model, given) {
  const rows = given.map((row, index) => ({ ...row, id: `n${index}`, version: 0 }));
  const statement = (sql, ...params) => world.db.prepare(sql).bind(...params);
  const occurrencesOf = ({ start, everyMinutes, occurrences = everyMinutes ? 3 : 1 }) =>
    Array.from({ length: occurrences }, (_, turn) => start + turn * (everyMinutes ?? 0) * MINUTE);
  const mark = (row, facts) => {
    for (const debt of model.debts(row.id)) Object.assign(debt, facts);
  };
  let turn = Promise.resolve();

  function put(row, sql) {
    const { id, version, start, everyMinutes, channels, on_partial, expires_after_ms } = row;
    model.owe(id, occurrencesOf(row), channels);
    mark(row, { pausedAt: undefined });
    const [body, rule, end] = everyMinutes
      ? [null, `every ${everyMinutes}m`, occurrencesOf(row).at(-1)]
      : [String(start), null, null];
    const timing = [start, rule, end, on_partial, expires_after_ms];
    const order = [row.tenant ?? null, row.priority ?? "normal", row.send_window ?? null];
    return statement(sql, id, `${id} v${version}`, body, JSON.stringify(channels), ...timing, ...order);
  }

  /** Runs statements between two looks at the database, all in one transaction. */
  async function transact(...statements) {
    const looks = statements.length > 0 ? [statement(SNAPSHOT), ...statements] : [];
    const results = await world.db.batch([...looks, statement(SNAPSHOT)]);
    const [before, after] = [results[0], results.at(-1)].map(({ results: [columns] }) =>
      Object.fromEntries(Object.entries(columns).map(([name, json]) => [name, JSON.parse(json)])),
    );
    return { before, after };
  }

  /** Only an act that calls a row off may leave a debt unpaid, and only one that was accounted for until then. */
  async function write(row, change, { callsOff = () => false, movesTo } = {}) {
    const { before, after } = await transact(change);
    const stored = before.rows.find(({ id }) => id === row.id);
    const existed = stored !== undefined;
    const inHand = stored?.occurrence_at ?? stored?.next_fire_at;
    for (const debt of movesTo < inHand ? model.debts(row.id) : [])
      if (debt.occurrence === inHand) debt.movedTo = movesTo;
    for (const debt of existed || !row.everyMinutes ? model.debts(row.id).filter(callsOff) : []) {
      const standing = model.standing(debt, after);
      if (standing === "pending") model.violations.push(`${row.id} is still pending after it was called off`);
      if (standing === "lost") debt.forgiven = model.standing(debt, before) !== "lost";
      debt.cancelledAt = model.step();
    }
    model.checkNothingLost(after);
    const cancellations = ({ records }) =>
      records.filter((one) => one.notification_id === row.id && one.outcome === "cancelled");
    const isGone = existed && !after.rows.some(({ id }) => id === row.id);
    if (isGone && cancellations(after).length <= cancellations(before).length) {
      model.violations.push(`${row.id} was deleted and left no record`);
    }
    return existed;
  }

  const acts = {
    async edit(row) {
      row.version += 1;
      const title = `${row.id} v${row.version}`;
      await write(row, statement("UPDATE notifications SET title = ? WHERE id = ?", title, row.id));
      if (!row.everyMinutes) mark(row, { version: row.version, editedAt: model.step() });
    },

    /** Neither a destination's place nor its thread is part of its identity. */
    rearrange(row) {
      row.channels = row.channels
        .toReversed()
        .map((entry) => (entry.thread_ts ? { ...entry, thread_ts: "2.000002" } : entry));
      const json = JSON.stringify(row.channels);
      return write(row, statement("UPDATE notifications SET channels = ? WHERE id = ?", json, row.id));
    },

    /** Only a one-shot that is still there, since a series' leftovers keep their own destinations. */
    async readdress(row) {
      const old = row.channels.find(({ to }) => to === "ada@example.com");
      const { after } = await transact();
      if (!old || row.everyMinutes || !after.rows.some(({ id }) => id === row.id)) return;
      row.channels = row.channels.map((entry) => (entry === old ? { ...old, to: "moved@example.com" } : entry));
      const update = statement(
        "UPDATE notifications SET channels = ? WHERE id = ?",
        JSON.stringify(row.channels),
        row.id,
      );
      const callsOff = ({ address }) => address === old.to;
      if (await write(row, update, { callsOff })) model.owe(row.id, [row.start], [{ to: "moved@example.com" }]);
    },

    async suppress(row) {
      await write(
        row,
        statement("INSERT INTO duebell_suppressions (address) VALUES ('bob@example.com') ON CONFLICT DO NOTHING"),
      );
      if (!model.suppressedAt.has("bob@example.com")) model.suppressedAt.set("bob@example.com", model.step());
    },

    /** A one-shot moves to now. A series moves back onto its first occurrence, which it may have left behind. */
    reschedule(row) {
      if (row.everyMinutes) {
        mark(row, { restated: true });
        const rewind = "UPDATE notifications SET next_fire_at = ?, occurrence_at = NULL WHERE id = ?";
        return write(row, statement(rewind, row.start, row.id), { movesTo: row.start });
      }
      row.start = Math.max(world.time.now, row.start + 1);
      const upsert = `INSERT ${INTO} ON CONFLICT (id) DO UPDATE
        SET next_fire_at = excluded.next_fire_at, body = excluded.body, occurrence_at = NULL, paused = 0`;
      return write(row, put(row, upsert), { callsOff: ({ occurrence }) => occurrence !== row.start });
    },

    replace(row) {
      row.version += 1;
      return write(row, put(row, `INSERT OR REPLACE ${INTO}`));
    },

    async pause(row) {
      const existed = await write(row, statement("UPDATE notifications SET paused = 1 WHERE id = ?", row.id));
      if (existed) mark(row, { pausedAt: model.step(), everPaused: true });
    },

    resume(row) {
      const slept = model.debts(row.id).some(({ everPaused }) => everPaused);
      mark(row, { pausedAt: undefined, resumedAt: slept ? world.time.now : undefined });
      return write(row, statement("UPDATE notifications SET paused = 0 WHERE id = ?", row.id));
    },

    cancel: (row) => write(row, statement("DELETE FROM notifications WHERE id = ?", row.id), { callsOff: () => true }),

    /** A series' dead letters are rows of their own, which pausing or deleting it leaves alone. */
    replay(row) {
      for (const one of rows) if (one.everyMinutes) mark(one, { pausedAt: undefined, cancelledAt: undefined });
      const all =
        "UPDATE notifications SET next_fire_at = ?, error_count = 0 WHERE id IN (SELECT id FROM dead_letters)";
      return write(row, statement(all, world.time.now));
    },
  };

  return {
    ids: rows.map(({ id }) => id),
    insertAll: () => transact(...rows.map((row) => put(row, `INSERT ${INTO}`))),
    look: async () => (await transact()).after,
    /** One act at a time, so that the model hears of them in the order in which D1 did. */
    act({ act, row = 0 }) {
      turn = turn.then(() => acts[act](rows[row % rows.length]));
      return turn;
    },
  };
}
