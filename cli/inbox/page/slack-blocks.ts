import type { KnownBlock, TableBlock, TextObject } from "@slack/types";
import { html } from "hono/html";
import { plainText } from "../../../src/testing/providers/slack/blocks.ts";

type Markup = ReturnType<typeof html>;

/**
 * Code block, code, `<control sequence>`, bold, italic or struck text. One group, so `split` puts it at odd indexes.
 */
const SPAN = /(```[^`]+```|`[^`\n]+`|<[^<>\n]+>|\B\*[^*\n]+\*\B|\b_[^_\n]+_\b|\B~[^~\n]+~\B)/;
const CONTROL_SEQUENCE = /(<[^<>\n]+>)/;
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

export function renderBlock(block: KnownBlock): Markup {
  switch (block.type) {
    case "header":
      return html`<h3>${renderText(block.text)}</h3>`;
    case "section": {
      const fields = block.fields?.map((field) => html`<p>${renderText(field)}</p>`);
      return html`${block.text && html`<p>${renderText(block.text)}</p>`}
        ${fields && html`<div class="fields">${fields}</div>`}`;
    }
    case "context": {
      const parts = block.elements.map((part) => html`${part.type === "image" ? part.alt_text : renderText(part)} `);
      return html`<p class="aside">${parts}</p>`;
    }
    case "table":
      return renderTable(block);
    case "divider":
      return html`<hr />`;
    default:
      return html`<p>${plainText(block) || `[${block.type} block]`}</p>`;
  }
}

/** Slack's own markup. With `styled` off, only its control sequences (mentions, links, dates) are read. */
export function renderMrkdwn(text: string, styled = true): Markup {
  const pieces = text.split(styled ? SPAN : CONTROL_SEQUENCE);
  return html`${pieces.map((piece, index) => (index % 2 ? renderSpan(piece) : decode(piece)))}`;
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
      return inner.startsWith("!date") ? html`${label}` : html`<span class="mention">${label}</span>`;
    }
  }
}

function renderText({ type, text }: TextObject): Markup {
  return type === "mrkdwn" ? renderMrkdwn(text) : html`${decode(text)}`;
}

function renderTable({ rows, column_settings }: TableBlock): Markup {
  const renderRow = (cells: TableBlock["rows"][number]) =>
    html`<tr>${cells.map((cell, index) => html`<td class="${column_settings?.[index]?.align}">${plainText(cell)}</td>`)}</tr>`;
  return html`<div class="table"><table>${rows.map(renderRow)}</table></div>`;
}

function decode(text: string): string {
  return text.replace(/&(amp|lt|gt);/g, (entity) => ENTITIES[entity] ?? entity);
}
