import { html } from "hono/html";
import { forecastRows, type RowForecast } from "../../forecast/forecast.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import type { Recipient } from "../../notification/recipient.ts";
import type { State } from "../../notification/row.ts";
import { cut } from "../../notification/text.ts";
import { MINUTE } from "../../schedule/time.ts";
import { recipientsOf } from "../../sends/suppression.ts";
import type { Label } from "../../store/notifications/labels.ts";
import type { Ended, Match } from "../../store/notifications/search.ts";
import type { Status } from "../../store/notifications/status.ts";
import type { ConsoleContext } from "../context.ts";
import { searchPath, timelinePath } from "../paths.ts";
import { firstSend, firstWait, isUnneeded } from "../timeline/foretell.ts";
import { ago, type Content, type Html, table } from "./elements.ts";
import { stateBadge } from "./states.ts";

export const LABEL_NAMES: Record<Label, string> = { tag: "tag", user_id: "user", tenant: "tenant" };
export const LABELS = Object.keys(LABEL_NAMES) as Label[];

const UNFORESEEN: State[] = ["dead", "paused", "sending"];

/** Notifications, a line each, linked to their timelines. With a `recipient`, each says when it goes to them. */
export async function notificationTable(
  c: ConsoleContext,
  matches: Match[],
  now: number,
  recipient?: Recipient,
): Promise<Content> {
  const pending = matches.filter((match) => "status" in match && !UNFORESEEN.includes(match.status.state));
  const forecasts = await forecastRows(
    c.env,
    c.var.options,
    pending.map(({ id }) => id),
    now,
  );
  const lines = matches.map((match) =>
    "status" in match
      ? statusLine(match.status, narrowed(forecasts.get(match.id), recipient), now)
      : endingLine(match, now),
  );
  return table(["Notification", "State", "When", "Labels"], lines);
}

export function statusTable(c: ConsoleContext, statuses: Status[], now: number): Promise<Content> {
  return notificationTable(
    c,
    statuses.map((status) => ({ id: status.id, status })),
    now,
  );
}

export function timelineLink(id: string): Html {
  return html`<a href="${timelinePath(id)}">${id}</a>`;
}

export function titledLink({ id, title }: { id: string; title: string }): Html {
  return html`<a href="${timelinePath(id)}">${cut(title, 120)}</a><small><code>${id}</code></small>`;
}

export function untitledLink(id: string): Html {
  return html`<a href="${timelinePath(id)}"><code>${id}</code></a>`;
}

export function searchLink(text: string | null, by: Label): Content {
  return text && html`<a href="${searchPath(text, by)}">${text}</a>`;
}

/** Keeps only the fates of the destinations that will reach this recipient. A fate's note says who is left out. */
function narrowed(forecast: RowForecast | undefined, recipient: Recipient | undefined): RowForecast | undefined {
  if (!forecast || !recipient?.isMailbox) return forecast;
  const theirs = forecast.destinations.filter(
    ({ route }) => !(route instanceof InvalidInput) && recipient.isIn(recipientsOf(route).join(", ")),
  );
  const fates = [...forecast.fates].filter(
    ([id, { note }]) => theirs.some((one) => one.id === id) && !recipient.isIn(note),
  );
  return { ...forecast, fates: new Map(fates) };
}

function statusLine(status: Status, forecast: RowForecast | undefined, now: number): Content[] {
  const { state, lane, error_code, due_at } = status;
  const cause = [lane, error_code].filter(Boolean).join(" · ");
  const when = (forecast && whenSent(forecast, state, now)) ?? (due_at !== null && ["due ", ago(due_at, now)]);
  return [titledLink(status), [stateBadge(state), cause && html`<small>${cause}</small>`], when, labels(status)];
}

function whenSent(forecast: RowForecast, state: State, now: number): Content {
  const send = firstSend(forecast);
  if (send) return state === "queued" && send.at <= now + MINUTE ? undefined : ago(send.at, now);
  const wait = firstWait(forecast);
  if (wait)
    return wait.at > now + MINUTE
      ? [ago(wait.at, now), html`<small>if its lane works by then</small>`]
      : "once its lane works";
  if ([...forecast.fates.values()].some((fate) => isUnneeded(fate) || fate.kind === "sent"))
    return "only as a fallback";
  return forecast.end && "will not be sent";
}

function endingLine({ id, title, ending: { kind, record, recipients } }: Ended, now: number): Content[] {
  return [
    title === undefined ? untitledLink(id) : titledLink({ id, title }),
    [stateBadge(kind), recipients.length > 0 && html`<small>to ${cut(recipients.join(", "), 160)}</small>`],
    record && ago(record.attempted_at, now),
    record && labels(record),
  ];
}

export function labels(row: Partial<Pick<Status, Label>>): Content {
  return LABELS.map((by) => row[by] && html`<span class="label">${LABEL_NAMES[by]} ${searchLink(row[by], by)}</span> `);
}
