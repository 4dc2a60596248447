import { html } from "hono/html";
import { cut } from "../../notification/text.ts";
import type { DeadLetter } from "../../store/notifications/dead-letters.ts";
import { pathTo } from "../paths.ts";
import type { Selection } from "../selection.ts";
import { ago, type Content, type Html, table } from "./elements.ts";
import { titledLink } from "./lists.ts";

const OWED_SHOWN = 3;
/** Room for the 50 recipients that an e-mail may have. */
const LONGEST_LIST = 16_000;

/**
 * Both lead to a preview, whose Go back leads to `back`. `subject` tells one pair from the next, for those who hear the
 * page.
 */
export function actionLinks(selection: Selection, back: string, subject: string, style = "", suffix = ""): Html {
  const preview = (action: string) => pathTo(`/dead-letters/${action}`, { ...selection, back });
  return html`<div class="actions">
    <a class="button ${style}" href="${preview("replay")}" aria-label="Replay ${subject}">Replay${suffix}…</a>
    <a class="button" href="${preview("discard")}" aria-label="Discard ${subject}">Discard${suffix}…</a>
  </div>`;
}

/** With `back`, the address of the page, each has its actions. */
export function deadLetterTable(letters: DeadLetter[], now: number, back?: string): Html {
  const lines = letters.map((letter) => [
    titledLink(letter),
    owed(letter),
    html`<code>${letter.error_code}</code><small>${cut(letter.last_error ?? "", 140)}</small>`,
    ago(letter.dead_at, now),
    ...(back ? [actionLinks({ id: letter.id }, back, letter.id)] : []),
  ]);
  return table(["Notification", "Not reached", "Error", "Gave up", ...(back ? ["Actions"] : [])], lines);
}

function owed({ channels }: DeadLetter): Content {
  const entries: unknown[] = JSON.parse(channels);
  const lines = entries.slice(0, OWED_SHOWN).map((entry) => {
    const { type, address, copies } = asWritten(entry);
    return [type, [address, ...copies].map((some) => html`<small>${cut(some, 80)}</small>`)];
  });
  return [lines, entries.length > OWED_SHOWN && html`<small>and ${entries.length - OWED_SHOWN} more</small>`];
}

/** An entry of `channels` as its row spells it. In an invalid row it may be anything at all. */
export function asWritten(entry: unknown): { type: string; address: string; copies: string[] } {
  const { type, to, cc, bcc, channel, webhook, url }: Record<string, unknown> = Object(entry);
  const words = (value: unknown) => {
    const texts = [value].flat().filter((one) => typeof one === "string");
    return cut(texts.join(", "), LONGEST_LIST);
  };
  return {
    type: cut(words(type), 80) || "unknown",
    address: words(to ?? channel ?? webhook ?? url),
    copies: Object.entries({ cc, bcc }).flatMap(([name, list]) => (words(list) ? `${name} ${words(list)}` : [])),
  };
}
