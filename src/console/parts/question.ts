import { html } from "hono/html";
import type { ConsoleContext } from "../context.ts";
import { type Content, type Html, postButton } from "./elements.ts";

export interface Question {
  title: Content;
  /** What will follow, a paragraph each. */
  effects: Content[];
  /** The button's label and address. Without them, the page only says why there is nothing to do. */
  confirm?: { label: string; action: string; isFinal?: boolean };
  back: string;
}

/** The top of a preview: what an action will do, and the button that does it. */
export function question(c: ConsoleContext, { title, effects, confirm, back }: Question): Html {
  return html`<section class="verdict ${confirm?.isFinal ? "bad" : "info"}">
    <h1>${title}</h1>
    ${effects.map((text) => text && html`<p>${text}</p>`)}
    <div class="actions">
      ${confirm && postButton(confirm.action, c.var.formToken, confirm.label, confirm.isFinal ? "danger" : "primary")}
      <a class="button" href="${back}">Go back</a>
    </div>
  </section>`;
}
