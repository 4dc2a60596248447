import { html } from "hono/html";
import { cut } from "../../notification/text.ts";
import type { Glance, StoredRecord } from "../../store/notifications/history.ts";
import type { Match } from "../../store/notifications/search.ts";
import { capitalized } from "../format.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { ago, badge, type Content, type Html, type Tone, table } from "./elements.ts";

export const OUTCOME_TONES: Record<StoredRecord["outcome"], Tone> = {
  delivered: "good",
  failed: "bad",
  deferred: "warn",
  skipped: "quiet",
  cancelled: "quiet",
};

/** Notifications, a line each, linked to their timelines. */
export function notificationTable(matches: Match[], now: number): Html {
  const lines = matches.map((match) => ("row" in match ? rowLine(match.row, now) : recordLine(match.record, now)));
  return table(["Notification", "State", "When", "Tag and user"], lines);
}

export function rowTable(rows: Glance[], now: number): Html {
  return notificationTable(
    rows.map((row) => ({ id: row.id, row })),
    now,
  );
}

export function titledLink({ id, title }: { id: string; title: string }): Html {
  return html`<a href="${timelinePath(id)}">${cut(title, 120)}</a><small><code>${id}</code></small>`;
}

export function searchLink(text: string | null): Content {
  return text && html`<a href="${pathTo("/search", { q: text })}">${text}</a>`;
}

function rowLine(row: Glance, now: number): Content[] {
  const when =
    row.waiting_on === null ? row.next_fire_at !== null && ago(row.next_fire_at, now) : "when its lane opens";
  return [titledLink(row), stateBadge(row, now), !row.paused && when, labels(row)];
}

function recordLine(record: StoredRecord, now: number): Content[] {
  const { notification_id: id, outcome, channel, destination } = record;
  return [
    html`<a href="${timelinePath(id)}"><code>${id}</code></a><small>${channel} ${destination && cut(destination, 80)}</small>`,
    badge(OUTCOME_TONES[outcome], capitalized(outcome)),
    ago(record.attempted_at, now),
    labels(record),
  ];
}

function labels({ tag, user_id }: Pick<Glance, "tag" | "user_id">): Content {
  return [searchLink(tag), tag && user_id && " · ", searchLink(user_id)];
}

function stateBadge({ next_fire_at, paused, waiting_on, error_code, recurrence }: Glance, now: number): Html {
  if (next_fire_at === null) return badge("bad", "Dead letter");
  if (paused) return badge("quiet", "Paused");
  if (waiting_on !== null) return badge("warn", "Deferred");
  if (error_code !== null) return badge("warn", "In backoff");
  if (next_fire_at <= now) return badge("info", "Due");
  return badge("info", recurrence === null ? "Scheduled" : "Series");
}
