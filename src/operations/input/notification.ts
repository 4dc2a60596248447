import { atItsOccurrence, calendarIfValid } from "../../notification/calendar.ts";
import type { EmailDestination, SlackDestination, WebhookDestination } from "../../notification/destination-types.ts";
import { parseJson } from "../../notification/json.ts";
import type { State } from "../../notification/row.ts";
import { type Exception, writeExceptions } from "../../schedule/exceptions.ts";
import type { PublicRow } from "../../store/notifications/columns.ts";

/** A Date, epoch milliseconds or ISO 8601. Without an offset, ISO 8601 is read in the notification's `timezone`. */
export type Time = Date | number | string;

/** An entry of `channels`. `Custom` is the entries of your own channels, if you have any. */
export type Destination<Custom = never> = SlackDestination | EmailDestination | WebhookDestination | Custom;

/** An entry of `follow_ups`. What it leaves out is as in the notification. */
export interface FollowUp<Custom = never>
  extends Partial<Pick<NewNotification<Custom>, "title" | "body" | "channels">> {
  /** How long after its occurrence was due to be sent, such as `30m`. */
  after: string;
}

/** A notification to schedule. Its fields are the columns of `notifications`. */
export interface NewNotification<Custom = never> {
  /** Your key for de-duplicating, rescheduling and cancelling. Random if left out. */
  id?: string;
  /** Plain text: the e-mail's subject, the Slack message's first line. */
  title: string;
  /** Plain text. Markup goes in a destination's `html` or `blocks`. */
  body?: string | null;
  /** Anything that JSON can hold. It is passed to webhooks. */
  data?: unknown;
  /** From 1 to 20 destinations. */
  channels: readonly Destination<Custom>[];
  /** Now, if left out. For a series, where it starts. */
  next_fire_at?: Time;
  /** Cron (`0 9 * * mon-fri`), an interval (`every 15m`) or an RRULE (`FREQ=WEEKLY;BYDAY=MO`), which may have DTSTART and EXDATE lines. */
  recurrence?: string | null;
  /** An IANA name, for `recurrence` and `send_window`. UTC if left out. */
  timezone?: string;
  /** A series has no occurrence after this. A date includes all of that day. */
  ends_at?: Time | null;
  /** The occurrences that are skipped or moved, up to 200. */
  exceptions?: readonly Exception[] | null;
  /** Up to five messages that go after each occurrence, unless you `acknowledge` it. */
  follow_ups?: readonly FollowUp<Custom>[] | null;
  /** Such as `08:00-21:00` or `mon-fri 09:00-17:00`. Outside it the notification waits. */
  send_window?: string | null;
  /** An occurrence later than this is dead-lettered as `expired`, not sent. */
  expires_after_ms?: number | null;
  /** With `discard`, an expired occurrence leaves only a `skipped` record, and no text. For a login code, say. */
  on_expiry?: "dead_letter" | "discard";
  /** Its place in a backlog, before age. `normal` if left out. */
  priority?: "high" | "normal" | "low";
  /** With `retry`, destinations that failed while others were reached go through backoff. */
  on_partial?: "advance" | "retry";
  /** Retry steps, such as `5m,1h,12h`. */
  backoff?: string | null;
  /** A label of yours, to list, pause or cancel notifications together. */
  tag?: string | null;
  /** Whose it is, for `list` and `eraseUser`. */
  user_id?: string | null;
  /** The customer on whose behalf it is sent. Tenants take turns on a lane. */
  tenant?: string | null;
  /** The kind of message, such as `newsletter`. A recipient can be suppressed, or unsubscribe, for one topic alone. */
  topic?: string | null;
  /**
   * A key that makes this an item of a digest. When any item is due, all those with the same key, topic and
   * destinations go with it as one message. So `next_fire_at` is the latest that it may go.
   */
  digest?: string | null;
  /** It is not sent until it is resumed. */
  paused?: boolean;
}

/** The fields to change. Those that are left out stay as they are. */
export interface NotificationChanges<Custom = never> extends Partial<Omit<NewNotification<Custom>, "id">> {
  /** With `next_fire_at`, starts a dead letter afresh instead of replaying it. */
  occurrence_at?: null;
  /** The row's `updated_at` as you read it. If the row has changed since, the call rejects with `Conflict`. */
  if_updated_at?: Time;
}

/** A notification that is pending, or is a dead letter. */
export interface StoredNotification<Custom = never> extends Required<Omit<NewNotification<Custom>, "next_fire_at">> {
  /** Where it stands, as in the view `duebell_status`. */
  state: State;
  /** Null on a dead letter. */
  next_fire_at: Date | null;
  /** A series has no occurrence after this. */
  ends_at: Date | null;
  /** The occurrence in hand, kept through retries and replays. */
  occurrence_at: Date | null;
  /** On a leftover, its series. On a row that `resend` has made, the notification that it sends again. */
  parent_id: string | null;
  /** On an item, the digest that has taken it. Its own time is then `occurrence_at`. */
  digest_id: string | null;
  /** On a follow-up, the notification that it follows. */
  follows: string | null;
  /** On a follow-up, the local time of the occurrence that it follows. */
  follows_occurrence: string | null;
  /** How many attempts at this occurrence have failed. */
  error_count: number;
  /** What the latest failure said. */
  last_error: string | null;
  /** When an occurrence last reached any destination. */
  last_fired_at: Date | null;
  /** When it was inserted or replaced. */
  created_at: Date;
  /** When you or the queue last changed it. */
  updated_at: Date;
}

export function toNotification<Custom>(stored: PublicRow): StoredNotification<Custom> {
  const row = withEditApplied(stored);
  return {
    ...row,
    exceptions: (parseJson(row.exceptions ?? "") ?? null) as Exception[] | null,
    follow_ups: (parseJson(row.follow_ups ?? "") ?? null) as FollowUp<Custom>[] | null,
    data: JSON.parse(row.data ?? "null"),
    channels: JSON.parse(row.channels),
    paused: row.paused === 1,
    next_fire_at: toDate(row.next_fire_at),
    ends_at: toDate(row.ends_at),
    occurrence_at: toDate(row.occurrence_at),
    last_fired_at: toDate(row.last_fired_at),
    created_at: new Date(row.created_at),
    updated_at: new Date(row.updated_at),
  };
}

/** The row as the next tick will store it. */
function withEditApplied({ unsettled, ...row }: PublicRow): PublicRow {
  if (!unsettled || row.next_fire_at === null) return row;
  const now = Date.now();
  const calendar = calendarIfValid({ ...JSON.parse(unsettled), ...atItsOccurrence(row, now) }, now);
  if (!calendar) return row;
  const next_fire_at = (row.occurrence_at === null && calendar.time) || row.next_fire_at;
  return { ...row, next_fire_at, ends_at: calendar.endsAt, exceptions: writeExceptions(calendar.exceptions) };
}

export function toDate(time: number | null): Date | null {
  return time === null ? null : new Date(time);
}
