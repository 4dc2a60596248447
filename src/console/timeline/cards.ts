import { html } from "hono/html";
import type { StoredRecord } from "../../notification/ending.ts";
import { isLeftover, type Row } from "../../notification/row.ts";
import { cut } from "../../notification/text.ts";
import { RECORDS_SHOWN } from "../../store/notifications/history.ts";
import type { CopySummary } from "../../store/sent.ts";
import { capitalized, relative, shortDuration, utc } from "../format.ts";
import { type Content, card, emptyState, facts, type Html, nextPage, type Tone, timesIn } from "../parts/elements.ts";
import { searchLink, timelineLink } from "../parts/lists.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { whatProviderSaid, whyNotSent } from "./explain.ts";

const LONGEST_TEXT = 2000;

export const OUTCOME_TONES: Record<StoredRecord["outcome"], Tone> = {
  delivered: "good",
  failed: "bad",
  deferred: "warn",
  skipped: "quiet",
  cancelled: "quiet",
  confirmed: "good",
  bounced: "bad",
  complained: "bad",
  rejected: "bad",
};

export function recordsCard(
  id: string,
  records: StoredRecord[],
  zoneName: string | null | undefined,
  now: number,
): Html {
  if (records.length === 0) {
    return card("Timeline", emptyState("No send on record", "Each attempt appears here, until its record is pruned."));
  }
  // A page ends between two occurrences, unless one occurrence fills it.
  const cutThrough = records[RECORDS_SHOWN]?.occurrence_at;
  const whole = records.filter(({ occurrence_at }) => occurrence_at !== cutThrough);
  const shown = whole.length > 0 ? whole : records.slice(0, RECORDS_SHOWN);
  const older = pathTo("/notification", { id, before: shown.at(-1)?.occurrence_at });
  const time = timesIn(zoneName);
  return card(
    "Timeline",
    [
      html`<ol class="events">${shown.map((record) => event(record, time, now))}</ol>`,
      cutThrough !== undefined && nextPage(older, "Earlier occurrences"),
    ],
    html`<small>Latest first</small>`,
  );
}

function event(record: StoredRecord, time: (at: number) => Html, now: number): Html {
  const { outcome, channel, destination, error_code, error, provider_id, duration_ms, delivery_key } = record;
  const byRule = outcome === "skipped" || outcome === "cancelled";
  const detail = byRule
    ? whyNotSent(record)
    : [whatProviderSaid(record), error_code && html`<code>${error_code}</code> `, error !== error_code && error];
  const references = [delivery_key && `Key ${delivery_key}`, provider_id && `Provider's id ${provider_id}`];
  return html`<li class="${OUTCOME_TONES[outcome]}">
    <p><strong>${capitalized(outcome)}</strong> ${record.resent_from !== null && "· sent again "}${channel && html`· ${channel} <code>${destination}</code>`}</p>
    ${channel && record.copies && html`<p>With copies to <code>${record.copies}</code></p>`}
    ${(byRule || error_code || error || whatProviderSaid(record)) && html`<p>${detail}</p>`}
    ${record.digest_id && html`<p>In the digest ${timelineLink(record.digest_id)}</p>`}
    <small>${time(record.attempted_at)}, ${relative(record.attempted_at, now)} · due ${time(record.occurrence_at)}
      ${duration_ms !== null && `· took ${shortDuration(duration_ms)}`}</small>
    <small>${references.filter(Boolean).join(" · ")}</small>
  </li>`;
}

export function copiesCard(
  id: string,
  copies: CopySummary[],
  zoneName: string | null | undefined,
  maySend: boolean,
): Html {
  const time = timesIn(zoneName);
  const items = copies.map(
    ({ occurrence_at, title, sent_at, resent_from }) => html`<li>
    <div>${cut(title, 120)}<small>${resent_from === null ? "Sent" : "Sent again"} ${time(sent_at)}</small></div>
    ${
      maySend &&
      html`<div class="actions"><a class="button" href="${pathTo("/notification/resend", { id, occurrence_at })}"
      aria-label="Send again what was sent at ${utc(sent_at)}">Send again…</a></div>`
    }
  </li>`,
  );
  return card("Kept copies", html`<ul class="items">${items}</ul>`);
}

export function textBlock(text: string | null): Content {
  return text && html`<pre>${cut(String(text), LONGEST_TEXT)}</pre>`;
}

export function detailsCard(row: Row): Html {
  const code = (text: string | null) => text !== null && html`<code>${cut(String(text), 500)}</code>`;
  const inZone = timesIn(row.timezone);
  const time = (value: number | null) => value !== null && inZone(value);
  const details = facts({
    [isLeftover(row) ? "Leftover of" : "A copy of"]:
      row.parent_id && html`<a href="${timelinePath(row.parent_id)}">${row.parent_id}</a>`,
    "Follow-up of":
      row.follows &&
      html`<a href="${pathTo("/notification", { id: row.follows, before: (row.follows_at ?? 0) + 1 })}">${row.follows}, at ${row.follows_occurrence}</a>`,
    Tag: searchLink(row.tag, "tag"),
    User: searchLink(row.user_id, "user_id"),
    Tenant: searchLink(row.tenant, "tenant"),
    Topic: row.topic,
    "Digest key": code(row.digest),
    Occurrence: time(row.occurrence_at),
    Due: row.recurrence === null && row.occurrence_at === null && time(row.next_fire_at),
    Starts: row.recurrence !== null && row.anchor === null && time(row.starts_at ?? row.next_fire_at),
    Recurrence: code(row.recurrence),
    Exceptions: code(row.exceptions),
    "Follow-ups": code(row.follow_ups),
    "Send window": code(row.send_window),
    "Time zone": (row.timezone !== "UTC" || (row.recurrence ?? row.send_window) !== null) && code(row.timezone),
    Ends: time(row.ends_at),
    "Expires after": row.expires_after_ms !== null && shortDuration(row.expires_after_ms),
    "On expiry": row.expires_after_ms !== null && row.on_expiry,
    Priority: row.priority,
    "On partial": row.on_partial,
    Backoff: code(row.backoff),
    "Last fired": time(row.last_fired_at),
    Created: time(row.created_at),
    Body: textBlock(row.body),
    Data: textBlock(row.data),
    Event: textBlock(row.event),
  });
  return card("Details", details);
}
