// Slack's two kinds of styled text: its markup, and rich text.

import type { RichTextBlockElement, RichTextElement, TextObject } from "@slack/types";
import { html } from "hono/html";
import { link, type Markup } from "./card.ts";

/**
 * Code block, code, `<control sequence>`, bold, italic or struck text. One group, so `split` puts it at odd indexes.
 */
const SPAN = /(```[^`]+```|`[^`\n]+`|<[^<>\n]+>|\B\*[^*\n]+\*\B|\b_[^_\n]+_\b|\B~[^~\n]+~\B)/;
const CONTROL_SEQUENCE = /(<[^<>\n]+>)/;
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

/** Slack's own markup. With `styled` off, only its control sequences (mentions, links, dates) are read. */
export function renderMrkdwn(text: string, styled = true): Markup {
  const quoted = styled ? text.replace(/^(&gt;|>) ?/gm, "▍ ") : text;
  const pieces = quoted.split(styled ? SPAN : CONTROL_SEQUENCE);
  return html`${pieces.map((piece, index) => (index % 2 ? renderSpan(piece) : decode(piece)))}`;
}

/** The commonest of Markdown, in Slack's own markup. The rest stays as it was typed. */
export function asMrkdwn(markdown: string): string {
  return markdown
    .replaceAll("<", "&lt;")
    .replace(/\*\*([^*\n]+)\*\*|^#{1,6} (.+)/gm, "*$1$2*")
    .replace(/\[([^\]\n]+)\]\(([^)\s]+)\)/g, "<$2|$1>");
}

function renderSpan(span: string): Markup {
  if (span.startsWith("```")) return html`<code class="block">${decode(span.slice(3, -3).replace(/^\n/, ""))}</code>`;
  const inner = span.slice(1, -1);
  switch (span[0]) {
    case "`":
      return html`<code>${decode(inner)}</code>`;
    case "*":
      return html`<b>${renderMrkdwn(inner)}</b>`;
    case "_":
      return html`<i>${renderMrkdwn(inner)}</i>`;
    case "~":
      return html`<s>${renderMrkdwn(inner)}</s>`;
    default: {
      const label = decode(inner.slice(inner.indexOf("|") + 1).replace(/^!/, "@"));
      return inner.startsWith("!date") ? html`${label}` : link(decode(inner.replace(/\|.*/, "")), label, "mention");
    }
  }
}

export function renderText({ type, text }: TextObject): Markup {
  return type === "mrkdwn" ? renderMrkdwn(text) : html`${decode(text)}`;
}

export function renderRichText(part: RichTextBlockElement): Markup {
  if (part.type === "rich_text_list") {
    const items = part.elements.map((item) => html`<li>${item.elements.map(renderInline)}</li>`);
    const indent = `margin-left: ${part.indent ?? 0}rem`;
    return part.style === "ordered"
      ? html`<ol style="${indent}">${items}</ol>`
      : html`<ul style="${indent}">${items}</ul>`;
  }
  const content = part.elements.map(renderInline);
  if (part.type === "rich_text_preformatted") return html`<code class="block">${content}</code>`;
  return part.type === "rich_text_quote" ? html`<blockquote><p>${content}</p></blockquote>` : html`<p>${content}</p>`;
}

function renderInline(element: RichTextElement): Markup {
  const styles = Object.entries(element.style ?? {}).flatMap(([name, isOn]) => (isOn ? `is-${name}` : []));
  return html`<span class="${styles.join(" ")}">${inlineContent(element)}</span>`;
}

function inlineContent(element: RichTextElement): Markup | string {
  const mention = (text: string) => link(undefined, text, "mention");
  switch (element.type) {
    case "text":
      return element.text;
    case "link":
      return link(element.url, element.text ?? element.url, "mention");
    case "emoji":
      return `:${element.name}:`;
    case "user":
      return mention(`@${element.user_id}`);
    case "usergroup":
      return mention(`@${element.usergroup_id}`);
    case "channel":
      return mention(`#${element.channel_id}`);
    case "broadcast":
      return mention(`@${element.range}`);
    case "date":
      return element.fallback ?? new Date(element.timestamp * 1000).toLocaleString("en-GB");
    default:
      return html`<code>${JSON.stringify(element)}</code>`;
  }
}

function decode(text: string): string {
  return text.replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);
}
