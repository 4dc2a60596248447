import { html } from "hono/html";
import { cut } from "../../notification/text.ts";
import type { DeadLetter } from "../../store/notifications/dead-letters.ts";
import { pathTo } from "../paths.ts";
import type { Selection } from "../selection.ts";
import { ago, type Content, type Html, table } from "./elements.ts";
import { titledLink } from "./lists.ts";

const OWED_SHOWN = 3;

/** Both lead to a preview. `subject` tells one pair from the next, for those who hear the page. */
export function actionLinks(selection: Selection, subject: string, style = ""): Html {
  return html`<div class="actions">
    <a class="button ${style}" href="${pathTo("/dead-letters/replay", selection)}" aria-label="Replay ${subject}">Replay…</a>
    <a class="button" href="${pathTo("/dead-letters/discard", selection)}" aria-label="Discard ${subject}">Discard…</a>
  </div>`;
}

export function deadLetterTable(letters: DeadLetter[], now: number, { actions = false } = {}): Html {
  const lines = letters.map((letter) => [
    titledLink(letter),
    owed(letter),
    html`<code>${letter.error_code}</code><small>${cut(letter.last_error ?? "", 140)}</small>`,
    ago(letter.dead_at, now),
    ...(actions ? [actionLinks({ id: letter.id }, letter.id)] : []),
  ]);
  return table(["Notification", "Still owed", "Error", "Gave up", ...(actions ? ["Actions"] : [])], lines);
}

/** The entries of an invalid row may be anything at all. */
function owed({ channels }: DeadLetter): Content {
  const entries: unknown[] = JSON.parse(channels);
  const lines = entries.slice(0, OWED_SHOWN).map((entry) => {
    const { type, to, channel, webhook, url }: Record<string, unknown> = Object(entry);
    const words = (value: unknown) =>
      cut(
        [value]
          .flat()
          .filter((one) => typeof one === "string")
          .join(", "),
        80,
      );
    return html`${words(type) || "unknown"}<small>${words(to ?? channel ?? webhook ?? url)}</small>`;
  });
  return [lines, entries.length > OWED_SHOWN && html`<small>and ${entries.length - OWED_SHOWN} more</small>`];
}
