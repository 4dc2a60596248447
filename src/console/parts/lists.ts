import { html } from "hono/html";
import type { Ending } from "../../notification/ending.ts";
import { cut } from "../../notification/text.ts";
import type { Match } from "../../store/notifications/search.ts";
import type { Status } from "../../store/notifications/status.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { ago, type Content, type Html, table } from "./elements.ts";
import { stateBadge } from "./states.ts";

/** Notifications, a line each, linked to their timelines. */
export function notificationTable(matches: Match[], now: number): Html {
  const lines = matches.map((match) => ("status" in match ? statusLine(match.status, now) : endingLine(match, now)));
  return table(["Notification", "State", "When", "Tag and user"], lines);
}

export function statusTable(statuses: Status[], now: number): Html {
  return notificationTable(
    statuses.map((status) => ({ id: status.id, status })),
    now,
  );
}

export function titledLink({ id, title }: { id: string; title: string }): Html {
  return html`<a href="${timelinePath(id)}">${cut(title, 120)}</a><small><code>${id}</code></small>`;
}

export function searchLink(text: string | null): Content {
  return text && html`<a href="${pathTo("/search", { q: text })}">${text}</a>`;
}

function statusLine(status: Status, now: number): Content[] {
  const { state, lane, error_code, due_at, next_attempt_at } = status;
  const cause = [lane, error_code].filter(Boolean).join(" · ");
  const when = next_attempt_at === null ? due_at !== null && ["due ", ago(due_at, now)] : ago(next_attempt_at, now);
  return [titledLink(status), [stateBadge(state), cause && html`<small>${cause}</small>`], when, labels(status)];
}

function endingLine({ id, ending: { kind, record } }: { id: string; ending: Ending }, now: number): Content[] {
  const to = record?.channel && html`<small>${record.channel} ${cut(record.destination ?? "", 80)}</small>`;
  return [
    html`<a href="${timelinePath(id)}"><code>${id}</code></a>${to}`,
    stateBadge(kind),
    record && ago(record.attempted_at, now),
    record && labels(record),
  ];
}

function labels({ tag, user_id }: Pick<Status, "tag" | "user_id">): Content {
  return [searchLink(tag), tag && user_id && " · ", searchLink(user_id)];
}
