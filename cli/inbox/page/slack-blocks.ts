import type { KnownBlock, TableBlock, TextObject } from "@slack/types";
import { html } from "hono/html";
import { plainText } from "../../../src/testing/providers/slack/blocks.ts";
import { link, type Markup } from "./card.ts";
import { asMrkdwn, renderMrkdwn, renderRichText, renderText } from "./slack-text.ts";

type Option = { text: TextObject; description?: TextObject };

/** What is shown of a button, an image, a menu or any other element. */
interface Element {
  type: string;
  text?: TextObject | string;
  placeholder?: TextObject;
  options?: Option[];
  option_groups?: { options: Option[] }[];
  url?: string;
  image_url?: string;
  alt_text?: string;
  style?: unknown;
}

/** A block that has no rendering here, or that lacks a part, is shown as its JSON. */
export function renderBlock(block: KnownBlock): Markup {
  try {
    return renderKnown(block) ?? asJson(block);
  } catch {
    return asJson(block);
  }
}

function renderKnown(block: KnownBlock): Markup | undefined {
  switch (block.type) {
    case "header":
      return html`<h3>${renderText(block.text)}</h3>`;
    case "section": {
      const fields = block.fields?.map((field) => html`<p>${renderText(field)}</p>`);
      return html`${block.text && html`<p>${renderText(block.text)}</p>`}
        ${fields && html`<div class="fields">${fields}</div>`} ${block.accessory && renderElements([block.accessory])}`;
    }
    case "context": {
      const parts = block.elements.map(
        (part) => html`${part.type === "image" ? renderElement(part) : renderText(part)} `,
      );
      return html`<p class="aside">${parts}</p>`;
    }
    case "actions":
      return renderElements(block.elements);
    case "image":
      return html`${block.title && html`<p>${renderText(block.title)}</p>`}${renderElements([block])}`;
    case "input":
      return html`<p><b>${renderText(block.label)}</b></p>${renderElements([block.element])}
        ${block.hint && html`<p class="aside">${renderText(block.hint)}</p>`}`;
    case "markdown":
      return html`<p>${renderMrkdwn(asMrkdwn(block.text))}</p>`;
    case "rich_text":
      return html`${block.elements.map(renderRichText)}`;
    case "table":
      return renderTable(block);
    case "divider":
      return html`<hr />`;
    default:
      return undefined;
  }
}

function renderElements(elements: Element[]): Markup {
  return html`<div class="elements">${elements.map((element) => html`${renderElement(element)} `)}</div>`;
}

/** An image is named and linked, since the page loads nothing from other servers. */
function renderElement(element: Element): Markup {
  const { type, text, placeholder, option_groups, url, image_url, alt_text, style } = element;
  if (type === "image") return link(image_url, `Image: ${alt_text}`, "element image");
  if (typeof text === "object") return link(url, renderText(text), `element ${style ?? ""}`);
  const options = element.options ?? option_groups?.flatMap((group) => group.options) ?? [];
  const choices = options.map((one) => one.text.text + (one.description ? ` (${one.description.text})` : ""));
  const initial = Object.entries(element).flatMap(([name, value]) =>
    name.startsWith("initial_") ? [value].flat().map((one) => plainText(one) || String(one)) : [],
  );
  const name = placeholder?.text ?? type.replaceAll("_", " ");
  const words = [name, choices.join(" / "), initial.length > 0 && `set to ${initial.join(", ")}`];
  return link(undefined, words.filter(Boolean).join(": "), "element");
}

function renderTable({ rows, column_settings }: TableBlock): Markup {
  const renderRow = (cells: TableBlock["rows"][number]) =>
    html`<tr>${cells.map((cell, index) => html`<td class="${column_settings?.[index]?.align}">${cell.type === "rich_text" ? renderBlock(cell) : plainText(cell)}</td>`)}</tr>`;
  return html`<div class="table"><table>${rows.map(renderRow)}</table></div>`;
}

function asJson(block: KnownBlock): Markup {
  return html`<details open><summary>A ${block.type} block</summary><pre>${JSON.stringify(block, null, 2)}</pre></details>`;
}
