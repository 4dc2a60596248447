import { sql } from "drizzle-orm";
import { index, integer, sqliteTable, sqliteView, text } from "drizzle-orm/sqlite-core";

export const NOW = sql`(CAST(round(unixepoch('subsec') * 1000) AS INTEGER))`;

/**
 * De-duplication must tell a row that was given no time from one that was given the present moment. One millisecond
 * after `created_at` marks the former, at no extra write: a clock read before the insert cannot produce it.
 */
export const UNTIMED = sql`(CAST(round(unixepoch('subsec') * 1000) AS INTEGER) + 1)`;

export const PRIORITIES = ["high", "normal", "low"] as const;
export const PARTIAL_POLICIES = ["advance", "retry"] as const;
export const EXPIRY_POLICIES = ["dead_letter", "discard"] as const;
/** What a row waits for: its window's opening, the time that `prepare` named, a retry, a fallback, or its tenant. */
export const WAIT_REASONS = ["window", "prepare", "retry", "fallback", "tenant"] as const;
export const STATES = [
  "scheduled",
  "due",
  "sending",
  "queued",
  "held",
  "retrying",
  "outside_window",
  "paused",
  "dead",
] as const;
export const DEAD_REASONS = ["exhausted", "permanent", "partial", "expired", "invalid"] as const;

/** What a notification's owner writes. The triggers and the client's statements are made from this list. */
const ownerColumns = {
  id: text().primaryKey().default(sql`(lower(hex(randomblob(16))))`),
  title: text().notNull(),
  body: text(),
  data: text({ mode: "json" }),
  channels: text({ mode: "json" }).notNull(),
  next_fire_at: integer().default(UNTIMED),
  recurrence: text(),
  timezone: text().notNull().default("UTC"),
  /** A series' start as local time, for a start that no instant can name because DST skips it. */
  start_wall: integer(),
  ends_at: integer(),
  /** JSON: the occurrences that are skipped or moved. */
  exceptions: text({ mode: "json" }),
  /** JSON: the messages that go some time after each occurrence, until it is acknowledged. */
  follow_ups: text({ mode: "json" }),
  send_window: text(),
  expires_after_ms: integer(),
  /** Whether an expired occurrence is kept as a dead letter. */
  on_expiry: text({ enum: EXPIRY_POLICIES }).notNull().default("dead_letter"),
  priority: text({ enum: PRIORITIES }).notNull().default("normal"),
  on_partial: text({ enum: PARTIAL_POLICIES }).notNull().default("advance"),
  backoff: text(),
  tag: text(),
  user_id: text(),
  /** The customer on whose behalf it is sent. Tenants take turns on a lane. */
  tenant: text(),
  /** What kind of message it is, so that a recipient can be suppressed for that kind alone. */
  topic: text(),
  /** A key that makes the row an item, to be sent in a digest with others of that key. */
  digest: text(),
  paused: integer({ mode: "boolean" }).notNull().default(sql`0`),
};

export type OwnerColumn = keyof typeof ownerColumns;
export const OWNER_COLUMNS = Object.keys(ownerColumns) as OwnerColumn[];

