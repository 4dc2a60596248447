import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, text } from "drizzle-orm/sqlite-core";

/**
 * - `owed`: it is out of line, and the planner is to put it there. An edit or a closed window leaves it so.
 * - `waiting`: it is in its lane's line. A run may have claimed it.
 * - `deferred`: it was told to wait, or its batch failed. That spends no attempt.
 * - `retrying`: it failed, and waits for the next step of its backoff.
 * - `failed`, `skipped`, `delivered`: it has ended. The planner may yet retry a failure.
 */
export const SEND_STATES = ["owed", "waiting", "deferred", "retrying", "failed", "skipped", "delivered"] as const;
/** Whether a retry could mend a failure. `exhausted` means that the send has had all the time or tries that it may. */
export const FAILURES = ["retryable", "permanent", "exhausted"] as const;
/** The code of a fallback that was skipped. Nothing more is owed to it, even in a replay. */
export const NOT_NEEDED = "not_needed";

/** One occurrence on its way to one destination. It is all that the planner and the sender share. */
export const sends = sqliteTable(
  "duebell_sends",
  {
    /** The delivery key. */
    key: text().primaryKey(),
    notification_id: text().notNull(),
    occurrence_at: integer().notNull(),
    destination_id: text().notNull(),
    /** Null if its row has gone, or has left this occurrence, while a run had claimed it. */
    row_id: text(),
    state: text({ enum: SEND_STATES }).notNull(),

    // What the planner tells the sender.
    channel: text().notNull(),
    /** JSON: its places in the row's `channels`. */
    slots: text().notNull(),
    /** JSON: on a fallback, the places of the destinations that it stands in for. */
    replaces: text(),
    /** For its record. */
    note: text(),
    /** Null if its destination cannot be read. */
    lane: text(),
    /** The lane that an operator would name: its host or Slack channel, and not its secret. */
    shown_lane: text(),
    /** Who takes turns on the lane: a tenant, or on a webhook lane a URL. */
    flow: text(),
    rank: integer().notNull().default(1),
    turn: integer().notNull().default(0),
    /** After this it has expired, or its window has closed. */
    start_by: integer(),
    /** When it first joined a line in the attempt under way. */
    waiting_since: integer(),
    /** It was delivered before a replay, so it does not make the replay a partial success. */
    before_replay: integer().notNull().default(0),

    // What the sender keeps.
    /** The run that has claimed it, and which of that run's claims it was. A claim counts while its run has a lease. */
    claimed_by: text(),
    claim: integer(),
    /** How many requests have carried it and failed. */
    tries: integer().notNull().default(0),
    /** How many runs have died while they had it. */
    crashes: integer().notNull().default(0),

    // How it ended.
    error_code: text(),
    error: text(),
    failure: text({ enum: FAILURES }),
    /** It does not join a line again before this. */
    not_before: integer(),
    ended_at: integer(),
  },
  (row) => [
    index("duebell_sends_by_occurrence").on(row.notification_id, row.occurrence_at),
    index("duebell_line").on(row.lane, row.rank, row.turn, row.occurrence_at, row.flow).where(sql`state = 'waiting'`),
    index("duebell_flow").on(row.lane, row.rank, row.flow, row.turn).where(sql`state = 'waiting'`),
    index("duebell_sends_without_row").on(row.claimed_by).where(sql`row_id IS NULL`),
  ],
);

/**
 * A Slack or e-mail request that may have been accepted: written before it is made, and deleted once its outcome is
 * known. It has no text and no address, and outlasts its sends, since a row can be deleted and inserted again.
 */
export const openRequests = sqliteTable("duebell_open_requests", {
  /** A batch's key, or the delivery key of a send that went alone. */
  key: text().primaryKey(),
  /** What the provider is given. It differs from `key` once that has been given up. */
  idempotency_key: text().notNull(),
  /** How many tries under it may have been accepted. */
  tries: integer().notNull(),
  /** JSON: for each delivery key, in the request's order, how many of those tries carried it. */
  members: text().notNull(),
  /** How often the provider has answered it with an error of its own. */
  errors: integer().notNull().default(0),
  /** After this, the provider can no longer tell a repeat from a new request. */
  expires_at: integer().notNull(),
  /** What the channel noted at the first try. */
  memo: text().notNull(),
  /** The latest try, and the run that is making it, until its answer is written. */
  attempt: text().notNull().default(""),
  opened_by: text(),
});