export const defineNotifications = (prefix: string) =>
  sqliteTable(
    `${prefix}notifications`,
    {
      ...ownerColumns,

      // Kept by the queue, for anyone to read.
      occurrence_at: integer(),
      parent_id: text(),
      /** On an item, the digest that has taken it. */
      digest_id: text(),
      /** On a follow-up: the notification that it follows, the name of that occurrence, and its `occurrence_at`. */
      follows: text(),
      follows_occurrence: text(),
      follows_at: integer(),
      /** When the rule has that occurrence, which differs if it has been moved. */
      follows_rule_at: integer(),
      error_count: integer().notNull().default(0),
      last_error: text(),
      last_fired_at: integer(),
      created_at: integer().notNull().default(NOW),
      updated_at: integer().notNull().default(NOW),

      // Private to the queue.
      rank: integer().generatedAlwaysAs(sql`iif(priority = 'high', 0, iif(priority = 'low', 2, 1))`),
      is_item: integer().generatedAlwaysAs(sql`digest IS NOT NULL`),
      /** 1 on a one-shot that was inserted with no time. See `UNTIMED`. */
      untimed: integer().generatedAlwaysAs(
        sql`recurrence IS NULL AND parent_id IS NULL AND coalesce(occurrence_at, next_fire_at) IS created_at + 1`,
      ),
      /** Rises with every write. The queue raises it itself, which is how triggers tell its writes from an owner's. */
      revision: integer().notNull().default(0),
      /** Set while an occurrence is under way: when the planner must look at the row again. 0 means at once. */
      review_at: integer(),
      /** How many runs have died while they read its destinations. */
      strikes: integer().notNull().default(0),
      /** JSON: where a series started, and where it has got to. */
      anchor: text(),
      /** The start of a row that has no `anchor`, if `next_fire_at` may no longer be that. */
      starts_at: integer(),
      /** JSON: what its calendar was before the owner's edits, until the planner has applied them. */
      edit: text(),
      resumed_at: integer(),
      replayed: integer({ mode: "boolean" }).notNull().default(sql`0`),
      dead_at: integer(),
      dead_reason: text({ enum: DEAD_REASONS }),
      error_code: text(),
      /** 1 on a dead letter whose destinations have been changed since it failed. */
      mended: integer().notNull().default(0),
      /** JSON: what `prepare` answered for this occurrence. */
      prepared: text(),
      /** The latest `until` that it answered for this occurrence. */
      postponed_until: integer(),
      wait_reason: text({ enum: WAIT_REASONS }),
      /** The lane on which the row last failed. */
      error_lane: text(),
      /** 1 on a dead letter that owes only lanes which are its tenant's alone. It raises no alert. */
      tenants_own: integer().notNull().default(0),
      /** On a row that sends a kept copy again, the occurrence that the copy is of. */
      resent_from: integer(),
      /** JSON: the outcome event that this row carries. */
      event: text(),
      /** The user that the event is about. It is not `user_id`, since cancelling by user must leave events alone. */
      event_user_id: text(),
      /** On an item, its key, topic and destinations in one spelling. Filled in once an item of its key is due. */
      digest_group: text(),
      /** On an item, its place among those of its key that were inserted in the same millisecond for the same time. */
      position: integer().notNull().default(0),
      /** On a digest, how much text its items had when it was formed. Null on any other row. */
      item_bytes: integer(),

      // Nothing reads these. Earlier releases write them, and their writes must work between migrating and deploying.
      claim_token: text(),
      claimed_by: text(),
      standings: text(),
    },
    (row) => [
      index("duebell_due")
        .on(row.is_item, row.rank, row.next_fire_at)
        .where(sql`next_fire_at IS NOT NULL AND paused = 0 AND review_at IS NULL`),
      index("duebell_to_review")
        .on(row.review_at, row.rank, row.next_fire_at)
        .where(sql`review_at IS NOT NULL AND paused = 0`),
      index("duebell_events_by_user").on(row.event_user_id).where(sql`event_user_id IS NOT NULL`),
      index("duebell_dead").on(row.dead_at).where(sql`next_fire_at IS NULL`),
      index("duebell_dead_notifications")
        .on(row.dead_at)
        .where(sql`next_fire_at IS NULL AND coalesce(tag, '') NOT IN ('duebell.outcomes', 'duebell.alerts')`),
      index("duebell_dead_by_tenant")
        .on(row.tenant, row.dead_at)
        .where(sql`next_fire_at IS NULL AND tenant IS NOT NULL`),
      index("duebell_dead_to_discard")
        .on(sql`occurrence_at + expires_after_ms`)
        .where(sql`on_expiry = 'discard' AND recurrence IS NULL AND (next_fire_at IS NULL OR digest_id IS NOT NULL)`),
      index("duebell_free_items")
        .on(row.digest_group, row.digest, row.next_fire_at, row.created_at, row.position)
        .where(sql`digest IS NOT NULL AND digest_id IS NULL AND next_fire_at IS NOT NULL AND paused = 0`),
      index("duebell_by_digest").on(row.digest_id).where(sql`digest_id IS NOT NULL`),
      index("duebell_by_parent").on(row.parent_id, row.occurrence_at).where(sql`parent_id IS NOT NULL`),
      index("duebell_follow_ups").on(row.follows, row.follows_at).where(sql`follows IS NOT NULL`),
      index("duebell_by_tag").on(row.tag).where(sql`tag IS NOT NULL`),
      index("duebell_by_tenant").on(row.tenant).where(sql`tenant IS NOT NULL`),
      index("duebell_by_user").on(row.user_id).where(sql`user_id IS NOT NULL`),
    ],
  );

/** The table `notifications`: whatever is pending or is a dead letter. */
export const notifications = defineNotifications("");

export const defineDeadLetters = (prefix: string) =>
  sqliteView(`${prefix}dead_letters`, {
    id: text().notNull(),
    notification_id: text().notNull(),
    title: text().notNull(),
    tag: text(),
    user_id: text(),
    tenant: text(),
    channels: text({ mode: "json" }).notNull(),
    reason: text({ enum: DEAD_REASONS }).notNull(),
    error_code: text(),
    last_error: text(),
    occurrence_at: integer(),
    dead_at: integer().notNull(),
  }).existing();

/** The view `dead_letters`: the rows that were given up, and why. */
export const deadLetters = defineDeadLetters("");

/** The view `duebell_status`: where each row stands. */
export const status = sqliteView("duebell_status", {
  id: text().notNull(),
  notification_id: text().notNull(),
  title: text().notNull(),
  tag: text(),
  user_id: text(),
  tenant: text(),
  state: text({ enum: STATES }).notNull(),
  lane: text(),
  error_code: text(),
  due_at: integer(),
  next_attempt_at: integer(),
}).existing();
